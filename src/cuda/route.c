#include "cuda/route.h"

#include "base/util.h"

#include <stdlib.h>

enum {
    CACHE_LINE = 128,
    SHARED_BYTES = 47 << 10, /* What every card grants a block, less the templates' own. */
    MIN_LINE_CHUNKS = 4      /* Across shorter lines a warp's gathers are close together anyway. */
};

_Static_assert(KL_MAX_PERIODS == KL_MAX_MERGED_RANK - 1, "a period for each inner dimension");
_Static_assert(sizeof(kl_walk) + sizeof(kl_array[KL_MAX_OPERANDS]) +
                       sizeof(uint64_t[KL_MAX_UNIFORMS]) + sizeof(kl_quest) <=
                   4096,
               "CUDA 12.0 passes at most 4,096 bytes to a kernel");

/* Granlund and Montgomery's reciprocal, for a length of 2 or more. */
static kl_period period_of(int64_t length, unsigned char *shift)
{
    const int bits = 64 - __builtin_clzll((uint64_t)length - 1);
    *shift = (unsigned char)(bits - 1);
    return (kl_period){length, (uint64_t)(((__uint128_t)1 << (63 + bits)) / (uint64_t)length) + 1};
}

static unsigned char access_of(const kl_view *view, int64_t step)
{
    if (view->role == KL_ROLE_INDEX)
        return KL_ACCESS_GATHERED;
    if (!view->is_aligned)
        return KL_ACCESS_UNALIGNED;
    if (step == view->element_size)
        return KL_ACCESS_FORWARD;
    if (step == -view->element_size)
        return KL_ACCESS_REVERSED;
    return step == 0 ? KL_ACCESS_REPEATED : KL_ACCESS_GATHERED;
}

static void describe_array(const kl_plan *plan, const kl_view *view, const kl_walk *walk,
                           int32_t width, kl_array *array)
{
    const int32_t last = plan->rank - 1;
    const int64_t step = plan->count == 1 ? view->element_size : view->strides[last];
    *array = (kl_array){.origin = view->origin,
                        .step = step,
                        .low = (unsigned)view->low,
                        .high = (unsigned)view->high,
                        .access = access_of(view, step)};
    for (int32_t k = 0; k < last; k++) {
        const uint64_t run = (uint64_t)plan->extents[last - k] * (uint64_t)view->strides[last - k];
        array->jumps[k] = (int64_t)((uint64_t)view->strides[last - k - 1] - run);
        array->jumping |= (unsigned char)((array->jumps[k] != 0) << k);
    }
    if (array->jumping) {
        const int64_t shortest = walk->periods[__builtin_ctz(array->jumping)].length;
        for (int64_t j = 0; j < width; j += shortest)
            array->wraps |= (unsigned short)(1U << j);
        if (shortest < width && array->access != KL_ACCESS_UNALIGNED)
            array->access = KL_ACCESS_GATHERED;
    }
}

/*
 * Misaligned loads are cheap and misaligned stores are not, so chunks are aligned for the first
 * output; failing that, for a dense input; failing that, for any that has wide loads.
 */
static int head_for(const kl_plan *plan, const kl_route *route)
{
    int head = 0;
    int best_claim = 0;
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_array *array = &route->arrays[i];
        const int claim = 1 + !array->jumping + 2 * (plan->views[i].role == KL_ROLE_OUTPUT);
        const bool is_reversed = array->access == KL_ACCESS_REVERSED;
        if (claim <= best_claim || !(is_reversed || array->access == KL_ACCESS_FORWARD))
            continue;
        const uint64_t origin = (uint64_t)array->origin;
        const unsigned size = (unsigned)plan->views[i].element_size;
        head = (int)((unsigned)(is_reversed ? 0 - origin - size : origin) % CACHE_LINE / size);
        best_claim = claim;
    }
    return head;
}

