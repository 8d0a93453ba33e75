/*
 * The walk of the rows and tiled variants, over any strides. Each chunk takes the best access that
 * it can: a vector if it lies within a row, else element by element.
 */

/* Drops the first element and appends one. This lets a loop over elements stay rolled. */
template <int SIZE>
KL_DEVICE void kl_rotate(kl_chunk<SIZE> &chunk, kl_bits bits)
{
    unsigned *words = chunk.words;
    words[chunk.WORDS] = (unsigned)bits;
    if (SIZE == 8)
        words[chunk.WORDS + 1] = (unsigned)(bits >> 32);
#pragma unroll
    for (int i = 0; i < chunk.WORDS; i++)
        words[i] =
            SIZE < 4 ? __funnelshift_r(words[i], words[i + 1], SIZE * 8) : words[i + SIZE / 4];
}

/* Calls visit(j, address) for each element of a whole chunk that is not irregular. */
template <typename Visit>
KL_DEVICE void kl_each_element(const kl_array &array, const kl_place &place, Visit visit)
{
    const unsigned jumps_before = array.wraps << min(place.room, KL_WIDTH);
    const long long leap = array.step + place.jump;
    long long address = place.address;
#pragma unroll
    for (int j = 0; j < KL_WIDTH; j++) {
        visit(j, address);
        address += jumps_before >> (j + 1) & 1 ? leap : array.step;
    }
}

/* Reads any chunk at all, element by element. */
template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_chunk_gather(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                               long long position)
{
    if (kl_is_whole(walk, position)) {
        const kl_place place = kl_locate(walk, array, position);
        if (!place.is_irregular) {
            kl_each_element(array, place, [&](int j, long long address) {
                kl_put<SIZE>(chunk.words, j, kl_element_at<SIZE, KIND>(address));
            });
            return;
        }
    }
    if (position >= walk.count)
        return;
#pragma unroll 1
    for (int j = 0; j < KL_WIDTH; j++) {
        kl_bits bits = 0;
        if (kl_is_element(walk, position + j))
            bits = kl_element_at<SIZE, KIND>(kl_locate(walk, array, position + j).address);
        kl_rotate(chunk, bits);
    }
}

/* Starts a wide load if the chunk allows one. Nothing here waits for memory. */
template <int SIZE>
KL_DEVICE void kl_chunk_start(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                              long long position)
{
    enum { BYTES = SIZE * KL_WIDTH };
    const unsigned access = array.access;
    chunk.pending = KL_ACCESS_GATHERED;
    if (access >= KL_ACCESS_GATHERED || !kl_is_whole(walk, position))
        return;
    const kl_place place = kl_locate(walk, array, position);
    if (place.room < KL_WIDTH)
        return;
    if (access == KL_ACCESS_REPEATED) {
        kl_put<SIZE>(chunk.words, 0, kl_read_element<SIZE>(kl_global(place.address)));
        chunk.pending = access;
        return;
    }
    const long long address = place.address - (access == KL_ACCESS_REVERSED ? BYTES - SIZE : 0);
    const unsigned shift = kl_misalignment<BYTES>((const char *)address);
    /* The low halves can only err toward gathering a chunk that did not need it. */
    const unsigned margin =
        min((unsigned)address - array.low, array.high - (unsigned)address - BYTES);
    if (shift && margin < chunk.UNIT)
        return;
    kl_window_read(chunk, kl_global(address), shift);
    chunk.pending = access | shift;
}

template <int SIZE>
KL_DEVICE void kl_chunk_reverse(kl_chunk<SIZE> &chunk)
{
    const kl_chunk<SIZE> old = chunk;
#pragma unroll
    for (int i = 0; i < chunk.WORDS; i++) {
        const unsigned word = old.words[(chunk.WORDS - 1 - i) ^ (SIZE == 8)];
        chunk.words[i] = SIZE < 4 ? __byte_perm(word, 0, SIZE == 1 ? 0x0123 : 0x1032) : word;
    }
}

template <int SIZE>
KL_DEVICE void kl_chunk_repeat(kl_chunk<SIZE> &chunk)
{
    if (SIZE < 4)
        chunk.words[0] *= SIZE == 1 ? 0x01010101 : 0x00010001;
#pragma unroll
    for (int i = 1; i < chunk.WORDS; i++)
        chunk.words[i] = chunk.words[SIZE == 8 ? i % 2 : 0];
}

template <int SIZE>
KL_DEVICE void kl_chunk_finish(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                               long long position)
{
    const unsigned pending = chunk.pending;
    if (!pending)
        return;
    if (pending == KL_ACCESS_GATHERED) {
        kl_chunk_gather<SIZE, KL_ARRAY>(chunk, walk, array, position);
    } else if (pending == KL_ACCESS_REPEATED) {
        kl_chunk_repeat(chunk);
    } else {
        kl_window_slide<SIZE>(chunk, pending % 16);
        if (pending & KL_ACCESS_REVERSED)
            kl_chunk_reverse(chunk);
    }
}

template <int SIZE>
KL_DEVICE void kl_chunk_write(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                              long long position)
{
    enum { BYTES = SIZE * KL_WIDTH };
    if (kl_is_whole(walk, position)) {
        const kl_place place = kl_locate(walk, array, position);
        if (array.access == KL_ACCESS_FORWARD && place.room >= KL_WIDTH &&
            !kl_misalignment<BYTES>((const char *)place.address)) {
            kl_write_aligned<BYTES>(kl_global(place.address), chunk.words);
            return;
        }
        if (!place.is_irregular) {
            kl_each_element(array, place, [&](int j, long long address) {
                kl_write_element<SIZE>(kl_global(address), kl_get<SIZE>(chunk.words, j));
            });
            return;
        }
    }
    if (position >= walk.count)
        return;
#pragma unroll 1
    for (int j = 0; j < KL_WIDTH; j++) {
        if (kl_is_element(walk, position + j))
            kl_write_element<SIZE>(kl_global(kl_locate(walk, array, position + j).address),
                                   kl_get<SIZE>(chunk.words, 0));
        kl_rotate(chunk, 0);
    }
}

/* Most tiles of most arrays need no check for each chunk. */
KL_DEVICE bool kl_is_plain(const kl_array &array, const kl_share &share)
{
    return share.is_inland && !array.jumping && array.access == KL_ACCESS_FORWARD;
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    if constexpr (KIND == KL_INDEX) {
        return;
    } else if (kl_is_plain(array, share)) {
        const unsigned shift = kl_shift_of<SIZE>(walk, array);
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

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                              const kl_array &array, const kl_share &share)
{
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        if constexpr (KIND == KL_INDEX) {
            kl_chunk_gather<SIZE, KL_INDEX>(chunks.at[u], walk, array, share.positions[u]);
        } else {
#if KL_IS_TILED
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
    const bool is_plain = kl_is_plain(array, share) && !kl_shift_of<SIZE>(walk, array);
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        if (is_plain)
            kl_write_aligned<SIZE * KL_WIDTH>(kl_global(array.origin + share.positions[u] * SIZE),
                                              chunks.at[u].words);
        else
            kl_chunk_write(chunks.at[u], walk, array, share.positions[u]);
    }
}
