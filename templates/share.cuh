/*
 * One thread's share of one array. Reading takes three steps, each done for all the inputs before
 * the next, so that all of a thread's loads are in flight together.
 */

template <int SIZE, bool IS_INDEX = false>
struct kl_chunks {
    kl_chunk<SIZE> at[KL_UNROLL];
    int staged;
};

#if KL_VARIANT == KL_GENERAL

/* A chunk is one element, which may lie at any byte address. */
template <int SIZE, bool IS_INDEX>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, IS_INDEX> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const long long position = min(share.positions[u], walk.count - 1);
        const long long address = kl_locate(walk, array, position).address;
        kl_bits bits = 0;
        if (SIZE == 1 || IS_INDEX || array.access != KL_ACCESS_UNALIGNED) {
            bits = kl_element_at<SIZE, IS_INDEX>(address);
        } else {
#pragma unroll
            for (int byte = 0; byte < SIZE; byte++)
                bits |= kl_read_element<1>(kl_global(address + byte)) << byte * 8;
        }
        kl_put<SIZE>(chunks.at[u].words, 0, bits);
    }
}

template <int SIZE, bool IS_INDEX>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, IS_INDEX> &, const kl_walk &, const kl_array &,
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

#else

/* Most tiles of most arrays need no check for each chunk. */
KL_DEVICE bool kl_is_plain(const kl_array &array, const kl_share &share)
{
    return share.is_inland &&
           (KL_VARIANT == KL_FLAT || (!array.jumping && array.access == KL_ACCESS_FORWARD));
}

template <int SIZE, bool IS_INDEX>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, IS_INDEX> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    if constexpr (IS_INDEX) {
        return;
    } else if (kl_is_plain(array, share)) {
        const unsigned shift =
            kl_misalignment<SIZE * KL_WIDTH>((const char *)array.origin - walk.head * SIZE);
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++) {
            kl_window_read(chunks.at[u], kl_global(array.origin + share.positions[u] * SIZE),
                           shift);
            chunks.at[u].pending = shift;
        }
    } else {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            kl_chunk_start(chunks.at[u], walk, array, share.positions[u]);
    }
}

template <int SIZE, bool IS_INDEX>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, IS_INDEX> &chunks, const kl_walk &walk,
                              const kl_array &array, const kl_share &share)
{
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        if constexpr (IS_INDEX) {
            kl_chunk_gather<SIZE, true>(chunks.at[u], walk, array, share.positions[u]);
        } else {
#if KL_VARIANT == KL_TILED
            if (array.access == KL_ACCESS_STAGED)
                kl_unstage(chunks.at[u], walk, array, share.lines[u], share.columns[u],
                           chunks.staged);
#endif
            kl_chunk_finish(chunks.at[u], walk, array, share.positions[u]);
        }
    }
}

template <int SIZE>
KL_DEVICE void kl_write(kl_chunks<SIZE> &chunks, const kl_walk &walk, const kl_array &array,
                        const kl_share &share)
{
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        kl_chunk_write(chunks.at[u], walk, array, share.positions[u]);
}

#endif