static bool has_aligned_chunks(const kl_view *view, const kl_walk *walk, int64_t width)
{
    const int64_t unit = kl_min(width * view->element_size, 16);
    return ((view->origin - (int64_t)walk->head * view->element_size) & (unit - 1)) == 0;
}

/* Outputs need aligned chunks; where there are none, the first input does. */
static bool is_flat(const kl_plan *plan, const kl_route *route, int32_t width)
{
    if (plan->rank > 1)
        return false;
    bool needs_leader =
        plan->view_count > 0 && plan->views[plan->view_count - 1].role != KL_ROLE_OUTPUT;
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        if (view->role == KL_ROLE_INDEX)
            continue;
        if (route->arrays[i].step != view->element_size ||
            ((needs_leader || view->role == KL_ROLE_OUTPUT) &&
             !has_aligned_chunks(view, &route->walk, width)))
            return false;
        needs_leader = false;
    }
    return true;
}

/* Whether single elements, with adjacent threads on adjacent ones, are needed or do better. */
static bool is_general(const kl_plan *plan, const kl_route *route, int32_t width)
{
    int32_t scattered = 0;
    int32_t compact = 0;
    for (int32_t i = 0; i < plan->view_count; i++) {
        if (route->arrays[i].access == KL_ACCESS_UNALIGNED)
            return true;
        if (plan->views[i].role == KL_ROLE_INDEX || route->arrays[i].step == 0)
            continue;
        if (llabs(route->arrays[i].step) >= CACHE_LINE / 2 / width)
            scattered++;
        else
            compact++;
    }
    return scattered > 0 && compact == 0;
}

static bool runs_across(const kl_plan *plan, const kl_view *view, int32_t axis)
{
    const int64_t down = llabs(view->strides[axis]);
    return view->role == KL_ROLE_INPUT && view->is_aligned && down != 0 && down < CACHE_LINE / 2 &&
           down < llabs(view->strides[plan->rank - 1]);
}

/* Finds the first input that is denser along some outer axis than along the innermost. */
static const kl_view *find_transposed(const kl_plan *plan, int32_t *out_axis)
{
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        int32_t best = -1;
        for (int32_t axis = 0; axis < plan->rank - 1; axis++)
            if (runs_across(plan, view, axis) &&
                (best < 0 || llabs(view->strides[axis]) < llabs(view->strides[best])))
                best = axis;
        if (best >= 0) {
            *out_axis = best;
            return view;
        }
    }
    return NULL;
}

static unsigned small_magic(int64_t divisor) { return (unsigned)kl_divide_up(1 << 20, divisor); }

static bool try_tiling(const kl_plan *plan, const kl_geometry *geometry, const kl_tuning *tuning,
                       kl_route *route)
{
    int32_t axis = 0;
    const kl_view *leader = find_transposed(plan, &axis);
    if (!leader)
        return false;
    const int64_t width = geometry->width;
    const int64_t length = route->walk.periods[plan->rank - 2 - axis].length;
    if (length < MIN_LINE_CHUNKS * width)
        return false;
    for (int32_t i = 0; i < plan->view_count; i++)
        if (route->arrays[i].access == KL_ACCESS_UNALIGNED)
            return false;

    route->walk.head %= (int)width;
    const bool is_ragged = route->walk.head != 0 || length % width != 0;
    const int64_t line_chunks = kl_divide_up(length + (is_ragged ? width - 1 : 0), width);
    /* As tall as a column of the input wants, and taller if the lines are too short to fill it. */
    int64_t height = kl_max(tuning->column_bytes / leader->element_size, 32);
    height = kl_min(kl_min(height, plan->extents[axis]), geometry->threads / MIN_LINE_CHUNKS);
    const int64_t columns =
        kl_min(geometry->threads / height, kl_divide_up(line_chunks + is_ragged, geometry->unroll));
    height = geometry->threads / columns;

    kl_tiling *tiling = &route->walk.tiling;
    *tiling = (kl_tiling){.line_length = length,
                          .line_count = plan->count / length,
                          .height = (unsigned short)height,
                          .columns = (unsigned short)columns,
                          .chunks = (unsigned short)(columns * geometry->unroll - is_ragged),
                          .is_ragged = is_ragged,
                          .height_magic = small_magic(height),
                          .width_magic = small_magic(columns * geometry->unroll)};
    tiling->across.length = kl_divide_up(line_chunks, tiling->chunks);
    if (tiling->across.length > 1)
        tiling->across = period_of(tiling->across.length, &tiling->across_shift);
    route->tiles = kl_divide_up(tiling->line_count, height) * tiling->across.length;

    /* An input for which there is no room is gathered from global memory. */
    for (int32_t i = 0; i < plan->view_count; i++) {
        const int64_t pitch = columns * geometry->unroll * width * plan->views[i].element_size + 4;
        if (runs_across(plan, &plan->views[i], axis) &&
            route->shared_bytes + height * pitch <= SHARED_BYTES) {
            route->arrays[i].access = KL_ACCESS_STAGED;
            route->arrays[i].stage = route->shared_bytes;
            route->shared_bytes += (uint32_t)(height * pitch);
        }
    }
    return true;
}

