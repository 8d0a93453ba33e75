/* Broadcast map: each block computes one tile and writes it. */

#define KL_DECLARE_OUTPUT(n, type) kl_chunks<sizeof(type)> out##n;
#define KL_KEEP(n, type) kl_put<sizeof(type)>(out##n.at[u].words, j, kl_bits_of(results.out##n));
#define KL_WRITE(n, type) kl_write(out##n, walk, arrays.at[KL_INPUT_COUNT + n], share);

extern "C" __global__ void __launch_bounds__(KL_THREADS, KL_MIN_BLOCKS)
    kernlet_kernel(const __grid_constant__ kl_walk walk, const __grid_constant__ kl_arrays arrays,
                   const __grid_constant__ kl_uniforms uniforms)
{
    const kl_share share = kl_share_of(walk, blockIdx.x);
    KL_RESULTS(KL_DECLARE_OUTPUT)
    kl_compute(walk, arrays, uniforms, share,
               [&](int u, int j, const kl_results &results) { KL_RESULTS(KL_KEEP) });
    KL_RESULTS(KL_WRITE)
}
