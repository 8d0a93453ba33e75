/*
 * Routes for reductions along an axis. Nothing here depends on an address, so a floating sum has
 * the same bits wherever its arrays lie.
 */
#include "base/util.h"
#include "cuda/describe.h"
#include "cuda/route.h"

#include <stdlib.h>

enum {
    SHORT_AXIS = 16, /* Up to here outputs are much of the traffic, and must lie side by side. */
    FEW_GROUPS = 8,  /* With fewer, strips of lines are narrowed, which leaves less to merge. */
    TEAM_STEPS = 8,  /* A team grows while each member keeps this many steps. */
    SPLIT_STEPS = 4, /* And the axis is split among blocks while each keeps this many. */
    TURN_STEPS = 8,  /* A block with fewer steps than these takes several groups in turn. */
    MERGES = 16,     /* That a member of the last block makes, one after another. */
    WAVES = 3,       /* With this many blocks for each that fits, the last wave matters little. */
    FILL = 85,       /* The percentage of its waves that a launch should fill. */
    FEWEST_PAIRED = 16, /* Lines in a row, and elements in a line, that repay staging. */
    LONGEST_STRETCH = 1024,
    STAGE_BYTES = 28 << 10
};

static int32_t bits_below(int64_t value)
{
    return value < 1 ? 0 : 63 - __builtin_clzll((uint64_t)value);
}

static int64_t power_of_two_below(int64_t value) { return INT64_C(1) << bits_below(value); }
static int64_t power_of_two_above(int64_t value) { return power_of_two_below(2 * value - 1); }

static bool varies_both_ways(const kl_plan *plan, const kl_view *view)
{
    return view->strides[plan->rank - 1] != 0 &&
           (plan->lines == 1 || view->strides[plan->rank - 2] != 0);
}

/* The input with the widest elements among those that vary both along the axis and between lines.
 */
static const kl_view *leader_of(const kl_plan *plan)
{
    const kl_view *leader = NULL;
    for (const kl_view *view = plan->views; view < plan->views + plan->view_count; view++)
        if (view->role == KL_ROLE_INPUT && varies_both_ways(plan, view) &&
            (!leader || view->element_size > leader->element_size))
            leader = view;
    return leader;
}

static bool do_lines_interleave(const kl_plan *plan, const kl_view *leader)
{
    return leader && plan->lines > 1 &&
           llabs(leader->strides[plan->rank - 2]) < llabs(leader->strides[plan->rank - 1]);
}

static bool goes_in_pairs(const kl_plan *plan)
{
    for (int32_t i = 0; i < plan->view_count; i++)
        if (varies_both_ways(plan, &plan->views[i]))
            return false;
    return kl_min(plan->extents[plan->rank - 1], plan->extents[plan->rank - 2]) >= FEWEST_PAIRED;
}

static bool goes_across(const kl_plan *plan, int32_t width)
{
    const kl_view *leader = leader_of(plan);
    const int64_t length = plan->extents[plan->rank - 1];
    if (plan->extents[plan->rank - 2] * 2 <= width && length > SHORT_AXIS)
        return false;
    if (!leader)
        return length <= SHORT_AXIS;
    return do_lines_interleave(plan, leader) || length < kl_max(8, 16 / leader->element_size);
}

void kl_route_lines(const kl_plan *plan, const kl_geometry geometries[KL_VARIANT_COUNT],
                    kl_route *route)
{
    const kl_geometry *across = &geometries[KL_VARIANT_ACROSS];
    route->variant = KL_VARIANT_ALONG;
    if (geometries[KL_VARIANT_PAIRS].threads && goes_in_pairs(plan))
        route->variant = KL_VARIANT_PAIRS;
    else if (across->threads && goes_across(plan, across->width))
        route->variant = KL_VARIANT_ACROSS;
    kl_describe_plan(plan, geometries[route->variant].width, &route->walk, route->arrays);
    route->walk.axis = (kl_axis){.length = plan->extents[plan->rank - 1],
                                 .bundles = plan->lines,
                                 .row = plan->extents[plan->rank - 2]};
    /* The same for every call, because the number of resident blocks is asked only once. */
    route->shared_bytes = route->variant == KL_VARIANT_PAIRS ? STAGE_BYTES : 0;
}

