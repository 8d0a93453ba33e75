#include "cpu/blocks.h"

#include "base/util.h"

#include <stdlib.h>

enum {
    NO_AXIS = -1,
    TILE_RUN_BYTES = 128, /* That a tile takes of each run of a transposed operand. */
    SHORT_RUN = 8         /* Fewer elements than this are not worth an inner loop. */
};

/* The axis along which the view's elements lie closest together. */
static int32_t closest_axis(const kl_plan *plan, const kl_view *view)
{
    int32_t closest = plan->rank - 1;
    for (int32_t axis = plan->rank - 2; axis >= 0; axis--)
        if (view->strides[axis] != 0 && labs(view->strides[axis]) < labs(view->strides[closest]))
            closest = axis;
    return closest;
}

/* Finds an outer axis that a box must span if it is to use whole cache lines, and how far. */
static int32_t find_tile_axis(const kl_plan *plan, int64_t *out_extent)
{
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        const int32_t axis = closest_axis(plan, view);
        const int64_t step = labs(view->strides[axis]);
        if (view->role != KL_ROLE_INDEX && axis != plan->rank - 1 && step < TILE_RUN_BYTES) {
            *out_extent = kl_min(plan->extents[axis], TILE_RUN_BYTES / step);
            return axis;
        }
    }
    return NO_AXIS;
}

/* The most steps of `inner_count` elements that fit, in whole groups if that is possible. */
static int64_t steps_that_fit(int64_t capacity, int64_t inner_count)
{
    const int64_t steps = kl_max(capacity / inner_count, 1);
    const int64_t multiple = KL_GROUP >> __builtin_ctzll((uint64_t)inner_count | KL_GROUP);
    return steps < multiple ? steps : steps & -multiple;
}

/* Vectors that straddle cache lines cost a loop up to a third more. The widest view counts most. */
static void align_blocks(kl_blocking *blocking)
{
    const kl_plan *plan = blocking->plan;
    int32_t widest = 0;
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        if (view->role != KL_ROLE_INDEX && view->strides[0] == view->element_size &&
            view->element_size >= widest) {
            widest = view->element_size;
            blocking->shortfall = view->origin % KL_CACHE_LINE / widest % blocking->box[0];
        }
    }
    blocking->grid[0] = kl_divide_up(plan->extents[0] + blocking->shortfall, blocking->box[0]);
    blocking->block_count = blocking->grid[0];
}

void kl_blocking_choose(kl_blocking *blocking, const kl_plan *plan, kl_cut cut, int64_t capacity,
                        int64_t tile_capacity)
{
    int64_t tile_extent = 1;
    const bool may_tile = (cut & KL_CUT_TILES) && plan->rank > 1;
    const int32_t tile_axis = may_tile ? find_tile_axis(plan, &tile_extent) : NO_AXIS;
    if (tile_axis != NO_AXIS)
        capacity = tile_capacity;

    blocking->plan = plan;
    blocking->box_count = 1;
    blocking->block_count = 1;
    for (int32_t axis = plan->rank - 1; axis >= 0; axis--) {
        const int64_t extent = plan->extents[axis];
        const int64_t room =
            axis > tile_axis && tile_extent > 1 ? capacity / tile_extent : capacity;
        if (extent <= room && extent * blocking->box_count <= room) {
            blocking->box[axis] = extent;
            blocking->grid[axis] = 1;
        } else {
            blocking->box[axis] = steps_that_fit(room, blocking->box_count);
            blocking->grid[axis] = kl_divide_up(extent, blocking->box[axis]);
        }
        blocking->box_count *= blocking->box[axis];
        blocking->block_count *= blocking->grid[axis];
    }
    blocking->shortfall = 0;
    if ((cut & KL_CUT_ALIGNED) && plan->rank == 1 && blocking->block_count > 2)
        align_blocks(blocking);
}

kl_access kl_blocking_access(const kl_blocking *blocking, const kl_view *view)
{
    bool is_dense = view->role != KL_ROLE_INDEX;
    bool is_same = true;
    bool may_be_cut = false;
    int64_t dense_stride = view->element_size;
    for (int32_t axis = blocking->plan->rank - 1; axis >= 0; axis--) {
        if (blocking->box[axis] == 1)
            continue;
        /* Rows that an edge cuts short are no longer adjacent. */
        is_dense &= view->strides[axis] == dense_stride && !may_be_cut;
        is_same &= view->strides[axis] == 0;
        may_be_cut |= blocking->grid[axis] > 1;
        dense_stride *= blocking->box[axis];
    }
    return is_dense ? KL_ACCESS_DENSE : is_same ? KL_ACCESS_SAME : KL_ACCESS_COPIED;
}

