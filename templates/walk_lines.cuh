/*
 * The walk of the along and across variants. A thread stays with one bundle of lines and steps down
 * the axis. Its chunks lie along the axis, or across the lines of the bundle.
 */

typedef struct kl_share {
    kl_bundle bundle;
    long long index; /* On the axis, of the first element. */
    int pace_bits;   /* Along the axis, one chunk is 2^this from the next, */
    int spread_bits; /* and so is one element of a chunk, in lines or along the axis. */
    int length;      /* So many of the step's elements of each line lie within the axis. */
} kl_share;

/* `bit` counts the elements of one line. */
KL_DEVICE long long kl_position_of(const kl_share &share, unsigned bit)
{
    const unsigned chunk = bit / (KL_WIDTH / KL_LINES), element = bit % (KL_WIDTH / KL_LINES);
    return share.index + ((chunk << share.pace_bits) + (element << share.spread_bits));
}

/*
 * Calls visit(share) for each step, and flush() after every few. The blocks that share blockIdx.x
 * take steps in turn.
 */
template <typename Inputs, typename Visit, typename Flush>
KL_DEVICE void kl_each_step(const kl_work &work, const kl_team &team, const kl_bundle &bundle,
                            Inputs &, Visit visit, Flush flush)
{
    const kl_axis &axis = work.walk.axis;
    const int pace_bits = axis.pace_bits;
    const unsigned pace = 1 << pace_bits, reach = pace * KL_UNROLL;
    const unsigned start = KL_IS_ALONG ? kl_chunk_start(axis, team.member, KL_WIDTH) : team.member;
    kl_share share = {bundle, blockIdx.y * reach + start, pace_bits, axis.spread_bits};
    if (bundle.lines <= 0)
        return;
#pragma unroll 1
    for (unsigned step = 0; share.index < axis.length; step++, share.index += gridDim.y * reach) {
        const unsigned left = min((kl_bits)(axis.length - share.index), (kl_bits)reach);
        share.length = KL_IS_ALONG ? (left >> pace_bits) * KL_WIDTH +
                                         kl_chunk_length(axis, left & (pace - 1), KL_WIDTH)
                                   : (left + pace - 1) >> pace_bits;
        visit(share);
        if (step % KL_FLUSH_STEPS == KL_FLUSH_STEPS - 1)
            flush();
    }
}

/* For elements that are apart, or at an end of the array. */
template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_gather(kl_chunks<SIZE, KIND> &chunks, const kl_array &array,
                         const kl_share &share, long long first, long long pace, long long apart)
{
    kl_mask unread = kl_first_bits(share.length * KL_LINES);
    if (KL_IS_ACROSS)
        unread &= kl_first_bits(share.bundle.lines) *
                  (kl_first_bits(KL_STEP_BITS) / kl_first_bits(KL_WIDTH));
    if (SIZE > 1 && KIND != KL_INDEX && array.access == KL_ACCESS_UNALIGNED) {
#pragma unroll 1
        for (; unread; unread &= unread - 1) {
            const unsigned bit = __ffsll(unread) - 1;
            const long long address = first + bit / KL_WIDTH * pace + bit % KL_WIDTH * apart;
            kl_put_anywhere(chunks, bit, kl_read_bytes<SIZE>(kl_global(address)));
        }
        return;
    }
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++, first += pace) {
        if (u > 0 && u * KL_WIDTH >= share.length * KL_LINES)
            break;
        long long address = first;
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++, address += apart) {
            const bool is_read = KIND == KL_INDEX || kl_has_bit(unread, u * KL_WIDTH + j);
            kl_put<SIZE>(chunks.at[u].words, j, is_read ? kl_element_at<SIZE, KIND>(address) : 0);
        }
    }
}

/* A dense chunk is read whole even if only its start is real, so the ends of lines cost nothing. */
template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    enum { BYTES = SIZE * KL_WIDTH, UNIT = kl_window<BYTES>::UNIT };
    const long long stride = array.jumps[KL_AXIS_STRIDE];
    const long long pace = (kl_bits)stride << share.pace_bits;
    const long long apart = (kl_bits)(KL_IS_ALONG ? stride : array.step) << share.spread_bits;
    long long address = kl_locate(walk, array, share.bundle.line).address + share.index * stride;
    const unsigned last_chunk = (share.length - 1u) / (KL_WIDTH / KL_LINES);
    const unsigned last = address + last_chunk * pace;
    chunks.pending = 0;
    if (KIND == KL_INDEX || !((apart == SIZE) & kl_has_margins<BYTES>(array, address) &
                              kl_has_margins<BYTES>(array, last)))
        return kl_gather(chunks, array, share, address, pace, apart);

    /* The first chunk's misalignment, and above it what each further chunk adds. */
    chunks.pending = (unsigned)address % UNIT | (unsigned)pace % UNIT << 8;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++, address += pace) {
        const char *aligned = kl_global(address & -UNIT);
        const bool is_real = u <= last_chunk;
        if (is_real)
            kl_read_aligned<BYTES>(chunks.at[u].words, aligned);
        if (is_real & (address % UNIT != 0))
            kl_read_aligned<UNIT>(chunks.at[u].words + BYTES / 4, aligned + BYTES);
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &chunks, const kl_walk &, const kl_array &,
                              const kl_share &)
{
    if (!chunks.pending)
        return;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        kl_window_slide<1>(chunks.at[u], chunks.pending + u * (chunks.pending >> 8));
}