/* Sets the elements before and after the whole, aligned chunks apart, in a tile each. */
static void cut_flat(const kl_plan *plan, const kl_geometry *geometry, kl_route *route)
{
    kl_walk *walk = &route->walk;
    const int64_t width = geometry->width;
    const int64_t tile = geometry->threads * width * geometry->unroll;
    /* A misaligned chunk is read with its neighbours' bytes, so it must have neighbours. */
    int64_t margin = 0;
    for (int32_t i = 0; i < plan->view_count; i++)
        if (plan->views[i].role == KL_ROLE_INPUT &&
            !has_aligned_chunks(&plan->views[i], walk, width))
            margin = width;

    /* That many elements fill whole cache lines, whatever their size. */
    int64_t start = -walk->head & (CACHE_LINE - 1);
    start = kl_min(start < margin ? start + CACHE_LINE : start, plan->count);
    const int64_t body = kl_max(plan->count - start - margin, 0) & -width;
    walk->body_end = start + body;
    walk->head = (int)(start > 0 ? tile - start : 0);
    route->tiles = (start > 0) + kl_divide_up(body, tile) + (walk->body_end < plan->count);
}

void kl_route_choose(const kl_plan *plan, const kl_geometry geometries[KL_VARIANT_COUNT],
                     const kl_tuning *tuning, kl_route *route)
{
    /* All but the general variant have the same width. */
    const int32_t width = geometries[KL_VARIANT_FLAT].width;
    kl_walk *walk = &route->walk;
    *walk = (kl_walk){.count = plan->count};
    route->shared_bytes = 0;

    int64_t length = 1;
    for (int32_t k = 0; k < plan->rank - 1; k++) {
        length *= plan->extents[plan->rank - 1 - k];
        walk->periods[k] = period_of(length, &walk->shifts[k]);
    }
    for (int32_t i = 0; i < plan->view_count; i++)
        describe_array(plan, &plan->views[i], walk, width, &route->arrays[i]);
    walk->head = head_for(plan, route);

    if (is_flat(plan, route, width)) {
        route->variant = KL_VARIANT_FLAT;
        cut_flat(plan, &geometries[KL_VARIANT_FLAT], route);
        return;
    }
    if (try_tiling(plan, &geometries[KL_VARIANT_TILED], tuning, route)) {
        route->variant = KL_VARIANT_TILED;
        return;
    }
    if (is_general(plan, route, width)) {
        route->variant = KL_VARIANT_GENERAL;
        walk->head = 0;
    } else {
        route->variant = KL_VARIANT_ROWS;
    }
    const kl_geometry *geometry = &geometries[route->variant];
    const uint64_t tile = (uint64_t)geometry->threads * geometry->width * geometry->unroll;
    route->tiles = (int64_t)(((uint64_t)plan->count + walk->head + tile - 1) / tile);
}
