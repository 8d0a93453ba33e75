/* Where a position lies in an array of any strides, and a thread's share of such arrays. */

KL_DEVICE long long kl_quotient(long long position, const kl_period &period, int shift)
{
    return __umul64hi(position, period.magic) >> shift;
}

typedef struct kl_place {
    long long address;
    long long jump;    /* The jump that comes soonest, */
    unsigned room;     /* and how many positions lie before it, or KL_AMPLE. */
    bool is_irregular; /* Another jump, too, falls within the chunk. */
} kl_place;

enum { KL_AMPLE = 1 << 30 };

KL_DEVICE kl_place kl_locate(const kl_walk &walk, const kl_array &array, long long position)
{
    kl_place place = {array.origin + position * array.step, 0, KL_AMPLE, false};
    /* From the longest period to the shortest, so that `place` is left describing the shortest. */
#pragma unroll 1
    for (unsigned jumping = array.jumping; jumping;) {
        const int k = 31 - __clz(jumping);
        jumping ^= 1u << k;
        const long long quotient = kl_quotient(position, walk.periods[k], walk.shifts[k]);
        place.jump = array.jumps[k];
        place.address += quotient * place.jump;
        place.is_irregular = place.room < KL_WIDTH;
        place.room =
            min((kl_bits)((quotient + 1) * walk.periods[k].length - position), (kl_bits)KL_AMPLE);
    }
    return place;
}

KL_DEVICE bool kl_is_element(const kl_walk &walk, long long position)
{
    return (kl_bits)position < (kl_bits)walk.count;
}

KL_DEVICE bool kl_is_whole(const kl_walk &walk, long long position)
{
    return position >= 0 && position <= walk.count - KL_WIDTH;
}

typedef struct kl_share {
    long long positions[KL_UNROLL]; /* Where each chunk begins; it may reach outside the arrays. */
    bool is_inland;                 /* The tile is one run, at least a chunk away from both ends. */
#if KL_IS_TILED
    long long first_line, first_column;       /* Of the staged rectangle. */
    int lines[KL_UNROLL], columns[KL_UNROLL]; /* Each chunk's place within it. */
#endif
} kl_share;

#if !KL_IS_TILED
KL_DEVICE kl_share kl_share_of(const kl_walk &walk, long long tile)
{
    const long long start = tile * KL_TILE - walk.head;
    kl_share share;
    share.is_inland = start >= KL_WIDTH && start <= walk.count - (KL_TILE + KL_WIDTH);
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        share.positions[u] = start + threadIdx.x * KL_WIDTH + u * KL_PASS;
    return share;
}
#endif

KL_DEVICE kl_mask kl_real_elements(const kl_walk &walk, const kl_share &share)
{
    kl_mask mask = 0;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const int before = min(max(-share.positions[u], 0ll), (long long)KL_WIDTH);
        const int within = min(max(walk.count - share.positions[u], 0ll), (long long)KL_WIDTH);
        mask |= (kl_mask)(~0u << before & ~(~0u << within)) << u * KL_WIDTH;
    }
    return mask;
}

KL_DEVICE long long kl_position_of(const kl_share &share, unsigned bit)
{
    long long position = share.positions[0];
#pragma unroll
    for (int u = 1; u < KL_UNROLL; u++)
        position = bit >= u * KL_WIDTH ? share.positions[u] : position;
    return position + bit % KL_WIDTH;
}