/* How a launch divides its work. */
typedef struct division {
    const kl_plan *plan;
    const kl_geometry *geometry;
    bool is_sum; /* Whose order of terms must not depend on how the rows are aligned. */
    int64_t resident;
    int64_t teams;
    int64_t steps;       /* Or stretches, that a block would take down the whole axis. */
    int64_t least_steps; /* That repay a block of their own. */
} division;

/* Whether no last wave of so many blocks leaves much of the card idle. */
static bool fills_waves(int64_t blocks, int64_t resident)
{
    return blocks >= resident * WAVES ||
           blocks * 100 >= kl_divide_up(blocks, resident) * resident * FILL;
}

static void bundle_rows(const kl_plan *plan, kl_axis *axis, int64_t row_bundles)
{
    axis->row_bundles = kl_period_of(row_bundles);
    axis->bundles = plan->lines / axis->row * row_bundles;
}

/* Long lines get large teams, and so do lines that are too few to fill the card. */
static void divide_along(division *d, kl_axis *axis)
{
    const kl_view *leader = leader_of(d->plan);
    const int64_t threads = d->geometry->threads;
    const int64_t steps =
        kl_divide_up(axis->length, (int64_t)d->geometry->unroll * d->geometry->width);
    const int64_t most = kl_min(power_of_two_above(steps), threads);
    int64_t members = kl_max(power_of_two_below(steps / TEAM_STEPS), KL_WARP);
    while (members < most && axis->bundles < d->resident * threads / members)
        members *= 2;
    /* Lines that interleave share a block, and so its cache. */
    if (do_lines_interleave(d->plan, leader))
        members = power_of_two_below(threads / axis->row);
    members = kl_min(members, most);

    axis->lane_bits = (unsigned char)bits_below(members);
    if (leader && leader->strides[d->plan->rank - 1] != leader->element_size)
        axis->spread_bits = axis->lane_bits;
    axis->pace_bits = (unsigned char)bits_below(members * d->geometry->width);
    d->teams = threads / members;
    d->steps = kl_divide_up(steps, members);
}

/* Wide elements in misaligned rows come quicker singly than as vectors that must slide. */
static bool is_best_gathered(const division *d, const kl_view *leader)
{
    const int64_t *strides = &leader->strides[d->plan->rank - 2];
    return strides[0] != leader->element_size ||
           (!d->is_sum && leader->element_size >= 4 && strides[1] % KL_VECTOR_BYTES != 0);
}

/* A block takes the widest strip of lines that leaves enough blocks. */
static void divide_across(division *d, kl_axis *axis)
{
    const kl_view *leader = leader_of(d->plan);
    const int64_t threads = d->geometry->threads;
    const int64_t width = d->geometry->width;
    if (axis->length <= SHORT_AXIS || (leader && is_best_gathered(d, leader)))
        axis->spread_bits = (unsigned char)bits_below(kl_min(axis->row / width / 4, KL_WARP));
    const int64_t spread = INT64_C(1) << axis->spread_bits;
    bundle_rows(d->plan, axis, kl_divide_up(axis->row, spread * width) * spread);

    const int64_t steps = kl_divide_up(axis->length, d->geometry->unroll);
    for (d->teams = threads; d->teams > 1 && 2 * threads / d->teams <= steps; d->teams /= 2) {
        const int64_t groups = kl_divide_up(axis->bundles, d->teams);
        const int64_t fewest = groups < FEW_GROUPS ? KL_WARP / 2 : KL_WARP;
        if (d->teams / 2 < axis->bundles &&
            (d->teams <= fewest || fills_waves(groups, d->resident)))
            break;
    }
    axis->lane_bits = (unsigned char)bits_below(d->teams);
    axis->pace_bits = (unsigned char)bits_below(threads / d->teams);
    d->steps = kl_divide_up(steps, threads / d->teams);
}

