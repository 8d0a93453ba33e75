/* The walk of the general variant: a chunk is one element, which may lie at any byte address. */

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    long long addresses[KL_UNROLL];
    kl_locate_chunks(walk, array, share, addresses);
    const bool is_aligned = SIZE == 1 || KIND == KL_INDEX || array.access != KL_ACCESS_UNALIGNED;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        if (is_aligned && (share.own >> u & 1))
            kl_put<SIZE>(chunks.at[u].words, 0, kl_element_at<SIZE, KIND>(addresses[u]));
    if (is_aligned)
        return;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const char *address = kl_global(addresses[u]);
        kl_bits bits = 0;
#pragma unroll
        for (int byte = 0; byte < SIZE; byte++)
            bits |= (share.own >> u & 1 ? kl_read_element<1>(address + byte) : 0) << byte * 8;
        kl_put<SIZE>(chunks.at[u].words, 0, bits);
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &, const kl_walk &, const kl_array &,
                              const kl_share &)
{
}

template <int SIZE>
KL_DEVICE void kl_write(kl_chunks<SIZE> &chunks, const kl_walk &walk, const kl_array &array,
                        const kl_share &share)
{
    long long addresses[KL_UNROLL];
    kl_locate_chunks(walk, array, share, addresses);
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        if (share.own >> u & 1)
            kl_store(addresses[u], SIZE, kl_get<SIZE>(chunks.at[u].words, 0));
}
