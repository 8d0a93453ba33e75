/* The evaluator's inputs in the rows walk. */

/* A share of only the first few chunks from `u` on. The compiler drops the code for the others. */
KL_DEVICE kl_share kl_part_of_share(const kl_walk &walk, long long position, int u, int count)
{
    kl_share part = kl_share_at(walk, position + u * KL_PASS, KL_PASS, KL_ALL_CHUNKS);
    const unsigned chunks = (1 << count) - 1;
    part.own &= chunks, part.whole &= chunks, part.in_rows &= chunks;
    return part;
}

KL_APART void kl_bring_inputs_home(kl_work work, long long position, unsigned inputs)
{
    enum { AT_ONCE = 2 };
#pragma unroll 1
    for (int u = 0; u < KL_UNROLL; u += AT_ONCE) {
        const kl_share part = kl_part_of_share(work.walk, position, u, AT_ONCE);
#pragma unroll 1
        for (unsigned left = inputs; left; left &= left - 1)
            kl_bring_home<AT_ONCE>(work, part, __ffs(left) - 1, u);
    }
}

KL_DEVICE kl_feed kl_feed_of(const kl_work &work, const kl_share &share)
{
    const kl_script &script = work.uniforms;
    /* The walk may need the whole warp. */
    const bool is_whole = __all_sync(~0u, share.whole == KL_ALL_CHUNKS);
    const kl_feed feed = {share.position, is_whole ? script.dense_arrays : 0u};
    if (const unsigned others = ((1u << script.input_count) - 1) & ~feed.direct)
        kl_apart(kl_bring_inputs_home)(work, share.position, others);
    return feed;
}
