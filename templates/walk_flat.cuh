/*
 * The walk of the flat variant, in which every array is one dense run and the outputs' chunks are
 * aligned. The few elements before and after the whole chunks have a tile each, in which a thread
 * takes one. That keeps this, the most used variant, the quickest to compile.
 */

typedef struct kl_share {
    long long position; /* Of the first chunk; the others follow at intervals of KL_PASS. */
    int left;           /* Chunk u is real if this exceeds u * KL_PASS. */
    bool has_single;    /* In place of chunks. */
} kl_share;

KL_DEVICE kl_share kl_share_of(const kl_walk &walk, long long tile)
{
    const long long start = tile * KL_TILE - walk.head;
    const int thread = threadIdx.x;
    if ((kl_bits)start < (kl_bits)walk.body_end) {
        const int length = min(walk.body_end - start, (long long)KL_TILE);
        return {start + thread * KL_WIDTH, length - thread * KL_WIDTH, false};
    }
    const long long position = (start < 0 ? 0 : walk.body_end) + thread;
    return {position, 0, position < (start < 0 ? start + KL_TILE : walk.count)};
}

KL_DEVICE kl_mask kl_real_elements(const kl_walk &, const kl_share &share)
{
    const int real = (share.left + KL_PASS - 1u) / KL_PASS * KL_WIDTH;
    return share.left > 0 ? kl_first_bits(real) : share.has_single;
}

KL_DEVICE long long kl_position_of(const kl_share &share, unsigned bit)
{
    return share.position + (bit / KL_WIDTH * KL_PASS + bit % KL_WIDTH);
}

/* The misalignment that all the chunks of an array share. */
template <int SIZE>
KL_DEVICE unsigned kl_shift_of(const kl_walk &walk, const kl_array &array)
{
    return kl_misalignment<SIZE * KL_WIDTH>((const char *)array.origin - walk.head * SIZE);
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    if constexpr (KIND == KL_INDEX) {
#pragma unroll
        for (int bit = 0; bit < KL_UNROLL * KL_WIDTH; bit++)
            kl_put<SIZE>(chunks.at[bit / KL_WIDTH].words, bit % KL_WIDTH,
                         array.origin + kl_position_of(share, bit) * array.step);
    } else {
        enum { BYTES = SIZE * KL_WIDTH, UNIT = kl_window<BYTES>::UNIT };
        const char *address = kl_global(array.origin + share.position * SIZE);
        if (share.has_single)
            kl_put<SIZE>(chunks.at[0].words, 0,
                         KIND == KL_LEADER ? kl_read_element<SIZE>(address)
                                           : kl_read_bytes<SIZE>(address));
        /* This is kl_window_read(), with one condition on each load so that none needs a branch. */
        const unsigned shift = KIND == KL_ARRAY ? kl_shift_of<SIZE>(walk, array) : 0;
        const int left_misaligned = shift ? share.left : 0;
        address -= shift;
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++, address += KL_PASS * SIZE) {
            if (share.left > u * KL_PASS)
                kl_read_aligned<BYTES>(chunks.at[u].words, address);
            if (left_misaligned > u * KL_PASS)
                kl_read_aligned<UNIT>(chunks.at[u].words + BYTES / 4, address + BYTES);
        }
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                              const kl_array &array, const kl_share &share)
{
    const unsigned shift = kl_shift_of<SIZE>(walk, array);
    if (KIND != KL_ARRAY || !shift || share.has_single)
        return;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        kl_window_slide<1>(chunks.at[u], shift);
}

template <int SIZE>
KL_DEVICE void kl_write(kl_chunks<SIZE> &chunks, const kl_walk &, const kl_array &array,
                        const kl_share &share)
{
    char *address = kl_global(array.origin + share.position * SIZE);
    if (share.has_single)
        kl_write_element<SIZE>(address, kl_get<SIZE>(chunks.at[0].words, 0));
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        if (share.left > u * KL_PASS)
            kl_write_aligned<SIZE * KL_WIDTH>(address + u * KL_PASS * SIZE, chunks.at[u].words);
}
