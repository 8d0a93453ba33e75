/*
 * Merges totals in a fixed order: over the threads of a team, and then over blocks. A reducer is
 * what a thread keeps while it reduces, and has these methods:
 *
 *     take(bit, is_real, results)            an element of a step, in rising order
 *     settle(tally, step)                    the end of a step
 *     flush()                                after every few dozen elements
 *     total()                                all that it has seen, as plain data
 *     merge(total, other)                    static: adds one total to another
 *     write(total, work, tally, addresses)   static: the answer, for each of its OUTPUTS
 *
 * KL_REDUCER names the kernel's. The evaluator's acts as whichever one the launch chose.
 */

template <typename Share>
struct kl_step_end {
    const Share &share;
    kl_mask real; /* The bits that this reducer took, and that are elements. */
    long long count;
};

template <typename Reducer, int LINES>
struct kl_totals {
    decltype(Reducer().total()) of[LINES];

    KL_METHOD void merge(const kl_totals &other)
    {
#pragma unroll
        for (int line = 0; line < LINES; line++)
            Reducer::merge(of[line], other.of[line]);
    }
};

KL_DEVICE kl_bits kl_swap_between_warps(int apart, kl_bits word)
{
    __shared__ kl_bits cells[KL_MAX_THREADS];
    __syncthreads();
    cells[threadIdx.x] = word;
    __syncthreads();
    return cells[threadIdx.x ^ apart];
}

/* Gives what the thread has whose number differs in the bit `apart`. */
template <typename Data>
KL_DEVICE Data kl_swap_with(int apart, Data data)
{
    kl_bits words[(sizeof data + 7) / 8] = {};
    memcpy(words, &data, sizeof data);
    if (apart < 32) {
#pragma unroll
        for (kl_bits &word : words)
            word = __shfl_xor_sync(~0u, word, apart);
    } else {
#pragma unroll
        for (kl_bits &word : words)
            word = kl_swap_between_warps(apart, word);
    }
    memcpy(&data, words, sizeof data);
    return data;
}

/* Returns whether this is the one block whose teams end with the totals of their lines. */
template <typename Reducer, int LINES>
KL_DEVICE bool kl_combine(kl_totals<Reducer, LINES> &totals, const kl_team &team,
                          const kl_tally &tally)
{
    const int member_bits = team.end_bit - team.first_bit;
    const unsigned teams = KL_THREADS >> member_bits;
#pragma unroll 1
    for (bool is_final = gridDim.y == 1;; is_final = true) {
#pragma unroll 1
        for (int apart = 1 << team.first_bit; apart < 1 << team.end_bit; apart *= 2)
            totals.merge(kl_swap_with(apart, totals));
        if (is_final)
            return true;

        auto *partials = (kl_totals<Reducer, LINES> *)tally.pinboard->partials +
                         (blockIdx.x * gridDim.y * teams + team.number);
        if (team.member == 0)
            partials[blockIdx.y * teams] = totals;
        if (!kl_is_last_block(&tally.pinboard->counters[blockIdx.x], gridDim.y))
            return false;
#pragma unroll
        for (auto &total : totals.of)
            total = Reducer().total();
#pragma unroll 1
        for (unsigned block = team.member; block < gridDim.y; block += 1 << member_bits)
            totals.merge(partials[block * teams]);
    }
}
