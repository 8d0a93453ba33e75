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
KL_DEVICE void kl_hold_or_stage(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                                const kl_array &array, long long line, long long start, int count)
{
    const long long stride = array.jumps[KL_AXIS_STRIDE];
    const long long first = kl_locate(walk, array, line).address + start * stride;
    asm("mov.u32 %0, %1;" : "=r"(chunks.pending) : "r"((unsigned)array.stage));
    const kl_bits held = kl_element_anywhere<SIZE, KIND>(array, first);
#pragma unroll
    for (int bit = 0; bit < KL_STEP_BITS; bit++)
        kl_put<SIZE>(chunks.at[bit / KL_WIDTH].words, bit % KL_WIDTH, held);
#pragma unroll 1
    for (unsigned i = threadIdx.x; stride && i < count; i += KL_THREADS) {
        char *record = kl_shared + i / KL_STEP_BITS * walk.axis.record_bytes;
        kl_write_element<SIZE>(record + array.stage + i % KL_STEP_BITS * SIZE,
                               kl_element_anywhere<SIZE, KIND>(array, first + i * stride));
    }
}

#define KL_HOLD_OR_STAGE(n, type, kind)                                                            \
    kl_hold_or_stage(inputs.in##n, work.walk, work.arrays.at[n], bundle.line, start, count);

/* Calls visit(share) for each step. The blocks that share blockIdx.x take stretches in turn. */
template <typename Inputs, typename Visit>
KL_DEVICE void kl_each_step(const kl_work &work, const kl_team &team, const kl_bundle &bundle,
                            Inputs &inputs, Visit visit)
{
    const kl_axis &axis = work.walk.axis;
    const int members = 1 << (team.end_bit - team.first_bit);
#pragma unroll 1
    for (long long start = blockIdx.y * axis.stretch; start < axis.length;
         start += gridDim.y * axis.stretch) {
        const int count = min(axis.length - start, (long long)axis.stretch);
        __syncthreads();
        KL_INPUTS(KL_HOLD_OR_STAGE)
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
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    const char *address = share.record + chunks.pending;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        if (chunks.pending != KL_HELD)
            kl_read_aligned<SIZE * KL_WIDTH>(chunks.at[u].words, address + u * KL_WIDTH * SIZE);
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &, const kl_walk &, const kl_array &,
                              const kl_share &)
{
    /* Keeps the loads out of the arithmetic, where their conditions would crowd out the mask's. */
    __syncwarp();
}
