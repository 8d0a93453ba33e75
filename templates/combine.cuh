/*
 * Merges reducers in a fixed order: over the threads of a team, and then over blocks. A reducer is
 * what a thread keeps while it reduces, and has these methods:
 *
 *     take(bit, is_real, results)      an element of a step, in rising order
 *     settle(tally, step)              the end of a step
 *     total()                          all that it has seen, as plain data
 *     merge(total)                     another thread's
 *     write(work, tally, address_of)   the answer, at address_of(output)
 *
 * KL_REDUCERS(X) gives X(number, reducer): a compiled kernel has one, and the evaluator all.
 */

template <typename Share>
struct kl_step_end {
    const Share &share;
    kl_mask real; /* The bits that this reducer took, and that are elements. */
    long long count;
    bool is_due; /* A few dozen elements have been taken since this was last true. */
};

template <typename Total>
struct kl_parcel {
    enum { WORDS = (sizeof(Total) + 7) / 8 };
    kl_bits words[WORDS];

    static KL_METHOD kl_parcel of(const Total &total)
    {
        kl_parcel parcel = {};
        memcpy(parcel.words, &total, sizeof total);
        return parcel;
    }
    KL_METHOD Total open() const
    {
        Total total;
        memcpy(&total, words, sizeof total);
        return total;
    }
};

KL_DEVICE kl_bits kl_swap_with(int apart, kl_bits word)
{
    __shared__ kl_bits cells[KL_MAX_THREADS];
    if (apart < 32)
        return __shfl_xor_sync(~0u, word, apart);
    __syncthreads();
    cells[threadIdx.x] = word;
    __syncthreads();
    return cells[threadIdx.x ^ apart];
}

/* Calls write() on the first member of each team, in the one block that ends with the totals. */
template <typename Reducer, int LINES, typename Write>
KL_DEVICE void kl_combine(Reducer (&reducers)[LINES], const kl_team &team, const kl_tally &tally,
                          Write write)
{
    typedef kl_parcel<decltype(reducers[0].total())> parcel;
    const int members = 1 << (team.end_bit - team.first_bit);
    const int per_block = (KL_THREADS >> (team.end_bit - team.first_bit)) * LINES;

#pragma unroll 1
    for (bool is_final = gridDim.y == 1;; is_final = true) {
#pragma unroll 1
        for (int apart = 1 << team.first_bit; apart < 1 << team.end_bit; apart *= 2) {
#pragma unroll
            for (Reducer &reducer : reducers) {
                parcel other = parcel::of(reducer.total());
#pragma unroll
                for (kl_bits &word : other.words)
                    word = kl_swap_with(apart, word);
                reducer.merge(other.open());
            }
        }
        if (is_final)
            break;

        parcel *parcels = (parcel *)tally.pinboard->partials +
                          (blockIdx.x * gridDim.y * per_block + team.number * LINES);
        if (team.member == 0) {
#pragma unroll
            for (int line = 0; line < LINES; line++)
                parcels[blockIdx.y * per_block + line] = parcel::of(reducers[line].total());
        }
        if (!kl_is_last_block(&tally.pinboard->counters[blockIdx.x], gridDim.y))
            return;
#pragma unroll
        for (Reducer &reducer : reducers)
            reducer = Reducer();
#pragma unroll(LINES > 1 ? 2 : 1)
        for (unsigned block = team.member; block < gridDim.y; block += members) {
#pragma unroll
            for (int line = 0; line < LINES; line++)
                reducers[line].merge(parcels[block * per_block + line].open());
        }
    }

    if (team.member == 0)
        write();
    const kl_receipt &receipt = tally.receipt;
    if (receipt.scratch && kl_is_last_block(&receipt.scratch->finished, gridDim.x) &&
        threadIdx.x == 0)
        kl_send_ticket(receipt);
}
