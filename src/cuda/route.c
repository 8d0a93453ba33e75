#include "cuda/route.h"

#include "base/util.h"
#include "cuda/describe.h"

#include <stdlib.h>

/* What the choice of a variant and its arguments starts from. */
typedef struct survey {
    const kl_plan *plan;
    const kl_geometry *geometries;
    const kl_tuning *tuning;
    /* The order of a sum's terms, and so its bits, must not depend on where an array begins. */
    bool ignores_addresses;
} survey;

enum {
    CACHE_LINE = 128,
    MAX_SIDE = 1 << 30, /* The tiled variant counts lines, columns and tiles in 32 bits. */
    MIN_LINE_CHUNKS = 4 /* Across shorter lines a warp's gathers are close together anyway. */
};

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
    const int64_t unit = kl_min(width * view->element_size, KL_VECTOR_BYTES);
    return ((view->origin - (int64_t)walk->head * view->element_size) & (unit - 1)) == 0;
}

/* Outputs need aligned chunks; where there are none, the leader does. */
static bool is_flat(const survey *s, const kl_route *route)
{
    const kl_plan *plan = s->plan;
    const kl_geometry *geometry = &s->geometries[KL_VARIANT_FLAT];
    if (!geometry->threads || plan->rank > 1)
        return false;
    bool needs_leader = !s->ignores_addresses && plan->view_count > 0 &&
                        plan->views[plan->view_count - 1].role != KL_ROLE_OUTPUT;
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        if (view->role == KL_ROLE_INDEX)
            continue;
        if (route->arrays[i].step != view->element_size ||
            ((needs_leader || view->role == KL_ROLE_OUTPUT) &&
             !has_aligned_chunks(view, &route->walk, geometry->width)))
            return false;
        needs_leader = false;
    }
    return true;
}

/* Whether some array is best read byte by byte. */
static bool has_packed(const survey *s)
{
    for (int32_t i = 0; i < s->plan->view_count; i++) {
        const kl_view *view = &s->plan->views[i];
        if (view->role == KL_ROLE_INDEX || view->is_aligned)
            continue;
        int64_t strides = 0;
        for (int32_t k = 0; k < s->plan->rank; k++)
            strides |= view->strides[k];
        if (!s->ignores_addresses || strides % view->element_size != 0)
            return true;
    }
    return false;
}

