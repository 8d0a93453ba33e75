/* The walk of the general variant: a chunk is one element, which may lie at any byte address. */

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const long long position = min(share.positions[u], walk.count - 1);
        const long long address = kl_locate(walk, array, position).address;
        kl_bits bits = 0;
        if (SIZE == 1 || KIND == KL_INDEX || array.access != KL_ACCESS_UNALIGNED) {
            bits = kl_element_at<SIZE, KIND>(address);
        } else {
#pragma unroll
            for (int byte = 0; byte < SIZE; byte++)
                bits |= kl_read_element<1>(kl_global(address + byte)) << byte * 8;
        }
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
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        if (share.positions[u] >= walk.count)
            return;
        char *address = kl_global(kl_locate(walk, array, share.positions[u]).address);
        const kl_bits bits = kl_get<SIZE>(chunks.at[u].words, 0);
        if (SIZE == 1 || array.access != KL_ACCESS_UNALIGNED) {
            kl_write_element<SIZE>(address, bits);
        } else {
#pragma unroll
            for (int byte = 0; byte < SIZE; byte++)
                kl_write_element<1>(address + byte, bits >> byte * 8);
        }
    }
}
