/*
 * What the tiled variant adds, for inputs that run across the lines rather than along them. A
 * tile is a rectangle. Such an input is read down the rectangle's columns into shared memory, and
 * its chunks are then taken from there.
 *
 * Chunks keep their alignment whatever the length of a line. So a line's first chunk may begin in
 * the line before, and ragged lines need one more chunk's worth of columns than they compute.
 */

KL_DEVICE int kl_band_of(const kl_tiling &tiling, int tile)
{
    return tiling.across.length == 1 ? tile : kl_short_quotient_of(tile, tiling.across);
}

KL_DEVICE kl_share kl_share_of(const kl_walk &walk, long long tile)
{
    const kl_tiling &tiling = walk.tiling;
    const int band = kl_band_of(tiling, tile);
    const int column = ((int)tile - band * (int)tiling.across.length) * tiling.chunks * KL_WIDTH;
    const int halo = tiling.is_ragged && column > 0 ? KL_WIDTH : 0;
    const int y = threadIdx.x * tiling.width_magic >> 20;
    const int x = threadIdx.x - y * tiling.columns;
    const int line = band * tiling.height + y;
    const int offset = x * KL_WIDTH - ((unsigned)line * tiling.line_length + walk.head) % KL_WIDTH;
    const int pass = tiling.columns * KL_WIDTH;

    /* A chunk belongs to the line in which it ends. */
    const int reach = line == tiling.line_count - 1 ? 0 : KL_WIDTH - 1;
    int left = min(tiling.line_length - column - offset - reach, (tiling.chunks - x) * KL_WIDTH);
    if (y >= tiling.height || line >= tiling.line_count)
        left = 0;
    unsigned own = 0;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        own |= (u * pass < left) << u;

    kl_share share =
        kl_share_at(walk, (long long)line * tiling.line_length + (column + offset), pass, own);
    share.first_line = band * tiling.height;
    share.first_column = column - halo;
    share.line = y;
    share.column = offset + halo;
    return share;
}

/* An odd number of units, so that the lines of a column lie in different banks. */
template <int SIZE>
KL_DEVICE char *kl_staged_at(const kl_tiling &tiling, const kl_array &array, int line, int column)
{
    const int pitch = tiling.columns * (KL_UNROLL * KL_WIDTH * SIZE) | kl_chunk<SIZE>::UNIT;
    return kl_shared + array.stage + line * pitch + column * SIZE;
}

/* Returns how many columns were staged: it stops where the line ends or the array jumps. */
template <int SIZE>
KL_DEVICE int kl_stage(const kl_walk &walk, const kl_array &array, const kl_share &share)
{
    enum { RUN = KL_UNROLL * KL_WIDTH, UNIT = kl_chunk<SIZE>::UNIT };
    const kl_tiling &tiling = walk.tiling;
    const int x = threadIdx.x * tiling.height_magic >> 20;
    const int y = threadIdx.x - x * tiling.height;
    const int line = min(share.first_line + y, tiling.line_count - 1);
    const long long position = (long long)line * tiling.line_length + share.first_column;

    kl_place place;
    if (walk.is_lean && (array.jumping & 1)) {
        const kl_spot spot = kl_spot_of(walk, position);
        place = {kl_address_of(array, spot), 0, spot.room};
    } else {
        place = kl_locate(walk, array, position);
    }
    const int staged = min((int)place.room, tiling.line_length - share.first_column);
    const int left = staged - x * RUN;
    if (x >= tiling.columns || left <= 0)
        return max(staged, 0);

    /* Adjacent threads take adjacent lines, and each gathers a run of its line. */
    kl_bits elements[RUN];
    long long address = place.address + x * RUN * array.step;
#pragma unroll
    for (int j = 0; j < RUN; j++, address += array.step)
        if (j < left)
            elements[j] = kl_read_element<SIZE>(kl_global(address));
    __align__(16) unsigned words[RUN * SIZE / 4];
#pragma unroll
    for (int j = 0; j < RUN; j++)
        kl_put<SIZE>(words, j, elements[j]);
    memcpy(__builtin_assume_aligned(kl_staged_at<SIZE>(tiling, array, y, x * RUN), UNIT), words,
           sizeof words);
    return staged;
}

/* Returns the chunks that reach outside the staged columns, and so are still unread. */
template <int SIZE, kl_kind KIND>
KL_DEVICE unsigned kl_unstage(kl_chunks<SIZE, KIND> &chunks, const kl_walk &walk,
                              const kl_array &array, const kl_share &share, int staged)
{
    unsigned unread = share.own;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const int column = share.column + u * share.pass;
        if (!(unread >> u & 1) || column < 0 || column + KL_WIDTH > staged)
            continue;
        unread ^= 1u << u;
        const unsigned shift = column * SIZE % (unsigned)kl_chunk<SIZE>::UNIT;
        kl_window_read(chunks.at[u], kl_staged_at<SIZE>(walk.tiling, array, share.line, column),
                       shift);
        if (shift)
            kl_window_slide<SIZE>(chunks.at[u], shift);
    }
    return unread;
}
