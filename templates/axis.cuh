/* A reduction along an axis. A thread has a reducer for each line of its bundle. */

template <typename Reducer>
KL_DEVICE void kl_write_bundle(const kl_work &work, const kl_tally &tally, const kl_bundle &bundle,
                               kl_totals<Reducer, KL_LINES> &totals)
{
    long long addresses[Reducer::OUTPUTS];
#pragma unroll
    for (int n = 0; n < Reducer::OUTPUTS; n++)
        addresses[n] = kl_locate(work.walk, kl_output(work, n), bundle.line).address;
        /* Where the code is long, the totals queue up for one copy of it. */
#pragma unroll(sizeof totals <= 32 ? KL_LINES : 1)
    for (int line = 0; line < KL_LINES; line++) {
        if (line < bundle.lines)
            Reducer::write(totals.of[0], work, tally, addresses);
#pragma unroll
        for (int i = 1; i < KL_LINES; i++)
            totals.of[i - 1] = totals.of[i];
#pragma unroll
        for (int n = 0; n < Reducer::OUTPUTS; n++)
            addresses[n] += (kl_bits)kl_output(work, n).step << work.walk.axis.spread_bits;
    }
}

template <typename Reducer>
KL_DEVICE void kl_reduce_lines(kl_work work, const kl_tally &tally)
{
    const kl_axis &axis = work.walk.axis;
    const kl_team team = kl_team_of(axis);
#pragma unroll 1
    for (unsigned group = blockIdx.x; group < (unsigned)work.walk.tiles; group += gridDim.x) {
        const kl_bundle bundle = kl_bundle_of(axis, team, group);
        Reducer reducers[KL_LINES];
        kl_inputs inputs;
        const auto visit = [&](const kl_share &share) {
            const kl_mask real =
                kl_first_bits(share.length) & kl_first_bits(KL_STEP_BITS / KL_LINES);
            /* A line that is not real is never written, so its elements need no test. */
            kl_compute(work, share, inputs, [&](int bit, const kl_results &results) {
                const int in_line = bit / KL_LINES;
                reducers[bit % KL_LINES].take(in_line, kl_has_bit(real, in_line), results);
            });
#pragma unroll
            for (Reducer &reducer : reducers)
                reducer.settle(tally, kl_step_end<kl_share>{share, real, axis.length});
        };
        kl_each_step(work, team, bundle, inputs, visit, [&] {
#pragma unroll
            for (Reducer &reducer : reducers)
                reducer.flush();
        });

        kl_totals<Reducer, KL_LINES> totals;
#pragma unroll
        for (int line = 0; line < KL_LINES; line++)
            totals.of[line] = reducers[line].total();
        const bool is_alone = team.first_bit == team.end_bit && gridDim.y == 1;
        if (!is_alone && !kl_combine(totals, team, tally))
            return;
        if (team.member == 0)
            kl_write_bundle(work, tally, bundle, totals);
    }
    const kl_receipt &receipt = tally.receipt;
    if (receipt.scratch && kl_is_last_block(&receipt.scratch->finished, gridDim.x) &&
        threadIdx.x == 0)
        kl_send_ticket(receipt);
}

KL_KERNEL kernlet_axis(KL_WORK, KL_ARGUMENT(kl_tally) tally)
{
    kl_reduce_lines<KL_REDUCER>({walk, arrays, uniforms}, tally);
}
