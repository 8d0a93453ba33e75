/* The evaluator's inputs along an axis. */

KL_APART void kl_bring_inputs_home(kl_work work, kl_share share)
{
#pragma unroll 1
    for (int n = 0; n < work.uniforms.input_count; n++)
        kl_bring_home<KL_UNROLL>(work, share, n, 0);
}

KL_DEVICE kl_feed kl_feed_of(const kl_work &work, const kl_share &share)
{
    kl_apart(kl_bring_inputs_home)(work, share);
    return {};
}
