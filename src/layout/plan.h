/* Layout planning: from the caller's arrays to one traversal that every back end can follow. */
#ifndef KL_LAYOUT_PLAN_H
#define KL_LAYOUT_PLAN_H

#include "expr/program.h"

#include <stdbool.h>

enum { KL_MAX_MERGED_RANK = 8 };

/* Set `rank` to 0 to begin. */
typedef struct kl_shape {
    int32_t rank;
    int64_t extents[KERNLET_MAX_RANK];
} kl_shape;

typedef enum kl_role { KL_ROLE_INPUT, KL_ROLE_INDEX, KL_ROLE_OUTPUT } kl_role;

/* An array as the caller described it, or an index. Nothing in it has been checked. */
typedef struct kl_operand {
    const char *name; /* For messages: a parameter's name, or such as "output 2". */
    kl_role role;
    int32_t axis; /* Of an index: an axis, or KL_FLAT_INDEX. */
    int32_t element_size;
    int32_t rank;
    const void *data;
    const int64_t *shape;
    const int64_t *strides; /* NULL: dense and row-major. */
} kl_operand;

/* Widens `shape` by the operand's, as NumPy does. Reads only name, rank and shape. */
kernlet_status kl_broadcast(kl_shape *shape, const kl_operand *operand, kernlet_error *error);

/* Turns `*axis`, which may count from the end, into one that counts from the start. */
kernlet_status kl_shape_axis(const kl_shape *shape, int32_t *axis, kernlet_error *error);
kl_shape kl_shape_without(const kl_shape *shape, int32_t axis);
kernlet_status kl_shape_count(const kl_shape *shape, int64_t *out_count, kernlet_error *error);

/* The bytes [low, high) that a vector with elements spans. */
kernlet_status kl_bytes_of(const kl_operand *vector, intptr_t *out_low, intptr_t *out_high,
                           kernlet_error *error);

/* An element lies at origin + sum(coordinate * stride). For an index, that sum is its value. */
typedef struct kl_view {
    kl_role role;
    int32_t element_size;
    intptr_t origin;
    int64_t strides[KL_MAX_MERGED_RANK];
    intptr_t low, high;  /* It touches no byte outside [low, high). */
    bool is_aligned;     /* Every element lies at a multiple of its size. */
    bool needs_snapshot; /* An input that an output could overwrite before it is read. */
} kl_view;

/* The last dimension is the innermost. The rank is at least 1, and only rank 1 has an extent of 1.
 */
typedef struct kl_plan {
    int64_t count; /* If this and `lines` are 0, there are no views or dimensions. */
    /*
     * Not 0 only for a reduction along an axis. The axis is then the last of at least two
     * dimensions, neither merged nor flipped, and of any extent; outputs have a stride of 0 on it.
     * If that extent is 0, an input's view is all zeros.
     */
    int64_t lines;
    int32_t rank;
    int32_t view_count;
    int64_t extents[KL_MAX_MERGED_RANK];
    kl_view views[KL_MAX_OPERANDS]; /* One for each operand, in order. */
} kl_plan;

/*
 * Plans a traversal of `shape`, into which every array has been broadcast. Does not allocate.
 *
 * With `may_reorder`, dimensions are sorted and flipped so that the first output, or else the
 * inputs, are walked up through memory; without it, the plan's row-major order is the shape's.
 */
kernlet_status kl_plan_build(const kl_shape *shape, const kl_operand *operands,
                             int32_t operand_count, bool may_reorder, kl_plan *plan,
                             kernlet_error *error);

/*
 * The same for a reduction along `axis`, whose outputs have the shape less that axis. The other
 * dimensions are ordered by the inputs, which hold nearly all of the bytes.
 */
kernlet_status kl_plan_lines(const kl_shape *shape, int32_t axis, const kl_operand *operands,
                             int32_t operand_count, kl_plan *plan, kernlet_error *error);

#endif
