/*
 * Cuts a plan into blocks: boxes that fit the cache. A box is a stretch of one row, several whole
 * rows if they are short, or a tile if some operand is transposed. Blocks are numbered in row-major
 * order, and so are the elements of each.
 */
#ifndef KL_CPU_BLOCKS_H
#define KL_CPU_BLOCKS_H

#include "cpu/isa.h"
#include "layout/plan.h"

typedef struct kl_blocking {
    const kl_plan *plan;
    int64_t box[KL_MAX_MERGED_RANK];  /* The extents of a block that no edge cuts short. */
    int64_t grid[KL_MAX_MERGED_RANK]; /* Blocks along each axis. */
    int64_t box_count;                /* Elements in that box. */
    int64_t block_count;
    int64_t shortfall; /* Of a vector's first block, so that the others begin on cache lines. */
} kl_blocking;

typedef struct kl_block {
    int64_t start[KL_MAX_MERGED_RANK];
    int64_t extents[KL_MAX_MERGED_RANK];
    int64_t count;
} kl_block;

enum { KL_CACHE_LINE = 64 };

/* What a cut may do for speed, as flags. */
typedef enum kl_cut {
    KL_CUT_TILES = 1,  /* Without this, each block begins where the one before it ended. */
    KL_CUT_ALIGNED = 2 /* Without this, the blocks do not depend on any address. */
} kl_cut;

/* A box holds at most `capacity` elements, or `tile_capacity` if it is a tile. */
void kl_blocking_choose(kl_blocking *blocking, const kl_plan *plan, kl_cut cut, int64_t capacity,
                        int64_t tile_capacity);

/* How a view's elements lie within every block. */
typedef enum kl_access {
    KL_ACCESS_DENSE,    /* Adjacent and in order, so loops use them where they are. */
    KL_ACCESS_STREAMED, /* A dense output that is too large to be worth caching. */
    KL_ACCESS_SAME,     /* One element, repeated. */
    KL_ACCESS_COPIED    /* Any other way. */
} kl_access;

/* Never KL_ACCESS_STREAMED. */
kl_access kl_blocking_access(const kl_blocking *blocking, const kl_view *view);

void kl_block_locate(const kl_blocking *blocking, int64_t number, kl_block *block);

/* The row-major position in the plan of the block's element number `offset`. */
int64_t kl_block_position(const kl_plan *plan, const kl_block *block, int64_t offset);

/* How many of the block's elements at a time have consecutive positions. */
int64_t kl_block_stretch(const kl_plan *plan, const kl_block *block);

/* Where the block's first element is in the view. */
static inline intptr_t kl_block_address(const kl_plan *plan, const kl_block *block,
                                        const kl_view *view)
{
    intptr_t address = view->origin;
    for (int32_t axis = 0; axis < plan->rank; axis++)
        address += block->start[axis] * view->strides[axis];
    return address;
}

/* Copies the block from an input or an index into `dense`, or from there into an output. */
void kl_block_copy(const kl_isa *isa, const kl_plan *plan, const kl_block *block,
                   const kl_view *view, char *dense);

#endif
