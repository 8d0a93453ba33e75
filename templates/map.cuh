/* Broadcast map: each block computes one tile and writes it. */

#define KL_WRITE(n, type) kl_write(kept##n, walk, kl_output(work, n), share);

KL_KERNEL kernlet_map(KL_WORK)
{
    const kl_work work = {walk, arrays, uniforms};
    const kl_share share = kl_share_of(walk, blockIdx.x);
    kl_inputs inputs;
    KL_VALUES(KL_DECLARE_KEPT)
    kl_compute(work, share, inputs, [&](int bit, const kl_results &results) { KL_VALUES(KL_KEEP) });
    KL_VALUES(KL_WRITE)
}
