/*
 * What the tiled variant adds, for inputs that run across the lines rather than along them. A
 * tile is a rectangle. Such an input is read down the rectangle's columns into shared memory, and
 * its chunks are then taken from there.
 *
 * Chunks keep their alignment whatever the length of a line. So a line's first chunk may begin in
 * the line before, and ragged lines need one more chunk's worth of columns than they compute.
 */

extern __shared__ __align__(16) char kl_shared[];

KL_DEVICE long long kl_band_of(const kl_tiling &tiling, long long tile)
{
    return tiling.across.length == 1 ? tile : kl_quotient(tile, tiling.across, tiling.across_shift);
}

KL_DEVICE kl_share kl_share_of(const kl_walk &walk, long long tile)
{
    const kl_tiling &tiling = walk.tiling;
    const long long band = kl_band_of(tiling, tile);
    const long long column = (tile - band * tiling.across.length) * (tiling.chunks * KL_WIDTH);
    const int halo = tiling.is_ragged && column > 0 ? KL_WIDTH : 0;

    kl_share share;
    share.is_inland = false;
    share.first_line = band * tiling.height;
    share.first_column = column - halo;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const unsigned slot = threadIdx.x + u * KL_THREADS;
        const unsigned y = slot * tiling.width_magic >> 20;
        const unsigned x = slot - y * (tiling.columns * KL_UNROLL);
        const long long line = share.first_line + y;
        const long long start = line * tiling.line_length;
        const int offset = x * KL_WIDTH - (unsigned)(start + walk.head) % KL_WIDTH;
        /* A chunk belongs to the line in which it ends. */
        const int reach = line == tiling.line_count - 1 ? 1 : KL_WIDTH;
        const bool is_mine = y < tiling.height && x < tiling.chunks && line < tiling.line_count &&
                             column + offset + reach <= tiling.line_length;
        share.positions[u] = is_mine ? start + column + offset : walk.count;
        share.lines[u] = y;
        share.columns[u] = is_mine ? offset + halo : -1;
    }
    return share;
}

KL_DEVICE long long kl_tile_bound(const kl_walk &walk, long long tile, bool backward)
{
    const kl_tiling &tiling = walk.tiling;
    const long long line = (kl_band_of(tiling, tile) + backward) * tiling.height;
    return line * tiling.line_length - (backward ? 0 : KL_WIDTH);
}

/* An odd number of words, so that the lines of a column lie in different banks. */
template <int SIZE>
KL_DEVICE unsigned kl_stage_pitch(const kl_tiling &tiling)
{
    return tiling.columns * (KL_UNROLL * KL_WIDTH * SIZE) | 4;
}

/* Returns how many columns were staged: it stops at the end of the line, or where the array jumps.
 */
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
    long long address = place.address + x * array.step;
#pragma unroll
    for (int i = 0; i < PASSES; i++, address += tiling.columns * array.step)
        elements[i] =
            i * tiling.columns < staged - x ? kl_read_element<SIZE>(kl_global(address)) : 0;

    char *cell = kl_shared + array.stage + y * kl_stage_pitch<SIZE>(tiling) + x * SIZE;
#pragma unroll
    for (int i = 0; i < PASSES; i++, cell += tiling.columns * SIZE) {
        kl_write_element<SIZE == 8 ? 4 : SIZE>(cell, elements[i]);
        if (SIZE == 8)
            kl_write_element<4>(cell + 4, elements[i] >> 32);
    }
    return staged;
}

/* A chunk that reaches outside the staged columns stays pending, and is gathered. */
template <int SIZE>
KL_DEVICE void kl_unstage(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                          int line, int column, int staged)
{
    if (column < 0 || column + KL_WIDTH > staged)
        return;
    const unsigned byte = array.stage + line * kl_stage_pitch<SIZE>(walk.tiling) + column * SIZE;
    const unsigned *words = (const unsigned *)kl_shared + byte / 4;
#pragma unroll
    for (int i = 0; i < chunk.WORDS; i++)
        chunk.words[i] = SIZE < 4 ? __funnelshift_r(words[i], words[i + 1], byte * 8) : words[i];
    chunk.pending = 0;
}
