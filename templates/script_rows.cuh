/* Where the evaluator finds its elements in the rows walk. */

typedef long long kl_cursor;

KL_DEVICE kl_cursor kl_cursor_of(const kl_share &share) { return share.position; }

KL_DEVICE unsigned kl_locate_chunk(const kl_walk &walk, const kl_array &array, kl_cursor position,
                                   int u, kl_addresses &addresses)
{
    const long long first = position + u * KL_PASS;
    const kl_place place = kl_locate(walk, array, first);
#pragma unroll
    for (int j = 0; j < KL_WIDTH; j++)
        addresses[j] = place.address + j * array.step;
    if (first >= 0 && first + KL_WIDTH <= walk.count && place.room >= KL_WIDTH)
        return kl_first_bits(KL_WIDTH);

    /* The addresses queue up, since an index would leave the registers. */
    unsigned real = 0;
#pragma unroll 1
    for (int j = 0; j < KL_WIDTH; j++) {
#pragma unroll
        for (int k = 1; k < KL_WIDTH; k++)
            addresses[k - 1] = addresses[k];
        addresses[KL_WIDTH - 1] = kl_locate(walk, array, first + j).address;
        real |= ((kl_bits)(first + j) < (kl_bits)walk.count) << j;
    }
    return real;
}

KL_DEVICE kl_feed kl_feed_of(const kl_work &work, const kl_share &share)
{
    const kl_script &script = work.uniforms;
    return {share.position, share.whole == KL_ALL_CHUNKS ? script.dense_arrays : 0u,
            script.entry == KL_ENTRY_MAP};
}
