/* A thread's share of a tile, over arrays of any strides. */

typedef struct kl_share {
    long long position; /* Of the first chunk, which may begin before the arrays do. */
    int pass;           /* From one chunk to the next. */
    int left;           /* The thread has the chunks that begin less than this far on, */
    int whole;          /* and up to this far they end within the arrays. */
#if KL_IS_TILED
    long long first_line, first_column; /* Of the staged rectangle. */
    int line, column;                   /* The first chunk's place within it. */
#endif
} kl_share;

KL_DEVICE kl_share kl_share_at(const kl_walk &walk, long long position, int pass)
{
    const int left = max(min(walk.count - position, (long long)KL_FAR), 0ll);
    return {position, pass, left, left - (KL_WIDTH - 1)};
}

#if !KL_IS_TILED
KL_DEVICE kl_share kl_share_of(const kl_walk &walk, long long tile)
{
    return kl_share_at(walk, tile * KL_TILE + (int)(threadIdx.x * KL_WIDTH - walk.head), KL_PASS);
}
#endif

KL_DEVICE bool kl_has_chunk(const kl_share &share, int u) { return u * share.pass < share.left; }

KL_DEVICE bool kl_is_whole(const kl_share &share, int u)
{
    return u * share.pass < share.whole && (u > 0 || share.position >= 0);
}

KL_DEVICE long long kl_position_of(const kl_share &share, unsigned bit)
{
    return share.position + (bit / KL_WIDTH * share.pass + bit % KL_WIDTH);
}

KL_DEVICE kl_mask kl_real_elements(const kl_walk &walk, const kl_share &share)
{
    if (kl_is_whole(share, 0) && kl_is_whole(share, KL_UNROLL - 1))
        return kl_first_bits(KL_UNROLL * KL_WIDTH);
    kl_mask mask = 0;
#pragma unroll 1
    for (int u = 0; u < KL_UNROLL && kl_has_chunk(share, u); u++) {
        const long long position = kl_position_of(share, u * KL_WIDTH);
        const int before = min(max(-position, 0ll), (long long)KL_WIDTH);
        const int within = min(max(walk.count - position, 0ll), (long long)KL_WIDTH);
        mask |= (kl_mask)(~0u << before & ~(~0u << within)) << u * KL_WIDTH;
    }
    return mask;
}

/* The places are right for the chunks that begin within the arrays. */
KL_DEVICE void kl_locate_chunks(const kl_walk &walk, const kl_array &array, const kl_share &share,
                                kl_place (&places)[KL_UNROLL])
{
    const int early = share.position < 0 ? (int)share.position : 0;
    int distances[KL_UNROLL];
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        distances[u] = early + u * share.pass;
    kl_locate_near(walk, array, share.position - early, distances, places);
}