void kl_block_locate(const kl_blocking *blocking, int64_t number, kl_block *block)
{
    block->count = 1;
    for (int32_t axis = blocking->plan->rank - 1; axis >= 0; axis--) {
        int64_t cell = number;
        if (axis > 0) {
            cell = number % blocking->grid[axis];
            number /= blocking->grid[axis];
        }
        const int64_t start = cell * blocking->box[axis] - blocking->shortfall;
        block->start[axis] = kl_max(start, 0);
        block->extents[axis] =
            kl_min(blocking->box[axis], blocking->plan->extents[axis] - start) + kl_min(start, 0);
        block->count *= block->extents[axis];
    }
}

int64_t kl_block_position(const kl_plan *plan, const kl_block *block, int64_t offset)
{
    int64_t position = 0;
    int64_t inner_count = 1;
    for (int32_t axis = plan->rank - 1; axis > 0; axis--) {
        position += (block->start[axis] + offset % block->extents[axis]) * inner_count;
        offset /= block->extents[axis];
        inner_count *= plan->extents[axis];
    }
    return position + (block->start[0] + offset) * inner_count;
}

int64_t kl_block_stretch(const kl_plan *plan, const kl_block *block)
{
    int64_t count = 1;
    for (int32_t axis = plan->rank - 1; axis >= 0; axis--) {
        count *= block->extents[axis];
        if (block->extents[axis] < plan->extents[axis])
            break;
    }
    return count;
}

/* Lists the block's dimensions, innermost first, joining those that both sides allow. */
static int32_t list_runs(const kl_plan *plan, const kl_block *block, const kl_view *view,
                         kl_run *runs)
{
    int32_t count = 0;
    int64_t dense_stride = view->element_size;
    for (int32_t axis = plan->rank - 1; axis >= 0; axis--) {
        if (block->extents[axis] == 1)
            continue;
        const kl_run run = view->role == KL_ROLE_OUTPUT
                               ? (kl_run){block->extents[axis], view->strides[axis], dense_stride}
                               : (kl_run){block->extents[axis], dense_stride, view->strides[axis]};
        dense_stride *= run.length;
        kl_run *last = count > 0 ? &runs[count - 1] : NULL;
        if (last && run.to_stride == last->to_stride * last->length &&
            run.from_stride == last->from_stride * last->length)
            last->length *= run.length;
        else
            runs[count++] = run;
    }
    while (count < 2)
        runs[count++] = (kl_run){.length = 1};
    return count;
}

/* Whether `run` makes a better inner loop than `other`. */
static bool is_better_inside(const kl_run *run, const kl_run *other)
{
    if (run->length < SHORT_RUN || other->length < SHORT_RUN)
        return run->length > other->length;
    return run->from_stride != 0 && labs(run->from_stride) < labs(other->from_stride);
}

static void move_best_to(kl_run *runs, int32_t count, int32_t place)
{
    for (int32_t i = place + 1; i < count; i++) {
        if (is_better_inside(&runs[i], &runs[place])) {
            const kl_run displaced = runs[place];
            runs[place] = runs[i];
            runs[i] = displaced;
        }
    }
}

static void copy_nested(kl_copy *copy, intptr_t to, intptr_t from, const kl_run *runs,
                        int32_t count)
{
    if (count == 2) {
        copy(to, from, &runs[1], &runs[0]);
        return;
    }
    const kl_run *run = &runs[count - 1];
    for (int64_t i = 0; i < run->length; i++)
        copy_nested(copy, to + i * run->to_stride, from + i * run->from_stride, runs, count - 1);
}

void kl_block_copy(const kl_isa *isa, const kl_plan *plan, const kl_block *block,
                   const kl_view *view, char *dense)
{
    kl_run runs[KL_MAX_MERGED_RANK];
    const int32_t count = list_runs(plan, block, view, runs);
    move_best_to(runs, count, 0);
    move_best_to(runs, count, 1);

    kl_copy *copy = view->role == KL_ROLE_INDEX ? isa->count : isa->copies[view->element_size];
    const intptr_t address = kl_block_address(plan, block, view);
    if (view->role == KL_ROLE_OUTPUT)
        copy_nested(copy, address, (intptr_t)dense, runs, count);
    else
        copy_nested(copy, (intptr_t)dense, address, runs, count);
}
