/*
 * The walk of the flat, rows and general variants: a tile is one run of positions.
 *
 * Every walk gives kl_share, kl_share_of() and kl_tile_bound().
 */

enum { KL_PASS = KL_THREADS * KL_WIDTH, KL_TILE = KL_PASS * KL_UNROLL };

/* One thread's part of a tile. */
typedef struct kl_share {
    long long positions[KL_UNROLL]; /* Where each chunk begins; it may reach outside the array. */
    bool is_inland;                 /* The tile lies at least a chunk away from both ends. */
} kl_share;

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

/* No position of this tile, or of those beyond it, comes before the bound in that direction. */
KL_DEVICE long long kl_tile_bound(const kl_walk &walk, long long tile, bool backward)
{
    return (tile + backward) * KL_TILE - walk.head;
}
