/*
 * The walk of the rows and tiled variants, over any strides. A chunk within which an array does not
 * jump takes that array's access, most often a vector. The others are mended afterwards.
 */

/*
 * Visits the real elements of some chunks: by at_once(u, j, address) if a chunk's places follow one
 * rule, and otherwise by singly(bit, address), in a loop that is slow and small.
 */
template <typename AtOnce, typename Singly>
KL_DEVICE void kl_each_element(unsigned chosen, const kl_walk &walk, const kl_array &array,
                               const kl_share &share, AtOnce at_once, Singly singly)
{
    const unsigned regular = array.access == KL_ACCESS_UNALIGNED ? 0 : chosen & share.whole;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        if (!(regular >> u & 1))
            continue;
        const kl_place place = kl_locate(walk, array, kl_position_of(share, u * KL_WIDTH));
        if (place.is_irregular)
            continue;
        chosen ^= 1u << u;
        const unsigned jumps_before = array.wraps << min(place.room, KL_WIDTH);
        const long long leap = array.step + place.jump;
        long long address = place.address;
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++) {
            at_once(u, j, address);
            address += jumps_before >> (j + 1) & 1 ? leap : array.step;
        }
    }
#pragma unroll 1
    for (unsigned j = 0; chosen; chosen &= chosen - !j) {
        const int bit = (__ffs(chosen) - 1) * KL_WIDTH + j;
        const long long position = kl_position_of(share, bit);
        if ((kl_bits)position < (kl_bits)walk.count)
            singly(bit, kl_locate(walk, array, position).address);
        j = (j + 1) % KL_WIDTH;
    }
}

/*
 * Starts the accesses that go straight into the chunks, and leaves in `pending` those still unread.
 * A window needs spare registers, which the arrays can share if each is read when it is finished.
 */
template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_start(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    enum { BYTES = SIZE * KL_WIDTH };
    const unsigned access = KIND == KL_INDEX ? KL_ACCESS_GATHERED : array.access;
    chunks.pending = share.own;
    if (access > KL_ACCESS_GATHERED)
        return;
    long long addresses[KL_UNROLL];
    const unsigned unbroken = kl_locate_chunks(walk, array, share, addresses);
    chunks.pending ^= unbroken;

    if (access == KL_ACCESS_ALIGNED) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            if (unbroken >> u & 1)
                kl_read_aligned<BYTES>(chunks.at[u].words, kl_global(addresses[u]));
    } else if (access == KL_ACCESS_REPEATED) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            if (unbroken >> u & 1)
                kl_put<SIZE>(chunks.at[u].words, 0, kl_read_element<SIZE>(kl_global(addresses[u])));
    } else {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++) {
            if (!(unbroken >> u & 1))
                continue;
#pragma unroll
            for (int j = 0; j < KL_WIDTH; j++)
                kl_put<SIZE>(chunks.at[u].words, j,
                             kl_element_at<SIZE, KIND>(addresses[u] + j * array.step));
        }
    }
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

/* Returns the chunks that it has read. */
template <int SIZE, kl_kind KIND>
KL_DEVICE unsigned kl_read_windows(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                                   const kl_array &array, const kl_share &share)
{
    enum { BYTES = SIZE * KL_WIDTH };
    const bool is_reversed = array.access == KL_ACCESS_REVERSED;
    long long addresses[KL_UNROLL];
    unsigned served = kl_locate_chunks(walk, array, share, addresses);
    unsigned shifts[KL_UNROLL], any_shift = 0;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        addresses[u] -= is_reversed ? BYTES - SIZE : 0;
        any_shift |= shifts[u] = kl_misalignment<BYTES>((const char *)addresses[u]);
        if (shifts[u] && !kl_has_margins<BYTES>(array, addresses[u]))
            served &= ~(1u << u);
        /* Left unset, the spare words would hold their registers from the kernel's start. */
        memset(chunks.at[u].words + BYTES / 4, 0, kl_chunk<SIZE>::UNIT);
        if (served >> u & 1)
            kl_window_read(chunks.at[u], kl_global(addresses[u]), shifts[u]);
    }
    if (any_shift) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            kl_window_slide<SIZE>(chunks.at[u], shifts[u]);
    }
    if (is_reversed) {
#pragma unroll
        for (kl_chunk<SIZE> &chunk : chunks.at)
            kl_chunk_reverse<SIZE>(chunk);
    }
    return served;
}

