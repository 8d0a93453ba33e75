/*
 * The walk of the pairs variant, for a table that is never stored: each input is constant either
 * along the axis or from line to line. Arithmetic sets the speed, so a step does little else. A
 * thread holds the first kind in registers, and its block stages the second in shared memory, where
 * the chunks are dense and aligned whatever the input's layout.
 */

typedef struct kl_share {
    long long index;    /* On the axis, of the first element. The others are adjacent. */
    int length;         /* So many of them lie within the axis. */
    const char *record; /* Has a slot for these elements of each input. */
} kl_share;

#define KL_ADD_SLOT(n, type, kind) +(n < input ? (sizeof(type) * KL_STEP_BITS + 15) / 16 * 16 : 0)
KL_DEVICE constexpr unsigned kl_slot_of(int input) { return 0 KL_INPUTS(KL_ADD_SLOT); }
enum { KL_RECORD_BYTES = kl_slot_of(KL_INPUT_COUNT) };

KL_DEVICE bool kl_is_staged(const kl_walk &walk, int input)
{
    return walk.axis.staged >> input & 1;
}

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
    chunks.pending = n;
}

#define KL_HOLD(n, type, kind) kl_hold(inputs.in##n, work, n, line);
#define KL_FETCH(n, type, kind)                                                                    \
    const kl_bits bits##n = kl_is_staged(work.walk, n)                                             \
                                ? kl_element_of<sizeof(type), kind>(work, n, line, start + i)      \
                                : 0;
#define KL_RECORD(n, type, kind)                                                                   \
    kl_write_element<sizeof(type)>(record + kl_slot_of(n) + i % KL_STEP_BITS * sizeof(type),       \
                                   bits##n);

/* As in walk_lines.cuh, but the blocks that share blockIdx.x take whole stretches in turn. */
template <typename Inputs, typename Visit, typename Flush>
KL_DEVICE void kl_each_step(const kl_work &work, const kl_team &team, const kl_bundle &bundle,
                            Inputs &inputs, Visit visit, Flush flush)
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
            char *record = kl_shared + i / KL_STEP_BITS * KL_RECORD_BYTES;
            KL_INPUTS(KL_FETCH)
            KL_INPUTS(KL_RECORD)
        }
        __syncthreads();

        /* Whole steps have a loop of their own, with no mask and no branch but its own. */
        const int whole_steps = count / KL_STEP_BITS;
        const char *record = kl_shared + team.member * KL_RECORD_BYTES;
        int step = team.member;
        const auto visit_step = [&](int length) {
            visit(kl_share{start + step * KL_STEP_BITS, length, record});
            step += members, record += members * KL_RECORD_BYTES;
        };
#pragma unroll 1
        while (step < whole_steps) {
            const int end = min(step + KL_FLUSH_STEPS * members, whole_steps);
#pragma unroll 1
            do
                visit_step(KL_STEP_BITS);
            while (step < end);
            flush();
        }
        if (step * KL_STEP_BITS < count)
            visit_step(count % KL_STEP_BITS);
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk, const kl_array &,
                             const kl_share &share)
{
    enum { BYTES = SIZE * KL_WIDTH };
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        if (kl_is_staged(walk, chunks.pending))
            kl_read_aligned<BYTES>(chunks.at[u].words,
                                   share.record + kl_slot_of(chunks.pending) + u * BYTES);
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &, const kl_walk &, const kl_array &,
                              const kl_share &)
{
}
