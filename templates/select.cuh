/*
 * Where and select, in one pass. In each turn a block computes a tile, posts how many picks it has,
 * and packs them. It delivers them in its next turn, when the earlier tiles' posts have mostly
 * come, so it seldom waits. Only a running block holds a tile, so blocks may start at any time.
 */

#define KL_PACK_AS(size, n, type)                                                                  \
    kl_pack<size>(kl_output(work, n), picked, slots, [&](int u, int j) {                           \
        return kl_get<sizeof(type)>(KL_SOURCE_##n.at[u].words, j);                                 \
    })
#define KL_PACK(n, type) KL_WITH_SIZE(KL_PACK_AS, n, type);
#define KL_DELIVER(n, type)                                                                        \
    kl_deliver_bytes(kl_output(work, n), ledger.before *KL_SIZE(n, type),                          \
                     ledger.fitting *KL_SIZE(n, type));

/* No position of this tile, or of a later one, comes before it. */
KL_DEVICE long long kl_tile_bound(const kl_walk &walk, long long tile)
{
    return tile * KL_TILE - walk.head;
}

/* Brings a later tile of a dense input to the L2 cache, so that no block holds the others up. */
template <int SIZE>
KL_DEVICE void kl_prefetch(const kl_walk &walk, const kl_array &array, unsigned tile)
{
    const long long bound = kl_tile_bound(walk, tile);
    if (array.jumping || array.step != SIZE || bound + KL_TILE > walk.count)
        return;
#pragma unroll 1
    for (unsigned at = threadIdx.x * 128; at < KL_TILE * SIZE; at += KL_THREADS * 128)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(array.origin + bound * SIZE + at));
}

#define KL_PREFETCH(n, type, kind)                                                                 \
    if (kind != KL_INDEX)                                                                          \
        kl_prefetch<sizeof(type)>(walk, arrays.at[n], tile + picking.lead);

/* A block's accounts, which its first thread keeps. In shared memory they take no registers. */
typedef struct kl_ledger {
    unsigned first_post;
    unsigned next;    /* The tile to be computed. */
    unsigned held;    /* The tile whose picks are packed, */
    int packed;       /* and their number, or -1 in the first turn. */
    unsigned due;     /* The latest tile to be settled: */
    unsigned fitting; /* how many of its picks the outputs have room for, */
    long long before; /* how many come before them, */
    long long sum;    /* and how many before its group. */
} kl_ledger;

/* With a block for each tile there is nothing to claim. The last claim leaves the counter zero. */
KL_DEVICE unsigned kl_claim(kl_posts &posts, unsigned tiles, unsigned otherwise)
{
    return gridDim.x < tiles ? atomicInc(&posts.claims, tiles + gridDim.x - 1) : otherwise;
}

KL_DEVICE void kl_open_ledger(kl_ledger &ledger, kl_posts &posts, unsigned tiles)
{
    const unsigned first_post = posts.first, tile = kl_claim(posts, tiles, blockIdx.x);
    ledger.first_post = first_post, ledger.next = tile, ledger.packed = -1;
    ledger.due = ledger.held = tile > 0 && tile < tiles ? (tile - 1) & -KL_MILESTONE_TILES : 0;
    ledger.sum = ledger.held > 0 ? kl_read_milestone(posts, ledger.held) : 0;
}

/* For the first warp. Finds where the packed picks go, and they are then due. */
KL_DEVICE void kl_settle(kl_ledger &ledger, const kl_picking &picking, unsigned tiles)
{
    const unsigned held = ledger.held;
    const kl_reading reading =
        kl_read_posts(*picking.posts, ledger.first_post + ledger.due, ledger.first_post + held);
    __syncwarp();
    if (threadIdx.x > 0)
        return;
    ledger.due = held;
    ledger.sum += reading.in_earlier_groups;
    ledger.before = ledger.sum + reading.in_group;
    ledger.fitting = max(min((long long)ledger.packed, picking.capacity - ledger.before), 0ll);
    if (ledger.packed >= 0 && held % KL_MILESTONE_TILES == 0)
        kl_set_milestone(*picking.posts, held, ledger.before);
    if (ledger.packed >= 0 && held == tiles - 1)
        picking.posts->total = ledger.before + ledger.packed;
}

KL_KERNEL kernlet_select(KL_WORK, KL_ARGUMENT(kl_picking) picking)
{
    const kl_work work = {walk, arrays, uniforms};
    kl_posts &posts = *picking.posts;
    const unsigned tiles = walk.tiles;
    __shared__ kl_warp_picks of_warps[KL_MAX_THREADS / 32];
    __shared__ kl_ledger ledger;
    if (threadIdx.x == 0)
        kl_open_ledger(ledger, posts, tiles);
    __syncthreads();
    unsigned tile = ledger.next;
    __syncthreads();

#pragma unroll 1
    for (;;) {
        const kl_share share = kl_share_of(walk, tile);
        kl_inputs inputs = {}; /* Or their registers would be taken all through the loop. */
        KL_VALUES(KL_DECLARE_KEPT)
        kl_mask picked = 0;
        if (tile < tiles) {
            const unsigned next = threadIdx.x == 0 ? kl_claim(posts, tiles, tiles) : 0;
            KL_INPUTS(KL_PREFETCH)
            kl_hits passed;
            kl_compute(work, share, inputs, [&](int bit, const kl_results &results) {
                passed.add(bit, KL_TEST(results));
                KL_VALUES(KL_KEEP)
            });
            picked = passed.drain() & kl_real_elements(walk, share);
            if (threadIdx.x == 0)
                ledger.next = next;
        }

        kl_slots slots;
        kl_count_in_warp(slots, picked, of_warps);
        __syncthreads();
        const unsigned picks = kl_count_in_tile(slots, of_warps);
        /* The last tile fills up its group. */
        if (tile < tiles && threadIdx.x <= (tile == tiles - 1 ? ~tile % KL_POST_GROUP : 0))
            kl_post(posts, ledger.first_post + tile + threadIdx.x, threadIdx.x == 0 ? picks : 0);
        /* Only after posting, or one late post would make the next late, and so on. */
        if (threadIdx.x < 32)
            kl_settle(ledger, picking, tiles);
        __syncthreads();
        if (threadIdx.x == 0)
            ledger.held = tile, ledger.packed = picks;

        if (KL_HAS_VALUES(work)) {
            KL_VALUES(KL_DELIVER)
        } else {
            kl_deliver_positions(kl_output(work, 0), ledger.before, ledger.fitting,
                                 kl_tile_bound(walk, ledger.due));
        }
        const unsigned next = ledger.next;
        __syncthreads();
        if (tile >= tiles)
            break;

        if (KL_HAS_VALUES(work)) {
            KL_VALUES(KL_PACK)
        } else {
            const unsigned bound = kl_tile_bound(walk, tile);
            kl_pack<2>(kl_output(work, 0), picked, slots, [&](int u, int j) {
                return (unsigned)kl_position_of(share, u * KL_WIDTH + j) - bound;
            });
        }
        tile = next;
    }

    if (threadIdx.x == 0 && kl_is_last(&picking.receipt.scratch->finished, gridDim.x)) {
        *picking.count = posts.total; /* Only now, as it may lie inside an input. */
        posts.milestones[0] = posts.milestones[1] = 0;
        posts.first = (ledger.first_post + tiles + KL_POST_GROUP - 1) & -KL_POST_GROUP;
        kl_send_ticket(picking.receipt);
    }
}
