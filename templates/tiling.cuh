/*
 * What the tiled variant adds, for inputs that run across the lines rather than along them. A
 * tile is a rectangle. Such an input is read down the rectangle's columns into shared memory, and
 * its chunks are then taken from there.
 *
 * Chunks keep their alignment whatever the length of a line. So a line's first chunk may begin in
 * the line before, and ragged lines need one more chunk's worth of columns than they compute.
 */

KL_DEVICE kl_share kl_share_of(const kl_walk &walk, long long tile)
{
    const kl_tiling &tiling = walk.tiling;
    const long long band = kl_quotient_of_any(tile, tiling.across);
    const long long column = (tile - band * tiling.across.length) * (tiling.chunks * KL_WIDTH);
    const int halo = tiling.is_ragged && column > 0 ? KL_WIDTH : 0;
    const unsigned y = threadIdx.x * tiling.width_magic >> 20;
    const unsigned x = threadIdx.x - y * tiling.columns;

    const long long line = band * tiling.height + y;
    const long long start = line * tiling.line_length;
    const int offset = x * KL_WIDTH - (unsigned)(start + walk.head) % KL_WIDTH;
    kl_share share = kl_share_at(walk, start + column + offset, tiling.columns * KL_WIDTH);

    /* A chunk belongs to the line in which it ends. */
    const int reach = line == tiling.line_count - 1 ? 0 : KL_WIDTH - 1;
    const int in_line = (int)min(tiling.line_length - column, (long long)KL_FAR) - offset - reach;
    const bool has_line = y < tiling.height && line < tiling.line_count;
    share.left = has_line ? min(in_line, (int)(tiling.chunks - x) * KL_WIDTH) : 0;
    share.whole = min(share.whole, share.left);
    share.first_line = band * tiling.height;
    share.first_column = column - halo;
    share.line = y;
    share.column = offset + halo;
    return share;
}

KL_DEVICE long long kl_tile_bound(const kl_walk &walk, long long tile, bool backward)
{
    const kl_tiling &tiling = walk.tiling;
    const long long line = (kl_quotient_of_any(tile, tiling.across) + backward) * tiling.height;
    return line * tiling.line_length - (backward ? 0 : KL_WIDTH);
}

/* An odd number of words, so that the lines of a column lie in different banks. */
template <int SIZE>
KL_DEVICE unsigned kl_stage_pitch(const kl_tiling &tiling)
{
    return tiling.columns * (KL_UNROLL * KL_WIDTH * SIZE) | 4;
}

/* Returns how many columns were staged: it stops where the line ends or the array jumps. */
template <int SIZE>
KL_DEVICE int kl_stage(const kl_walk &walk, const kl_array &array, const kl_share &share)
{
    enum { PASSES = KL_UNROLL * KL_WIDTH };
    const kl_tiling &tiling = walk.tiling;
    const int x = threadIdx.x * tiling.height_magic >> 20;
    const int y = threadIdx.x - x * tiling.height;
    const long long line = min(share.first_line + y, tiling.line_count - 1);
    const long long left = tiling.line_length - share.first_column;
    if (left <= 0)
        return 0;

    const kl_place place = kl_locate(walk, array, line * tiling.line_length + share.first_column);
    const int staged = min((long long)place.room, left);
    if (x >= tiling.columns || x >= staged)
        return staged;

    kl_bits elements[PASSES];
    const long long first = place.address + x * array.step;
    const int stride = tiling.columns * (int)array.step;
#pragma unroll
    for (int i = 0; i < PASSES; i++)
        if (i * tiling.columns < staged - x)
            elements[i] = kl_read_element<SIZE>(kl_global(first + (long long)i * stride));

    char *cell = kl_shared + array.stage + y * kl_stage_pitch<SIZE>(tiling) + x * SIZE;
#pragma unroll
    for (int i = 0; i < PASSES; i++, cell += tiling.columns * SIZE) {
        kl_write_element<SIZE == 8 ? 4 : SIZE>(cell, elements[i]);
        if (SIZE == 8)
            kl_write_element<4>(cell + 4, elements[i] >> 32);
    }
    return staged;
}

/* Returns a bit for each chunk that reaches outside the staged columns, and is still unread. */
template <int SIZE, kl_kind KIND>
KL_DEVICE unsigned kl_unstage(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                              const kl_array &array, const kl_share &share, int staged)
{
    const unsigned line = array.stage + share.line * kl_stage_pitch<SIZE>(walk.tiling);
    unsigned unread = 0;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const int column = share.column + u * share.pass;
        if (!kl_has_chunk(share, u))
            continue;
        if (column < 0 || column + KL_WIDTH > staged) {
            unread |= 1u << u;
            continue;
        }
        const unsigned byte = line + column * SIZE;
        const unsigned *words = (const unsigned *)kl_shared + byte / 4;
#pragma unroll
        for (int i = 0; i < kl_chunk<SIZE>::WORDS; i++)
            chunks.at[u].words[i] =
                SIZE < 4 ? __funnelshift_r(words[i], words[i + 1], byte * 8) : words[i];
    }
    return unread;
}
