/*
 * A reduction's blocks, by the lines that they serve. A bundle is the lines that one block touches,
 * and its steps are its blocks along the axis. A reduction over everything has a single line.
 */
#ifndef KL_CPU_BUNDLES_H
#define KL_CPU_BUNDLES_H

#include "cpu/blocks.h"

typedef enum kl_direction {
    KL_THROUGHOUT,  /* All of a block is one line's. */
    KL_ALONG_ROWS,  /* The axis is the plan's last. */
    KL_DOWN_COLUMNS /* The axis is the plan's first. */
} kl_direction;

typedef struct kl_bundles {
    kl_direction direction;
    int32_t axis;
    bool has_terms; /* If not, no step may be evaluated. */
    const kl_blocking *blocking;
    int64_t count, step_count;
    int64_t most_lines, most_length; /* Of one step. */
    kl_plan arranged;                /* Its outputs lie past `view_count`, unseen by evaluators. */
} kl_bundles;

/* Chooses the direction, and returns the plan to evaluate. */
const kl_plan *kl_bundles_arrange(kl_bundles *bundles, const kl_job *job);

/* Fills in the rest, from a blocking of that plan. */
void kl_bundles_count(kl_bundles *bundles, const kl_blocking *blocking);

typedef struct kl_slice {
    kl_block block;
    int64_t lines, length; /* It has `length` terms of each line. */
} kl_slice;

void kl_bundles_locate(const kl_bundles *bundles, int64_t bundle, int64_t step, kl_slice *slice);

/* With an axis: copies an answer for each of the slice's lines into an output. */
void kl_bundles_store(const kl_bundles *bundles, const kl_isa *isa, const kl_slice *slice,
                      int32_t output, char *answers);

#endif
