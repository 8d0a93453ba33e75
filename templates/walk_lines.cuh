/*
 * The walk of a reduction along an axis. A thread stays with one bundle of lines and steps down the
 * axis, so it locates each array once, and keeps in registers an input that the axis does not
 * change. Its chunks lie along the axis, or across the lines of the bundle.
 */

typedef struct kl_share {
    long long line;   /* The bundle's first. */
    long long index;  /* On the axis, of the first element. */
    long long spread; /* From one element of a chunk to the next, in lines or along the axis. */
    int pace;         /* Along the axis, from one chunk to the next. */
    unsigned lines;   /* A bit for each real line of the bundle. */
    kl_mask real;
    bool is_across;
    bool is_first;
} kl_share;

KL_DEVICE kl_team kl_team_of(const kl_axis &axis, bool is_across)
{
    const int lane = threadIdx.x & ((1 << axis.lane_bits) - 1);
    const int rest = threadIdx.x >> axis.lane_bits;
    return is_across ? kl_team{axis.lane_bits, 31 - __clz(KL_THREADS), lane, rest}
                     : kl_team{0, axis.lane_bits, rest, lane};
}

KL_DEVICE long long kl_position_of(const kl_share &share, unsigned bit)
{
    const int in_chunk = share.is_across ? 0 : bit % KL_WIDTH * (int)share.spread;
    return share.index + (bit / KL_WIDTH * share.pace + in_chunk);
}

/* The teams of the blocks that share blockIdx.x take steps in turn. */
KL_DEVICE kl_share kl_first_share(const kl_axis &axis, const kl_team &team, bool is_across)
{
    const int member_bits = team.end_bit - team.first_bit;
    const long long bundle = (long long)blockIdx.x * (KL_THREADS >> member_bits) + team.number;
    const int members = 1 << member_bits;
    kl_share share = {bundle, team.member, 1, members, 1, 0, is_across, true};
    if (is_across) {
        const long long row = kl_quotient_of_any(bundle, axis.row_bundles);
        const long long column =
            (bundle - row * axis.row_bundles.length) * (axis.is_spread ? 1 : KL_WIDTH);
        share.line = row * axis.row + column;
        share.spread = axis.is_spread ? axis.row_bundles.length : 1;
#pragma unroll
        for (int j = 1; j < KL_WIDTH; j++)
            share.lines |= (j * share.spread < axis.row - column) << j;
    } else {
        share.index *= axis.is_spread ? 1 : KL_WIDTH;
        share.spread = axis.is_spread ? members : 1;
        share.pace *= KL_WIDTH;
    }
    share.index += (long long)blockIdx.y * (share.pace * KL_UNROLL);
    if (bundle >= axis.bundles) {
        share.lines = 0;
        share.index = axis.length;
    }
    return share;
}

KL_DEVICE void kl_step(kl_share &share)
{
    share.index += gridDim.y * (share.pace * KL_UNROLL);
    share.is_first = false;
}

/* Finds the real elements of this step, and says whether there are any. */
KL_DEVICE bool kl_arrive(const kl_axis &axis, kl_share &share)
{
    const long long left = axis.length - share.index;
    share.real = kl_first_bits(KL_UNROLL * KL_WIDTH);
    if (left < KL_UNROLL * share.pace) {
        if (left <= 0)
            return false;
        const int pace_bits = __ffs(share.pace) - 1;
        const int rest = (int)left & (share.pace - 1);
        const int spread = (int)share.spread;
        const int begun = share.is_across
                              ? (rest > 0) * KL_WIDTH
                              : min((rest + spread - 1) >> (__ffs(spread) - 1), KL_WIDTH);
        share.real = kl_first_bits(((int)left >> pace_bits) * KL_WIDTH + begun);
    }
    if (share.is_across)
        share.real &= share.lines * (kl_first_bits(KL_UNROLL * KL_WIDTH) / kl_first_bits(KL_WIDTH));
    return true;
}

KL_DEVICE bool kl_is_steady(const kl_walk &walk, const kl_share &share)
{
    return walk.axis.is_steady && !share.is_first &&
           share.real == kl_first_bits(KL_UNROLL * KL_WIDTH);
}

/* A steady step needs no branch, which matters where arithmetic and not memory sets the speed. */
template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_steady(kl_chunks<SIZE, KIND> &chunks, const kl_array &array,
                              const kl_share &share)
{
    const int stride = (int)array.jumps[KL_AXIS_STRIDE];
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const long long address =
            chunks.origin + (long long)((int)share.index + u * share.pace) * stride;
        if constexpr (KIND == KL_INDEX) {
#pragma unroll
            for (int j = 0; j < KL_WIDTH; j++)
                kl_put<SIZE>(chunks.at[u].words, j,
                             address + j * (share.is_across ? array.step : stride));
        } else if (stride) {
            kl_read_aligned<SIZE * KL_WIDTH>(chunks.at[u].words, kl_global(address));
        }
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    enum { BYTES = SIZE * KL_WIDTH, ALL = (1 << KL_WIDTH) - 1 };
    const long long stride = array.jumps[KL_AXIS_STRIDE];
    if (share.is_first)
        chunks.origin = kl_locate(walk, array, share.line).address;
    else if (!stride)
        return;

    const long long first = chunks.origin + share.index * stride;
    const long long apart = share.spread * (share.is_across ? array.step : stride);
    unsigned shifts = 0;
    kl_mask unread = share.real;
    if (KIND != KL_INDEX && apart == SIZE) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++) {
            const long long address = first + u * share.pace * stride;
            const unsigned shift = kl_misalignment<BYTES>((const char *)address);
            if ((unread >> u * KL_WIDTH & ALL) == ALL &&
                (!shift || kl_has_margins<BYTES>(array, address))) {
                kl_window_read(chunks.at[u], kl_global(address), shift);
                shifts |= shift << u * 8;
                unread ^= (kl_mask)ALL << u * KL_WIDTH;
            }
        }
    }
    if (unread && SIZE > 1 && array.access == KL_ACCESS_UNALIGNED) {
#pragma unroll 1
        for (; unread; unread &= unread - 1) {
            const int bit = __ffsll(unread) - 1;
            const kl_bits bits = kl_read_bytes<SIZE>(
                kl_global(first + bit / KL_WIDTH * share.pace * stride + bit % KL_WIDTH * apart));
            kl_put_anywhere(chunks, bit, bits);
        }
    }
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        if (!(unread >> u * KL_WIDTH & ALL))
            continue;
        long long address = first + u * share.pace * stride;
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++, address += apart) {
            const bool is_real = unread >> (u * KL_WIDTH + j) & 1;
            kl_put<SIZE>(chunks.at[u].words, j, is_real ? kl_element_at<SIZE, KIND>(address) : 0);
        }
    }
    if (shifts) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            kl_window_slide<1>(chunks.at[u], shifts >> u * 8);
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &, const kl_walk &, const kl_array &,
                              const kl_share &)
{
}
