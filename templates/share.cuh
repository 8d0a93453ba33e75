/* A thread's share of a tile, over arrays of any strides. Sets of chunks are masks of bits. */

enum { KL_ALL_CHUNKS = (1 << KL_UNROLL) - 1 };

typedef struct kl_share {
    long long position; /* Of the first chunk, which may begin before the arrays do. */
    int pass;           /* From one chunk to the next. */
    unsigned own;       /* The chunks that have elements, */
    unsigned whole;     /* that have nothing else, */
    unsigned in_rows;   /* and that in a lean walk lie within one row. */
    kl_spot spots[KL_UNROLL];
#if KL_IS_TILED
    int first_line, first_column; /* Of the staged rectangle. */
    int line, column;             /* The first chunk's place within it. */
#endif
} kl_share;

/* `own` need not leave out the chunks that lie past the end. */
KL_DEVICE kl_share kl_share_at(const kl_walk &walk, long long position, int pass, unsigned own)
{
    kl_share share = {position, pass, own, own};
    if ((kl_bits)position >= (kl_bits)walk.body_end) {
#pragma unroll 1
        for (int u = 0; u < KL_UNROLL; u++) {
            const long long start = position + u * pass;
            share.own &= ~((start >= walk.count) << u);
            share.whole &= ~((start < 0 || start > walk.count - KL_WIDTH) << u);
        }
    }
    share.in_rows = share.whole;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        share.spots[u] = kl_spot_of(walk, (unsigned)position + u * pass);
        if (share.spots[u].room < KL_WIDTH)
            share.in_rows &= ~(1u << u);
    }
    return share;
}

#if !KL_IS_TILED
KL_DEVICE kl_share kl_share_of(const kl_walk &walk, long long tile)
{
    return kl_share_at(walk, tile * KL_TILE + (int)(threadIdx.x * KL_WIDTH - walk.head), KL_PASS,
                       KL_ALL_CHUNKS);
}
#endif

KL_DEVICE long long kl_position_of(const kl_share &share, unsigned bit)
{
    return share.position + (bit / KL_WIDTH * share.pass + bit % KL_WIDTH);
}

KL_DEVICE kl_mask kl_real_elements(const kl_walk &walk, const kl_share &share)
{
    if (share.whole == KL_ALL_CHUNKS)
        return kl_first_bits(KL_UNROLL * KL_WIDTH);
    kl_mask mask = 0;
#pragma unroll 1
    for (int u = 0; share.own >> u; u++) {
        const long long position = kl_position_of(share, u * KL_WIDTH);
        const int before = min(max(-position, 0ll), (long long)KL_WIDTH);
        const int within = min(walk.count - position, (long long)KL_WIDTH);
        mask |= (kl_mask)(~0u << before & ~(~0u << within)) << u * KL_WIDTH;
    }
    return mask;
}

/* Returns the whole chunks within which the array does not jump, and gives their addresses. */
KL_DEVICE unsigned kl_locate_chunks(const kl_walk &walk, const kl_array &array,
                                    const kl_share &share, long long (&addresses)[KL_UNROLL])
{
    if (walk.is_lean) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            addresses[u] = kl_address_of(array, share.spots[u]);
        return array.jumping ? share.in_rows : share.whole;
    }
    unsigned unbroken = share.whole;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const kl_place place = kl_locate(walk, array, kl_position_of(share, u * KL_WIDTH));
        addresses[u] = place.address;
        unbroken &= ~((place.room < KL_WIDTH) << u);
    }
    return unbroken;
}
