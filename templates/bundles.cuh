/*
 * Who reduces which lines. A team of threads shares a bundle of lines, and a block takes a group of
 * bundles, one for each of its teams. The splicer has defined KL_IS_ALONG and KL_IS_ACROSS.
 */

enum { KL_LINES = KL_IS_ACROSS ? KL_WIDTH : 1, KL_STEP_BITS = KL_UNROLL * KL_WIDTH };
/* So many steps give a reducer about 32 elements. */
enum { KL_FLUSH_STEPS = (32 * KL_LINES + KL_STEP_BITS - 1) / KL_STEP_BITS };

typedef struct kl_bundle {
    long long line; /* The first. In the across variant the others follow at the spread. */
    int lines;      /* How many are real: none, if this is not positive. */
} kl_bundle;

KL_DEVICE kl_team kl_team_of(const kl_axis &axis)
{
    const int lane = threadIdx.x & ((1 << axis.lane_bits) - 1);
    const int rest = threadIdx.x >> axis.lane_bits;
    return KL_IS_ALONG ? kl_team{0, axis.lane_bits, rest, lane}
                       : kl_team{axis.lane_bits, 31 - __clz(KL_THREADS), lane, rest};
}

/* Where the chunk of that number begins: as many chunks interleave as the spread says. */
template <typename Number>
KL_DEVICE Number kl_chunk_start(const kl_axis &axis, Number chunk, int width)
{
    const unsigned within = chunk & ((1u << axis.spread_bits) - 1);
    return (chunk ^ within) * width | within;
}

/* How many of a chunk's elements are real, if the end is `left` from its start. */
KL_DEVICE int kl_chunk_length(const kl_axis &axis, int left, int width)
{
    return min((left + (1 << axis.spread_bits) - 1) >> axis.spread_bits, width);
}

KL_DEVICE kl_bundle kl_bundle_of(const kl_axis &axis, const kl_team &team, unsigned group)
{
    const unsigned teams = KL_THREADS >> (team.end_bit - team.first_bit);
    long long number = (kl_bits)group * teams + (unsigned)team.number;
    if (KL_IS_ALONG || number >= axis.bundles)
        return {number, number < axis.bundles};
    long long row_start = 0;
    if (axis.row_bundles.length < axis.bundles) {
        const long long row = kl_quotient_of_any(number, axis.row_bundles);
        number -= row * axis.row_bundles.length;
        row_start = row * axis.row;
    }
    const long long column = kl_chunk_start(axis, number, KL_LINES);
    const int left = min(axis.row - column, (long long)KL_FAR);
    return {row_start + column, kl_chunk_length(axis, left, KL_LINES)};
}
