/*
 * The walk of the rows and tiled variants, over any strides. Each chunk takes the best access that
 * it can: a vector if it lies within a row; else its elements at once, if their places follow one
 * rule; else one element after another.
 */

/* Calls visit(bit, address) for each real element of the chosen chunks. It is slow, and small. */
template <typename Visit>
KL_DEVICE void kl_one_by_one(unsigned chosen, const kl_walk &walk, const kl_array &array,
                             const kl_share &share, Visit visit)
{
#pragma unroll 1
    for (int j = 0; chosen; chosen &= chosen - !j) {
        const int bit = (__ffs(chosen) - 1) * KL_WIDTH + j;
        const long long position = kl_position_of(share, bit);
        if ((kl_bits)position < (kl_bits)walk.count)
            visit(bit, kl_locate(walk, array, position).address);
        j = (j + 1) % KL_WIDTH;
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_singly(kl_chunks<SIZE, KIND> &chunks, unsigned chosen, const kl_walk &walk,
                              const kl_array &array, const kl_share &share)
{
    kl_one_by_one(chosen, walk, array, share, [&](int bit, long long address) {
        kl_put_anywhere(chunks, bit, kl_element_anywhere<SIZE, KIND>(array, address));
    });
}

/* Calls visit(u, j, address) for the chosen chunks whose places follow one rule. Returns the rest.
 */
template <typename Visit>
KL_DEVICE unsigned kl_all_at_once(unsigned chosen, const kl_array &array, const kl_share &share,
                                  const kl_place (&places)[KL_UNROLL], Visit visit)
{
    if (!chosen || array.access == KL_ACCESS_UNALIGNED)
        return chosen;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        if (!(chosen >> u & 1) || !kl_is_whole(share, u) || places[u].is_irregular)
            continue;
        chosen ^= 1u << u;
        const unsigned jumps_before = array.wraps << min(places[u].room, KL_WIDTH);
        const long long leap = array.step + places[u].jump;
        long long address = places[u].address;
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++) {
            visit(u, j, address);
            address += jumps_before >> (j + 1) & 1 ? leap : array.step;
        }
    }
    return chosen;
}

KL_DEVICE unsigned kl_own_chunks(const kl_share &share)
{
    unsigned bits = 0;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        bits |= kl_has_chunk(share, u) << u;
    return bits;
}

KL_DEVICE bool kl_is_in_one_row(const kl_share &share, const kl_place *places, int u)
{
    return kl_is_whole(share, u) && places[u].room >= KL_WIDTH;
}

/* `pending` has a byte for each chunk: its misalignment, and this if it came as a vector. */
enum { KL_CAME_WIDE = 16, KL_ALL_SHIFTS = 0x0f0f0f0f };

/* Starts the wide loads that the chunks allow, and returns the chunks that they serve. */
template <int SIZE, kl_kind KIND>
KL_DEVICE unsigned kl_read_wide(kl_chunks<SIZE, KIND> &chunks, const kl_array &array,
                                const kl_share &share, const kl_place (&places)[KL_UNROLL])
{
    enum { BYTES = SIZE * KL_WIDTH };
    unsigned served = 0;
    if (array.access == KL_ACCESS_REPEATED) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++) {
            if (kl_is_in_one_row(share, places, u)) {
                kl_put<SIZE>(chunks.at[u].words, 0,
                             kl_read_element<SIZE>(kl_global(places[u].address)));
                served |= 1u << u;
                chunks.pending |= KL_CAME_WIDE << u * 8;
            }
        }
    } else if (array.access == KL_ACCESS_FORWARD || array.access == KL_ACCESS_REVERSED) {
        const int back = array.access == KL_ACCESS_REVERSED ? BYTES - SIZE : 0;
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++) {
            const long long address = places[u].address - back;
            const unsigned shift = kl_misalignment<BYTES>((const char *)address);
            if (kl_is_in_one_row(share, places, u) &&
                (!shift || kl_has_margins<BYTES>(array, address))) {
                kl_window_read(chunks.at[u], kl_global(address), shift);
                served |= 1u << u;
                chunks.pending |= (KL_CAME_WIDE | shift) << u * 8;
            }
        }
    }
    return served;
}

