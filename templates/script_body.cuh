/*
 * The evaluator's body, which stands where body.cuh does in a compiled kernel. What depends on the
 * walk follows it, in script_rows.cuh or script_lines.cuh.
 */

struct kl_inputs {
};

/* Has the walk read the first COUNT chunks of a share, and saves them from place `first` on. */
template <int COUNT, int SIZE, kl_kind KIND = KL_ARRAY>
KL_DEVICE void kl_bring_home_as(const kl_work &work, const kl_share &share, int n, int first)
{
    kl_chunks<SIZE, KIND> chunks;
    kl_read_start(chunks, work.walk, work.arrays.at[n], share);
    kl_read_finish(chunks, work.walk, work.arrays.at[n], share);
    char *home = kl_cells(work.uniforms).writable(work.uniforms.homes[n]);
#pragma unroll
    for (int u = 0; u < COUNT; u++)
        kl_save<SIZE * KL_WIDTH>(chunks.at[u].words, home + (first + u) * SIZE * KL_WIDTH);
}

template <int COUNT>
KL_DEVICE void kl_bring_home(const kl_work &work, const kl_share &share, int n, int first)
{
    const int size = work.arrays.at[n].size;
    if (size == 4)
        kl_bring_home_as<COUNT, 4>(work, share, n, first);
    else if (size == 8)
        kl_bring_home_as<COUNT, 8>(work, share, n, first);
    else if (size == 2)
        kl_bring_home_as<COUNT, 2>(work, share, n, first);
    else if (size == 1)
        kl_bring_home_as<COUNT, 1>(work, share, n, first);
    else
        kl_bring_home_as<COUNT, 8, KL_INDEX>(work, share, n, first);
}

/* Makes the inputs ready for the interpreter. */
KL_DEVICE kl_feed kl_feed_of(const kl_work &work, const kl_share &share);

template <typename Take>
KL_DEVICE void kl_compute(const kl_work &work, const kl_share &share, kl_inputs &, Take take)
{
    const kl_mask passed = kl_interpret(work, kl_feed_of(work, share));
    kl_each_result(kl_value(work.uniforms, work.uniforms.chosen), passed, take);
}
