/* A reduction along an axis. A thread has a reducer for each line of its bundle. */

/* Whether this step, of so many elements for each reducer, is the last of about 32. */
KL_DEVICE bool kl_is_due(unsigned step, unsigned elements)
{
    return elements >= 32 || (step + 1) % (32 / elements) == 0;
}

template <bool IS_ACROSS, typename Reducer>
KL_PART void kl_reduce_lines(kl_work work, const kl_tally &tally)
{
    enum { LINES = IS_ACROSS ? KL_WIDTH : 1, BITS = KL_UNROLL * KL_WIDTH };
    const kl_axis &axis = work.walk.axis;
    const kl_team team = kl_team_of(axis, IS_ACROSS);
    const kl_mask first_line = kl_first_bits(BITS) / kl_first_bits(LINES);
    kl_share share = kl_first_share(axis, team, IS_ACROSS);
    Reducer reducers[LINES];
    kl_inputs inputs;

#pragma unroll 1
    for (unsigned step = 0; kl_arrive(axis, share); kl_step(share), step++) {
        kl_compute(work, share, inputs, [&](int bit, const kl_results &results) {
            /* A line that is not real is never written, so its elements need no test. */
            reducers[bit % LINES].take(bit, share.real >> (bit - bit % LINES) & 1, results);
        });
#pragma unroll
        for (int line = 0; line < LINES; line++)
            reducers[line].settle(
                tally, kl_step_end<kl_share>{share, share.real & first_line << line, axis.length,
                                             kl_is_due(step, BITS / LINES)});
    }

    kl_combine(reducers, team, tally, [&] {
#pragma unroll
        for (int line = 0; line < LINES; line++) {
            if (share.lines >> line & 1)
                reducers[line].write(work, tally, [&](const kl_array &output) {
                    return kl_locate(work.walk, output, share.line + line * share.spread).address;
                });
        }
    });
}

#define KL_REDUCE_LINES(number, ...)                                                               \
    if (tally.reducer == number)                                                                   \
        return kl_reduce_lines<IS_ACROSS, __VA_ARGS__>({walk, arrays, uniforms}, tally);

#define KL_AXIS_KERNEL(name, is_across)                                                            \
    KL_KERNEL name(KL_WORK, KL_ARGUMENT(kl_tally) tally)                                           \
    {                                                                                              \
        enum { IS_ACROSS = is_across };                                                            \
        KL_REDUCERS(KL_REDUCE_LINES)                                                               \
    }
