/*
 * The walk of the pairs variant, for a table that is never stored: each input is constant either
 * along the axis or from line to line. Arithmetic sets the speed, so a step does little else. A
 * thread holds the first kind in registers, and its block stages the second in shared memory, where
 * the chunks are dense and aligned whatever the input's layout.
 */

typedef struct kl_share {
    long long index;    /* On the axis, of the first element. The others are adjacent. */
    int length;         /* So many of them lie within the axis. */
    const char *record; /* Has these elements of each staged input, at its `stage`. */
} kl_share;

KL_DEVICE long long kl_position_of(const kl_share &share, unsigned bit)
{
    return share.index + bit;
}

template <int SIZE, kl_kind KIND>
KL_DEVICE kl_bits kl_element_of(const kl_work &work, int n, long long line, long long index)
{
    const kl_array &array = work.arrays.at[n];
    const long long start = kl_locate(work.walk, array, line).address;
    return kl_element_anywhere<SIZE, KIND>(array, start + index * array.jumps[KL_AXIS_STRIDE]);
}

/* Fills the chunks with the line's first element. Those of a staged input are soon overwritten. */
template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_hold(kl_chunks<SIZE, KIND> &chunks, const kl_work &work, int n, long long line)
{
    const kl_bits held = kl_element_of<SIZE, KIND>(work, n, line, 0);
#pragma unroll
    for (int bit = 0; bit < KL_STEP_BITS; bit++)
        kl_put<SIZE>(chunks.at[bit / KL_WIDTH].words, bit % KL_WIDTH, held);
    /* As a whole word, the stage takes each step one instruction to test. */
    asm("mov.u32 %0, %1;" : "=r"(chunks.pending) : "r"((unsigned)work.arrays.at[n].stage));
}

#define KL_HOLD(n, type, kind) kl_hold(inputs.in##n, work, n, line);
#define KL_FETCH(n, type, kind)                                                                    \
    const bool is_staged##n = inputs.in##n.pending != KL_HELD;                                     \
    const kl_bits bits##n =                                                                        \
        is_staged##n ? kl_element_of<sizeof(type), kind>(work, n, line, start + i) : 0;
#define KL_RECORD(n, type, kind)                                                                   \
    if (is_staged##n)                                                                              \
        kl_write_element<sizeof(type)>(                                                            \
            record + inputs.in##n.pending + i % KL_STEP_BITS * sizeof(type), bits##n);

/* Calls visit(share) for each step. The blocks that share blockIdx.x take stretches in turn. */
template <typename Inputs, typename Visit>
KL_DEVICE void kl_each_step(const kl_work &work, const kl_team &team, const kl_bundle &bundle,
                            Inputs &inputs, Visit visit)
{
    const kl_axis &axis = work.walk.axis;
    const int members = 1 << (team.end_bit - team.first_bit);
    /* A thread without a line stands in for the group's first, and so helps to stage. */
    const long long line = bundle.line - (bundle.lines > 0 ? 0 : team.number);
    KL_INPUTS(KL_HOLD)
#pragma unroll 1
    for (long long start = blockIdx.y * axis.stretch; start < axis.length;
         start += gridDim.y * axis.stretch) {
        const int count = min(axis.length - start, (long long)axis.stretch);
        __syncthreads();
#pragma unroll 1
        for (unsigned i = threadIdx.x; i < count; i += KL_THREADS) {
            char *record = kl_shared + i / KL_STEP_BITS * axis.record_bytes;
            KL_INPUTS(KL_FETCH)
            KL_INPUTS(KL_RECORD)
        }
        __syncthreads();

        const char *record = kl_shared + team.member * axis.record_bytes;
#pragma unroll 1
        for (int i = team.member * KL_STEP_BITS; i < count; i += members * KL_STEP_BITS) {
            visit(kl_share{start + i, min(count - i, (int)KL_STEP_BITS), record});
            record += members * axis.record_bytes;
        }
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &, const kl_array &,
                             const kl_share &share)
{
    enum { BYTES = SIZE * KL_WIDTH };
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        if (chunks.pending != KL_HELD)
            kl_read_aligned<BYTES>(chunks.at[u].words, share.record + chunks.pending + u * BYTES);
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &, const kl_walk &, const kl_array &,
                              const kl_share &)
{
}
