/* The evaluator's body, which stands where body.cuh does in a compiled kernel. */

struct kl_inputs {
};

template <int SIZE, kl_kind KIND = KL_ARRAY>
KL_DEVICE void kl_bring_home(const kl_work &work, const kl_share &share, int n)
{
    kl_chunks<SIZE, KIND> chunks;
    kl_read_start(chunks, work.walk, work.arrays.at[n], share);
    kl_read_finish(chunks, work.walk, work.arrays.at[n], share);
    char *home = kl_cells(work.uniforms).writable(work.uniforms.homes[n]);
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        kl_save<SIZE * KL_WIDTH>(chunks.at[u].words, home + u * SIZE * KL_WIDTH);
}

/* The walk reads the inputs that the interpreter cannot. */
#if KL_HAS_LINES
static __device__ __noinline__ void kl_bring_inputs_home(kl_work work, kl_share share, unsigned inputs)
{
    share.is_first = true; /* No input stays in registers from step to step. */
#else
static __device__ __noinline__ void kl_bring_inputs_home(kl_work work, long long position, unsigned inputs)
{
    const kl_share share = kl_share_at(work.walk, position, KL_PASS, KL_ALL_CHUNKS);
#endif
#pragma unroll 1
    for (; inputs; inputs &= inputs - 1) {
        const int n = __ffs(inputs) - 1;
        const int size = work.arrays.at[n].size;
        if (size == 4)
            kl_bring_home<4>(work, share, n);
        else if (size == 8)
            kl_bring_home<8>(work, share, n);
        else if (size == 2)
            kl_bring_home<2>(work, share, n);
        else if (size == 1)
            kl_bring_home<1>(work, share, n);
        else
            kl_bring_home<8, KL_INDEX>(work, share, n);
    }
}

KL_DEVICE kl_mask kl_run_script(const kl_work &work, const kl_share &share)
{
    const kl_script &script = work.uniforms;
    const unsigned inputs = (1u << script.input_count) - 1;
#if KL_HAS_LINES
    const kl_feed feed = {};
    kl_apart(kl_bring_inputs_home)(work, share, inputs);
#else
    /* The walk may need the whole warp. */
    const bool is_whole = __all_sync(~0u, share.whole == KL_ALL_CHUNKS);
    const kl_feed feed = {share.position, is_whole ? script.dense_inputs : 0u};
    if (feed.direct != inputs)
        kl_apart(kl_bring_inputs_home)(work, share.position, inputs ^ feed.direct);
#endif
    return kl_interpret(work, feed);
}

template <typename Take>
KL_DEVICE void kl_compute(const kl_work &work, const kl_share &share, kl_inputs &, Take take)
{
    const kl_mask passed = kl_run_script(work, share);
    kl_each_result(kl_value(work.uniforms, work.uniforms.chosen), passed, take);
}
