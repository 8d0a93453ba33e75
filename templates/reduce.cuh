/* A reduction over everything. The blocks, which lie along y, take tiles in turn. */

template <typename Reducer>
KL_PART void kl_reduce_all(kl_work work, const kl_tally &tally)
{
    const kl_walk &walk = work.walk;
    Reducer reducers[1];
    Reducer &reducer = reducers[0];
#pragma unroll 1
    for (long long tile = blockIdx.y; tile < walk.tiles; tile += gridDim.y) {
        const kl_share share = kl_share_of(walk, tile);
        const kl_mask real = kl_real_elements(walk, share);
        kl_inputs inputs;
        kl_compute(work, share, inputs, [&](int bit, const kl_results &results) {
            reducer.take(bit, real >> bit & 1, results);
        });
        reducer.settle(tally, kl_step_end<kl_share>{share, real, walk.count, true});
        if (KL_IS_TILED)
            __syncthreads();
    }
    const kl_team everyone = {0, 31 - __clz(KL_THREADS), 0, (int)threadIdx.x};
    kl_combine(reducers, everyone, tally, [&] {
        reducer.write(work, tally, [](const kl_array &output) { return output.origin; });
    });
}

#define KL_REDUCE_ALL(number, ...)                                                                 \
    if (tally.reducer == number)                                                                   \
        return kl_reduce_all<__VA_ARGS__>({walk, arrays, uniforms}, tally);

KL_KERNEL kernlet_reduce(KL_WORK, KL_ARGUMENT(kl_tally) tally) { KL_REDUCERS(KL_REDUCE_ALL) }
