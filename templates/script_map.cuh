/* The evaluator's map. It differs from map.cuh in learning its outputs at run time. */

template <int SIZE>
KL_DEVICE void kl_write_value(const kl_work &work, const kl_share &share, int n)
{
    kl_chunks<SIZE> chunks;
    kl_each_result(kl_value(work.uniforms, n), 0, [&](int bit, const kl_results &results) {
        kl_put<SIZE>(chunks.at[bit / KL_WIDTH].words, bit % KL_WIDTH, results.out0.bits);
    });
    kl_write(chunks, work.walk, kl_output(work, n), share);
}

/* The blocks take tiles in turn, so that each installs the script only once. */
KL_KERNEL kernlet_map(KL_WORK)
{
    const kl_work work = {walk, arrays, uniforms};
#pragma unroll 1
    for (long long tile = blockIdx.x; tile < walk.tiles; tile += gridDim.x) {
        const kl_share share = kl_share_of(walk, tile);
        kl_run_script(work, share);
#pragma unroll 1
        for (int n = 0; n < uniforms.value_count; n++) {
            const int size = kl_output(work, n).size;
            if (size == 4)
                kl_write_value<4>(work, share, n);
            else if (size == 8)
                kl_write_value<8>(work, share, n);
            else if (size == 2)
                kl_write_value<2>(work, share, n);
            else
                kl_write_value<1>(work, share, n);
        }
    }
}
