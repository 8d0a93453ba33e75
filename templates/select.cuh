/*
 * Where and select, in one pass. In each turn a block computes a tile, posts how many picks it has,
 * and packs them. It delivers them in its next turn, when the earlier tiles' posts have mostly
 * come, so it seldom waits. Only a running block holds a tile, so blocks may start at any time.
 */

#define KL_PACK_AS(size, n, type)                                                                  \
    kl_pack<size>(kl_output(work, n), picked, slots, [&](int u, int j) {                           \
        return kl_get<sizeof(type)>(KL_SOURCE_##n.at[u].words, j);                                 \
    })
#define KL_DELIVER(n, type)                                                                        \
    kl_deliver_bytes(kl_output(work, n), before *KL_SIZE(n, type), fitting *KL_SIZE(n, type));

#ifdef KL_SCRIPT_H /* The evaluator keeps 8 bytes of a value, whatever its output's size. */
#define KL_SOURCE_0 kept0
#define KL_SIZE(n, type) kl_output(work, n).size
#define KL_PACK(n, type)                                                                           \
    KL_SIZE(n, type) == 1   ? KL_PACK_AS(1, n, type)                                               \
    : KL_SIZE(n, type) == 2 ? KL_PACK_AS(2, n, type)                                               \
    : KL_SIZE(n, type) == 4 ? KL_PACK_AS(4, n, type)                                               \
                            : KL_PACK_AS(8, n, type);
#else
#define KL_SIZE(n, type) sizeof(type)
#define KL_PACK(n, type) KL_PACK_AS(sizeof(type), n, type);
#endif

/* Brings a later tile of a dense input to the L2 cache, so that no block holds the others up. */
template <int SIZE>
KL_DEVICE void kl_prefetch(const kl_walk &walk, const kl_array &array, unsigned tile)
{
    const long long bound = kl_tile_bound(walk, tile, false);
    if (array.jumping || array.step != SIZE || bound + KL_TILE > walk.count)
        return;
#pragma unroll 1
    for (unsigned at = threadIdx.x * 128; at < KL_TILE * SIZE; at += KL_THREADS * 128)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(array.origin + bound * SIZE + at));
}

#define KL_PREFETCH(n, type, kind)                                                                 \
    if (kind != KL_INDEX)                                                                          \
        kl_prefetch<sizeof(type)>(walk, arrays.at[n], tile + picking.lead);

/* What the threads of a block tell each other in a turn. */
typedef struct kl_notes {
    kl_warp_picks of_warps[KL_MAX_THREADS / 32];
    long long before; /* The picks before the tile that is to be delivered. */
    unsigned next;
} kl_notes;

/* With a block for each tile there is nothing to claim. The last claim leaves the counter zero. */
KL_DEVICE unsigned kl_claim(kl_posts &posts, unsigned tiles, unsigned otherwise)
{
    return gridDim.x < tiles ? atomicInc(&posts.claims, tiles + gridDim.x - 1) : otherwise;
}

KL_KERNEL kernlet_select(KL_WORK, KL_ARGUMENT(kl_picking) picking)
{
    const kl_work work = {walk, arrays, uniforms};
    kl_posts &posts = *picking.posts;
    const unsigned first_post = posts.first, tiles = walk.tiles;
    __shared__ kl_notes notes;
    if (threadIdx.x == 0)
        notes.next = kl_claim(posts, tiles, blockIdx.x);
    __syncthreads();
    unsigned tile = notes.next;
    __syncthreads();

    unsigned held = 0;   /* The tile whose picks are packed, */
    unsigned packed = 0; /* and their number. */
    unsigned summed = 0; /* Before this tile's group */
    long long sum = 0;   /* there are this many picks. */
    if (tile > KL_MILESTONE_TILES && tile < tiles) {
        summed = held = (tile - 1) & -KL_MILESTONE_TILES;
        sum = kl_read_milestone(posts, held);
    }
#pragma unroll 1
    for (bool holds = false;; holds = true) {
        const kl_share share = kl_share_of(walk, tile);
        kl_inputs inputs;
        KL_VALUES(KL_DECLARE_KEPT)
        kl_mask picked = 0;
        unsigned next = tiles;
        if (tile < tiles) {
            if (threadIdx.x == 0)
                next = kl_claim(posts, tiles, tiles);
#ifndef KL_SCRIPT_H
            KL_INPUTS(KL_PREFETCH)
#endif
            kl_hits passed;
            kl_compute(work, share, inputs, [&](int bit, const kl_results &results) {
                passed.add(bit, KL_TEST(results));
                KL_VALUES(KL_KEEP)
            });
            picked = passed.drain() & kl_real_elements(walk, share);
        }

        kl_slots slots;
        kl_count_in_warp(slots, picked, notes.of_warps);
        if (threadIdx.x < 32) {
            const kl_reading reading = kl_read_posts(posts, first_post + summed, first_post + held);
            sum += reading.in_earlier_groups;
            if (threadIdx.x == 0) {
                notes.before = sum + reading.in_group, notes.next = next;
                if (holds && held % KL_MILESTONE_TILES == 0)
                    kl_set_milestone(posts, held, sum);
                /* All the inputs have been read by now, so the count may lie inside one. */
                if (holds && held == tiles - 1)
                    *picking.count = notes.before + packed;
            }
        }
        __syncthreads();
        const unsigned picks = kl_count_in_tile(slots, notes.of_warps);
        /* The last tile fills up its group. */
        if (tile < tiles && threadIdx.x <= (tile == tiles - 1 ? ~tile % KL_POST_GROUP : 0))
            kl_post(posts, first_post + tile + threadIdx.x, threadIdx.x == 0 ? picks : 0);

        const long long before = notes.before;
        const unsigned fitting = max(min((long long)packed, picking.capacity - before), 0ll);
        if (KL_HAS_VALUES(work)) {
            KL_VALUES(KL_DELIVER)
        } else {
            kl_deliver_positions(kl_output(work, 0), before, fitting,
                                 kl_tile_bound(walk, held, false));
        }
        next = notes.next;
        __syncthreads();
        if (tile >= tiles)
            break;

        if (KL_HAS_VALUES(work)) {
            KL_VALUES(KL_PACK)
        } else {
            const unsigned bound = kl_tile_bound(walk, tile, false);
            kl_pack<2>(kl_output(work, 0), picked, slots, [&](int u, int j) {
                return (unsigned)kl_position_of(share, u * KL_WIDTH + j) - bound;
            });
        }
        summed = held, held = tile, packed = picks, tile = next;
    }

    if (threadIdx.x == 0 && kl_is_last(&picking.receipt.scratch->finished, gridDim.x)) {
        posts.milestones[0] = posts.milestones[1] = 0;
        posts.first = (first_post + tiles + KL_POST_GROUP - 1) & -KL_POST_GROUP;
        kl_send_ticket(picking.receipt);
    }
}