/* Most arrays are dense, and most tiles lie well inside them: then no chunk needs a check. */
template <int SIZE>
KL_DEVICE bool kl_is_plain(const kl_array &array, const kl_share &share)
{
    return !array.jumping && array.access == KL_ACCESS_FORWARD && kl_is_whole(share, 0) &&
           kl_is_whole(share, KL_UNROLL - 1) &&
           !kl_misalignment<SIZE * KL_WIDTH>((const char *)array.origin + share.position * SIZE);
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    chunks.pending = 0;
    if (KIND != KL_INDEX && kl_is_plain<SIZE>(array, share)) {
        const char *first = kl_global(array.origin + share.position * SIZE);
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            kl_read_aligned<SIZE * KL_WIDTH>(chunks.at[u].words, first + u * share.pass * SIZE);
        return;
    }
    if (KL_IS_TILED && array.access == KL_ACCESS_STAGED)
        return;

    kl_place places[KL_UNROLL];
    kl_locate_chunks(walk, array, share, places);
    unsigned unread = kl_own_chunks(share);
    if constexpr (KIND != KL_INDEX)
        unread ^= kl_read_wide(chunks, array, share, places);
    unread = kl_all_at_once(unread, array, share, places, [&](int u, int j, long long address) {
        kl_put<SIZE>(chunks.at[u].words, j, kl_element_at<SIZE, KIND>(address));
    });
    kl_read_singly(chunks, unread, walk, array, share);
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

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                              const kl_array &array, const kl_share &share)
{
    if constexpr (KIND == KL_INDEX)
        return;
#if KL_IS_TILED
    if (array.access == KL_ACCESS_STAGED) {
        const unsigned unread = kl_unstage(chunks, walk, array, share, chunks.pending);
        kl_read_singly(chunks, unread, walk, array, share);
        return;
    }
#endif
    if (chunks.pending & KL_ALL_SHIFTS) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            kl_window_slide<SIZE>(chunks.at[u], chunks.pending >> u * 8);
    }
    if (array.access == KL_ACCESS_REPEATED) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            if (chunks.pending >> u * 8 & KL_CAME_WIDE)
                kl_chunk_repeat<SIZE>(chunks.at[u]);
    } else if (array.access == KL_ACCESS_REVERSED) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            if (chunks.pending >> u * 8 & KL_CAME_WIDE)
                kl_chunk_reverse<SIZE>(chunks.at[u]);
    }
}

template <int SIZE>
KL_DEVICE void kl_write(kl_chunks<SIZE> &chunks, const kl_walk &walk, const kl_array &array,
                        const kl_share &share)
{
    enum { BYTES = SIZE * KL_WIDTH };
    if (kl_is_plain<SIZE>(array, share)) {
        char *first = kl_global(array.origin + share.position * SIZE);
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            kl_write_aligned<BYTES>(first + u * share.pass * SIZE, chunks.at[u].words);
        return;
    }

    kl_place places[KL_UNROLL];
    kl_locate_chunks(walk, array, share, places);
    unsigned unwritten = kl_own_chunks(share);
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        if (array.access == KL_ACCESS_FORWARD && kl_is_in_one_row(share, places, u) &&
            !kl_misalignment<BYTES>((const char *)places[u].address)) {
            kl_write_aligned<BYTES>(kl_global(places[u].address), chunks.at[u].words);
            unwritten ^= 1u << u;
        }
    }
    unwritten =
        kl_all_at_once(unwritten, array, share, places, [&](int u, int j, long long address) {
            kl_write_element<SIZE>(kl_global(address), kl_get<SIZE>(chunks.at[u].words, j));
        });
    kl_one_by_one(unwritten, walk, array, share, [&](int bit, long long address) {
        kl_store(address, SIZE, kl_get_anywhere(chunks, bit));
    });
}
