/*
 * A reduction over everything. The blocks, which lie along y, take tiles in turn; or, where the
 * order cannot change the answer, claim them as they go, so that none is left behind at the end.
 */

template <typename Reducer>
KL_DEVICE void kl_reduce_all(kl_work work, const kl_tally &tally)
{
    const kl_walk &walk = work.walk;
    const kl_queue queue = {blockIdx.y, gridDim.y};
    /* A floating sum is never asked to claim, and compiles sooner for knowing it. */
    const bool claims_tiles = !KL_SUMS_FLOATS && tally.claims_tiles;
    Reducer reducer;
    __shared__ long long claims[2];
#pragma unroll 1
    for (long long tile = blockIdx.y, turn = 0; tile < walk.tiles; turn ^= 1) {
        kl_bits claim = 0;
        if (claims_tiles && threadIdx.x == 0)
            claim = queue.draw_number(tally.receipt.scratch);
        const kl_share share = kl_share_of(walk, tile);
        const kl_mask real = kl_real_elements(walk, share);
        kl_inputs inputs;
        kl_compute(work, share, inputs, [&](int bit, const kl_results &results) {
            /* Otherwise the assembler puts off the last load until the first has arrived. */
            if (bit == 0)
                __syncwarp();
            reducer.take(bit, kl_has_bit(real, bit), results);
        });
        reducer.settle(tally, kl_step_end<kl_share>{share, real, walk.count});
        reducer.flush();
        if (claims_tiles && threadIdx.x == 0)
            claims[turn] = claim;
        if (KL_IS_TILED || claims_tiles)
            __syncthreads();
        tile = gridDim.y + (claims_tiles ? queue.turn_of(claims[turn]) : tile);
    }

    kl_totals<Reducer, 1> totals = {reducer.total()};
    const kl_team everyone = {0, 31 - __clz(KL_THREADS), 0, (int)threadIdx.x};
    if (!kl_combine(totals, everyone, tally) || threadIdx.x != 0)
        return;
    long long addresses[Reducer::OUTPUTS];
#pragma unroll
    for (int n = 0; n < Reducer::OUTPUTS; n++)
        addresses[n] = kl_output(work, n).origin;
    Reducer::write(totals.of[0], work, tally, addresses);
    if (claims_tiles)
        kl_reset_turns(tally.receipt.scratch);
    if (tally.receipt.scratch)
        kl_send_ticket(tally.receipt);
}

KL_KERNEL kernlet_reduce(KL_WORK, KL_ARGUMENT(kl_tally) tally)
{
    kl_reduce_all<KL_REDUCER>({walk, arrays, uniforms}, tally);
}
