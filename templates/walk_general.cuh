/* The walk of the general variant: a chunk is one element, which may lie at any byte address. */

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    kl_place places[KL_UNROLL];
    kl_locate_chunks(walk, array, share, places);
    const bool is_aligned = SIZE == 1 || KIND == KL_INDEX || array.access != KL_ACCESS_UNALIGNED;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        if (is_aligned && kl_has_chunk(share, u))
            kl_put<SIZE>(chunks.at[u].words, 0, kl_element_at<SIZE, KIND>(places[u].address));
    if (is_aligned)
        return;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const char *address = kl_global(places[u].address);
        kl_bits bits = 0;
#pragma unroll
        for (int byte = 0; byte < SIZE; byte++)
            bits |= (kl_has_chunk(share, u) ? kl_read_element<1>(address + byte) : 0) << byte * 8;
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
    kl_place places[KL_UNROLL];
    kl_locate_chunks(walk, array, share, places);
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        if (kl_has_chunk(share, u))
            kl_store(places[u].address, SIZE, kl_get<SIZE>(chunks.at[u].words, 0));
}