/* Whether single elements, with adjacent threads on adjacent ones, do better than chunks. */
static bool is_scattered(const kl_plan *plan, const kl_route *route, int32_t width)
{
    int32_t scattered = 0;
    int32_t compact = 0;
    for (int32_t i = 0; i < plan->view_count; i++) {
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
    return view->role == KL_ROLE_INPUT && down != 0 && down < CACHE_LINE / 2 &&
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

static bool try_tiling(const survey *s, kl_route *route)
{
    const kl_plan *plan = s->plan;
    const kl_geometry *geometry = &s->geometries[KL_VARIANT_TILED];
    int32_t axis = 0;
    const kl_view *leader = find_transposed(plan, &axis);
    if (!geometry->threads || !leader)
        return false;
    const int64_t width = geometry->width;
    const int64_t length = route->walk.periods[plan->rank - 2 - axis].length;
    if (length < MIN_LINE_CHUNKS * width || length > MAX_SIDE || plan->count / length > MAX_SIDE ||
        plan->count > (int64_t)MAX_SIDE * geometry->threads)
        return false;

    route->walk.head %= (int)width;
    const bool is_ragged = route->walk.head != 0 || length % width != 0;
    const int64_t line_chunks = kl_divide_up(length + (is_ragged ? width - 1 : 0), width);
    /* As tall as a column of the input wants, and taller if the lines are too short to fill it. */
    int64_t height = kl_max(s->tuning->column_bytes / leader->element_size, 32);
    height = kl_min(kl_min(height, plan->extents[axis]), geometry->threads / MIN_LINE_CHUNKS);
    const int64_t columns =
        kl_min(geometry->threads / height, kl_divide_up(line_chunks + is_ragged, geometry->unroll));
    height = geometry->threads / columns;

    kl_tiling *tiling = &route->walk.tiling;
    *tiling = (kl_tiling){.line_length = (int)length,
                          .line_count = (int)(plan->count / length),
                          .height = (unsigned short)height,
                          .columns = (unsigned short)columns,
                          .chunks = (unsigned short)(columns * geometry->unroll - is_ragged),
                          .is_ragged = is_ragged,
                          .height_magic = small_magic(height),
                          .width_magic = small_magic(columns)};
    tiling->across = kl_period_of(kl_divide_up(line_chunks, tiling->chunks));
    route->walk.tiles = kl_divide_up(tiling->line_count, height) * tiling->across.length;

    /* An input for which there is no room is gathered from global memory. */
    for (int32_t i = 0; i < plan->view_count; i++) {
        const int64_t bytes = columns * geometry->unroll * width * plan->views[i].element_size;
        const int64_t pitch = (bytes / KL_VECTOR_BYTES + 1) * KL_VECTOR_BYTES;
        if (runs_across(plan, &plan->views[i], axis) && plan->views[i].is_aligned &&
            route->shared_bytes + height * pitch <= KL_SHARED_BYTES) {
            route->arrays[i].access = KL_ACCESS_STAGED;
            route->arrays[i].stage = (unsigned short)route->shared_bytes;
            route->shared_bytes += (uint32_t)(height * pitch);
        }
    }
    return true;
}

/* Gives the arrays that need no shifting, or that are one short row, their quicker access. */
static void refine_accesses(const kl_plan *plan, int32_t width, kl_route *route)
{
    const kl_walk *walk = &route->walk;
    const int64_t row = walk->periods[0].length;
    for (int32_t i = 0; i < plan->view_count; i++) {
        kl_array *array = &route->arrays[i];
        int64_t jumps = 0;
        for (int32_t k = 0; k < plan->rank - 1; k++)
            jumps |= array->jumps[k];
        if (array->access == KL_ACCESS_FORWARD &&
            has_aligned_chunks(&plan->views[i], walk, width) &&
            (jumps & (kl_min((int64_t)width * array->size, KL_VECTOR_BYTES) - 1)) == 0 &&
            (!array->jumping || row >= width))
            array->access = KL_ACCESS_ALIGNED;
        else if (plan->views[i].role == KL_ROLE_INPUT && array->access <= KL_ACCESS_REVERSED &&
                 walk->is_lean && array->jumping == 1 && row + width <= KL_WARP + 1 &&
                 array->jumps[0] == -row * array->step)
            array->access = KL_ACCESS_CYCLIC;
    }
}

/* Sets the elements before and after the whole, aligned chunks apart, in a tile each. */
static void cut_flat(const survey *s, kl_walk *walk)
{
    const kl_plan *plan = s->plan;
    const kl_geometry *geometry = &s->geometries[KL_VARIANT_FLAT];
    const int64_t width = geometry->width;
    const int64_t tile = kl_tile_of(geometry);
    /* A misaligned chunk is read with its neighbours' bytes, so it must have neighbours. */
    int64_t margin = s->ignores_addresses ? width : 0;
    for (int32_t i = 0; i < plan->view_count; i++)
        if (plan->views[i].role == KL_ROLE_INPUT &&
            !has_aligned_chunks(&plan->views[i], walk, width))
            margin = width;

    /* That many elements fill whole cache lines, whatever their size, and a block takes twice it.
     */
    const int64_t run = kl_min(CACHE_LINE, geometry->threads / 2);
    int64_t start = -walk->head & (run - 1);
    start = kl_min(start < margin ? start + run : start, plan->count);
    const int64_t body = kl_max(plan->count - start - margin, 0) & -width;
    walk->body_end = start + body;
    walk->head = (int)(start > 0 ? tile - start : 0);
    walk->tiles = (start > 0) + kl_divide_up(body, tile) + (walk->body_end < plan->count);
}

void kl_route_choose(const kl_plan *plan, kl_family family,
                     const kl_geometry geometries[KL_VARIANT_COUNT], const kl_tuning *tuning,
                     kl_route *route)
{
    route->shared_bytes = 0;
    if (plan->lines > 0) {
        kl_route_lines(plan, geometries, route);
        return;
    }
    const survey s = {plan, geometries, tuning, family == KL_FAMILY_SUM};
    const int32_t width = geometries[KL_VARIANT_ROWS].width;
    kl_walk *walk = &route->walk;
    kl_describe_plan(plan, width, walk, route->arrays);
    /* Only tiles that begin at multiples of their size keep every position below 2^63. */
    const bool is_vast = plan->count > INT64_MAX / 2;
    walk->head = s.ignores_addresses || is_vast ? 0 : head_for(plan, route);

    if (!is_vast && is_flat(&s, route)) {
        route->variant = KL_VARIANT_FLAT;
        cut_flat(&s, walk);
        return;
    }
    const bool is_packed = has_packed(&s);
    if (!is_packed && try_tiling(&s, route)) {
        route->variant = KL_VARIANT_TILED;
    } else if (geometries[KL_VARIANT_GENERAL].threads &&
               (is_packed || is_scattered(plan, route, width))) {
        route->variant = KL_VARIANT_GENERAL;
        walk->head = 0;
    } else {
        route->variant = KL_VARIANT_ROWS;
    }
    if (route->variant != KL_VARIANT_GENERAL)
        refine_accesses(plan, width, route);

    const int64_t tile = kl_tile_of(&geometries[route->variant]);
    walk->body_end = kl_max(plan->count - tile, 0);
    if (route->variant != KL_VARIANT_TILED)
        walk->tiles = kl_divide_up(plan->count + walk->head, tile);
}