/* The more lines a block has, the less each pays for staging. A warp shares its elements. */
static void divide_pairs(division *d, kl_axis *axis)
{
    const kl_plan *plan = d->plan;
    const int64_t threads = d->geometry->threads;
    d->teams = kl_min(power_of_two_above(kl_max(axis->row, KL_WARP)), threads);
    while (d->teams > KL_WARP &&
           plan->lines / d->teams * kl_divide_up(axis->length, LONGEST_STRETCH) < d->resident)
        d->teams /= 2;
    axis->lane_bits = (unsigned char)bits_below(d->teams);
    bundle_rows(plan, axis, kl_divide_up(axis->row, d->teams) * d->teams);

    const int32_t step = d->geometry->width * d->geometry->unroll;
    int64_t record_bytes = 0;
    for (int32_t i = 0; i < plan->view_count && plan->views[i].role != KL_ROLE_OUTPUT; i++) {
        const kl_view *view = &plan->views[i];
        axis->staged |= (uint64_t)(view->strides[plan->rank - 1] != 0) << i;
        record_bytes +=
            kl_divide_up((int64_t)step * view->element_size, KL_VECTOR_BYTES) * KL_VECTOR_BYTES;
    }
    const int64_t records = power_of_two_below(STAGE_BYTES / kl_max(record_bytes, 1));
    axis->stretch = (unsigned)kl_min(records * step, LONGEST_STRETCH);
    d->steps = kl_divide_up(axis->length, axis->stretch);
    d->least_steps = 1;
}

/* Shortens them, so that all the blocks of a group take as many. */
static void even_out_stretches(const division *d, kl_axis *axis, int64_t splits)
{
    const int64_t step = (int64_t)d->geometry->width * d->geometry->unroll;
    const int64_t stretches = kl_divide_up(d->steps, splits) * splits;
    axis->stretch = (unsigned)(kl_divide_up(axis->length, stretches * step) * step);
}

/* The fewest blocks for each group with which no last wave leaves much of the card idle. */
static int64_t splits_for(int64_t groups, int64_t resident, int64_t most)
{
    int64_t splits = kl_max(resident / groups, 1);
    while (splits < most && !fills_waves(groups * splits, resident))
        splits++;
    return kl_max(kl_min(splits, most), 1);
}

kl_grid kl_route_teams(const kl_plan *plan, kl_family family, const kl_geometry *geometry,
                       int64_t resident, int64_t total_bytes, kl_route *route)
{
    kl_axis *axis = &route->walk.axis;
    division d = {plan, geometry, family == KL_FAMILY_SUM, resident, .least_steps = SPLIT_STEPS};
    if (route->variant == KL_VARIANT_ALONG)
        divide_along(&d, axis);
    else if (route->variant == KL_VARIANT_ACROSS)
        divide_across(&d, axis);
    else
        divide_pairs(&d, axis);

    const int64_t groups = kl_divide_up(axis->bundles, d.teams);
    route->walk.tiles = groups;
    const int64_t lines = d.teams * (route->variant == KL_VARIANT_ACROSS ? geometry->width : 1);
    const int64_t room = (int64_t)sizeof((kl_pinboard *)NULL)->partials / (lines * total_bytes);
    int64_t most = kl_min(d.steps / d.least_steps, geometry->threads / d.teams * MERGES);
    most = groups > KL_COUNTERS ? 1 : kl_min(most, room / groups);
    const int64_t splits = splits_for(groups, resident, most);
    if (route->variant == KL_VARIANT_PAIRS)
        even_out_stretches(&d, axis, splits);
    /* A block that would end after a few steps takes several groups in turn. */
    const int64_t turns = kl_min(TURN_STEPS / kl_max(d.steps, 1), groups / (resident * WAVES));
    return (kl_grid){splits > 1 || turns < 1 || groups > INT32_MAX ? groups
                                                                   : kl_divide_up(groups, turns),
                     splits};
}