/* Lane i holds the word that begins with element i of the row, repeated without end. */
template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_cycle(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                             const kl_array &array, const kl_share &share)
{
    const int length = walk.periods[0].length;
    const int in_row = length - kl_spot_of(walk, threadIdx.x % 32).room;
    kl_bits bits = kl_read_element<SIZE>(kl_global(array.origin + in_row * array.step));
#pragma unroll
    for (int held = 1; held * SIZE < 4; held *= 2)
        bits |= __shfl_down_sync(~0u, (unsigned)bits, held) << held * SIZE * 8;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const int first = length - share.spots[u].room;
#pragma unroll
        for (int i = 0; i < kl_chunk<SIZE>::WORDS; i++)
            chunks.at[u].words[i] = __shfl_sync(~0u, (unsigned)(bits >> (SIZE == 8) * (i % 2) * 32),
                                                (first + i * 4 / SIZE) % 32u);
    }
}

template <int SIZE, kl_kind KIND>
KL_DEVICE void kl_read_finish(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                              const kl_array &array, const kl_share &share)
{
    unsigned unread = chunks.pending;
    if (KIND == KL_INDEX || array.access == KL_ACCESS_ALIGNED) {
    } else if (array.access == KL_ACCESS_REPEATED) {
#pragma unroll
        for (kl_chunk<SIZE> &chunk : chunks.at)
            kl_chunk_repeat<SIZE>(chunk);
    } else if (array.access == KL_ACCESS_FORWARD || array.access == KL_ACCESS_REVERSED) {
        unread ^= kl_read_windows(chunks, walk, array, share);
    } else if (array.access == KL_ACCESS_CYCLIC) {
        kl_read_cycle(chunks, walk, array, share);
        unread ^= share.whole;
#if KL_IS_TILED
    } else if (array.access == KL_ACCESS_STAGED) {
        unread = kl_unstage(chunks, walk, array, share, chunks.pending);
#endif
    }
    if (!unread)
        return;
    kl_each_element(
        unread, walk, array, share,
        [&](int u, int j, long long address) {
            kl_put<SIZE>(chunks.at[u].words, j, kl_element_at<SIZE, KIND>(address));
        },
        [&](int bit, long long address) {
            kl_put_anywhere(chunks, bit, kl_element_anywhere<SIZE, KIND>(array, address));
        });
}

template <int SIZE>
KL_DEVICE void kl_write(kl_chunks<SIZE> &chunks, const kl_walk &walk, const kl_array &array,
                        const kl_share &share)
{
    enum { BYTES = SIZE * KL_WIDTH };
    unsigned unwritten = share.own;
    if (array.access == KL_ACCESS_ALIGNED || array.access == KL_ACCESS_FORWARD) {
        long long addresses[KL_UNROLL];
        const unsigned unbroken = kl_locate_chunks(walk, array, share, addresses);
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++) {
            if (unbroken >> u & !kl_misalignment<BYTES>((const char *)addresses[u])) {
                kl_write_aligned<BYTES>(kl_global(addresses[u]), chunks.at[u].words);
                unwritten ^= 1u << u;
            }
        }
    }
    if (!unwritten)
        return;
    kl_each_element(
        unwritten, walk, array, share,
        [&](int u, int j, long long address) {
            kl_write_element<SIZE>(kl_global(address), kl_get<SIZE>(chunks.at[u].words, j));
        },
        [&](int bit, long long address) { kl_store(address, SIZE, kl_get_anywhere(chunks, bit)); });
}
