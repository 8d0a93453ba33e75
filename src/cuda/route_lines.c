/*
 * Routes for reductions along an axis. Only `is_steady` depends on addresses, and it changes no
 * order of terms, so a floating sum has the same bits wherever its arrays lie.
 */
#include "base/util.h"
#include "cuda/describe.h"
#include "cuda/route.h"

#include <stdlib.h>

enum {
    WARP = 32,
    SHORT_AXIS = 16, /* Up to here outputs are much of the traffic, and must lie side by side. */
    LINE_LANES = 8,  /* So many chunks fill a cache line. */
    TEAM_STEPS = 8,  /* A team grows while each member keeps this many steps. */
    SPLIT_STEPS = 4, /* And the axis is split among blocks while each keeps this many. */
    MERGES = 32,     /* That a member of the last block makes, one after another. */
    WAVES = 8        /* With this many blocks for each that fits, the last wave matters little. */
};

static int64_t power_of_two_below(int64_t value)
{
    return value < 1 ? 1 : INT64_C(1) << (63 - __builtin_clzll((uint64_t)value));
}

/* The input with the widest elements among those that vary both along the axis and between lines.
 */
static const kl_view *leader_of(const kl_plan *plan)
{
    const kl_view *leader = NULL;
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        const bool spans_lines = plan->lines == 1 || view->strides[plan->rank - 2] != 0;
        if (view->role == KL_ROLE_INPUT && view->strides[plan->rank - 1] != 0 && spans_lines &&
            (!leader || view->element_size > leader->element_size))
            leader = view;
    }
    return leader;
}

static bool do_lines_interleave(const kl_plan *plan, const kl_view *leader)
{
    return leader && plan->lines > 1 &&
           llabs(leader->strides[plan->rank - 2]) < llabs(leader->strides[plan->rank - 1]);
}

/* `width` is that of the across variant, or 0 if it is not to be had. */
static bool goes_across(const kl_plan *plan, const kl_view *leader, int32_t width)
{
    const int64_t length = plan->extents[plan->rank - 1];
    const int64_t row = plan->extents[plan->rank - 2];
    if (width == 0 || (row < width && length > SHORT_AXIS))
        return false;
    if (!leader)
        return length <= SHORT_AXIS;
    return do_lines_interleave(plan, leader) || length < kl_max(8, 16 / leader->element_size);
}

static bool is_steady(const kl_plan *plan, const kl_view *view, bool is_across, int32_t width)
{
    const int32_t axis = plan->rank - 1;
    const int32_t in_chunk = axis - is_across;
    if (llabs(view->strides[axis]) > INT32_MAX)
        return false;
    if (view->role != KL_ROLE_INPUT || view->strides[axis] == 0)
        return true;
    int64_t offsets = view->origin;
    for (int32_t k = 0; k <= axis; k++)
        offsets |= k == in_chunk ? 0 : view->strides[k];
    return view->strides[in_chunk] == view->element_size &&
           offsets % kl_min((int64_t)width * view->element_size, 16) == 0;
}

void kl_route_lines(const kl_plan *plan, const kl_geometry geometries[KL_VARIANT_COUNT],
                    kl_route *route)
{
    const kl_view *leader = leader_of(plan);
    const bool is_across = goes_across(plan, leader, geometries[KL_VARIANT_ACROSS].width);
    route->variant = is_across ? KL_VARIANT_ACROSS : KL_VARIANT_ALONG;
    const int32_t width = geometries[route->variant].width;
    kl_describe_plan(plan, width, &route->walk, route->arrays);

    kl_axis *axis = &route->walk.axis;
    *axis = (kl_axis){.length = plan->extents[plan->rank - 1],
                      .bundles = plan->lines,
                      .row = plan->extents[plan->rank - 2]};
    axis->is_spread = leader && leader->strides[plan->rank - 1 - is_across] != leader->element_size;
    if (is_across) {
        axis->row_bundles = kl_period_of(kl_divide_up(axis->row, width));
        axis->bundles = plan->lines / axis->row * axis->row_bundles.length;
        axis->is_spread |= axis->length <= SHORT_AXIS && axis->row >= (int64_t)WARP * width;
    }
    axis->is_steady = !axis->is_spread && axis->length <= INT32_MAX;
    for (int32_t i = 0; i < plan->view_count; i++)
        axis->is_steady &= is_steady(plan, &plan->views[i], is_across, width);
}

/* `steps` is how many a team of one would take. */
static int64_t members_along(const kl_plan *plan, const kl_axis *axis, int64_t threads,
                             int64_t steps, int64_t resident)
{
    const int64_t most = kl_min(power_of_two_below(steps), threads);
    /* Lines that interleave, or that read the same inputs, share a block and so its cache. */
    const kl_view *leader = leader_of(plan);
    if (do_lines_interleave(plan, leader))
        return kl_min(most, power_of_two_below(threads / axis->row));
    int64_t members = LINE_LANES;
    if (leader)
        members = kl_max(power_of_two_below(steps / TEAM_STEPS), WARP);
    while (members < most && axis->bundles < resident * threads / members)
        members *= 2;
    return kl_min(members, most);
}

static int64_t members_across(const kl_axis *axis, int64_t threads, int64_t steps, int64_t resident)
{
    const int64_t most = kl_min(power_of_two_below(steps), threads);
    int64_t members = 1;
    for (; members < most; members *= 2) {
        const int64_t teams = threads / members;
        const int64_t blocks = kl_divide_up(axis->bundles, teams);
        const int64_t fewest_teams = blocks < LINE_LANES ? LINE_LANES : WARP;
        if (teams / 2 < axis->bundles && (teams <= fewest_teams || blocks >= resident * WAVES))
            break;
    }
    return members;
}

kl_grid kl_route_teams(const kl_plan *plan, const kl_geometry *geometry, int64_t resident,
                       int64_t total_bytes, kl_route *route)
{
    kl_axis *axis = &route->walk.axis;
    const bool is_across = route->variant == KL_VARIANT_ACROSS;
    const int64_t threads = geometry->threads;
    const int64_t steps = axis->length / geometry->unroll / (is_across ? 1 : geometry->width);
    const int64_t members = is_across ? members_across(axis, threads, steps, resident)
                                      : members_along(plan, axis, threads, steps, resident);
    const int64_t teams = threads / members;
    axis->lane_bits = (unsigned char)__builtin_ctzll((uint64_t)(is_across ? teams : members));

    const int64_t groups = kl_divide_up(axis->bundles, teams);
    if (groups > KL_COUNTERS)
        return (kl_grid){groups, 1};
    const int64_t split_bytes = groups * teams * (is_across ? geometry->width : 1) * total_bytes;
    int64_t splits = kl_min(resident * WAVES / groups, steps / members / SPLIT_STEPS);
    splits = kl_min(splits, members * MERGES);
    splits = kl_min(splits, (int64_t)sizeof((kl_pinboard *)NULL)->partials / split_bytes);
    /* Whole waves, so that no last one runs with most of the card idle. */
    if (groups * splits > resident)
        splits = groups * splits / resident * resident / groups;
    return (kl_grid){groups, kl_max(splits, 1)};
}
