/*
 * Where and select, in one pass. The blocks are all resident, and take a tile each in every turn.
 * A block packs its tile's picks into shared memory and posts their number. It writes them a turn
 * later, when it can add up the other blocks' numbers without waiting for them.
 */

/* A post is a turn's tag and then a count. Two turns' posts are live at a time. */
enum { KL_POSTS = KL_COUNTERS / 2, KL_COUNT_BITS = 16 };

KL_DEVICE unsigned *kl_posts_of(const kl_picking &picking, unsigned turn)
{
    return picking.pinboard->counters + turn % 2 * KL_POSTS;
}

KL_DEVICE unsigned kl_tag_of(unsigned turn) { return turn % 0x8000 + 1; }

/* This thread's part of the counts of a turn: all blocks' in the high half, earlier ones' below. */
KL_DEVICE kl_bits kl_read_posts(const kl_picking &picking, unsigned turn)
{
    unsigned earlier = 0, all = 0;
#pragma unroll 1
    for (unsigned first = threadIdx.x * 4; first < gridDim.x;) {
        const uint4 four = __ldcv((const uint4 *)(kl_posts_of(picking, turn) + first));
        const unsigned posts[4] = {four.x, four.y, four.z, four.w};
        bool has_all = true;
#pragma unroll
        for (unsigned i = 0; i < 4; i++)
            has_all &= first + i >= gridDim.x || posts[i] >> KL_COUNT_BITS == kl_tag_of(turn);
        if (!has_all) {
            __nanosleep(20);
            continue;
        }
#pragma unroll
        for (unsigned i = 0; i < 4; i++) {
            all += (unsigned short)posts[i];
            earlier += first + i < blockIdx.x ? (unsigned short)posts[i] : 0;
        }
        first += KL_THREADS * 4;
    }
    return (kl_bits)all << 32 | earlier;
}

/* The sum of the lanes up to this one. */
KL_DEVICE kl_bits kl_scan_warp(kl_bits value, int lanes = 32)
{
#pragma unroll
    for (int apart = 1; apart < lanes; apart *= 2) {
        const kl_bits below = __shfl_up_sync(~0u, value, apart);
        value += threadIdx.x % 32 >= apart ? below : 0;
    }
    return value;
}

typedef struct kl_standing {
    kl_bits slots;  /* For each of the thread's chunks, 16 bits: where its picks go in the tile. */
    unsigned picks; /* Of the whole tile. */
    kl_bits posted; /* The whole block's kl_read_posts(). */
} kl_standing;

/* The chunks' counts are scanned side by side, as fields of one word. */
KL_DEVICE kl_standing kl_take_stock(kl_mask picked, kl_bits posted)
{
    enum { WARPS = KL_MAX_THREADS / 32 };
    __shared__ kl_bits warp_counts[WARPS], warp_posts[WARPS];
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    kl_bits own = 0;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        own |= (kl_bits)__popc(picked >> u * KL_WIDTH & kl_first_bits(KL_WIDTH)) << u * 16;
    const kl_bits in_warp = kl_scan_warp(own);
    if (warp * 32 * 4 < gridDim.x)
        posted = kl_scan_warp(posted);
    if (lane == 31)
        warp_counts[warp] = in_warp, warp_posts[warp] = posted;
    __syncthreads();

    const bool is_warp = lane < KL_THREADS / 32;
    const kl_bits of_lane = is_warp ? warp_counts[lane] : 0;
    const kl_bits through = kl_scan_warp(of_lane, WARPS);
    const kl_bits in_tile = __shfl_sync(~0u, through, WARPS - 1);
    const kl_bits earlier_warps = __shfl_sync(~0u, through - of_lane, warp);
    posted = __shfl_sync(~0u, kl_scan_warp(is_warp ? warp_posts[lane] : 0, WARPS), WARPS - 1);
    /* Multiplying by ones adds to each field those below it. */
    const kl_bits through_pass = in_tile * 0x0001000100010001;
    return {through_pass - in_tile + earlier_warps + in_warp - own, (unsigned)(through_pass >> 48),
            posted};
}

template <int SIZE>
KL_DEVICE char *kl_staged(const kl_array &output, unsigned slot)
{
    return kl_shared + output.stage + slot * SIZE;
}

/* The evaluator stages 8 bytes, whatever the output's size. */
#define KL_PACK(n, type)                                                                           \
    kl_write_element<sizeof(type)>(kl_staged<sizeof(type)>(kl_output(work, n), slot),              \
                                   kl_get<sizeof(type)>(kept##n.at[u].words, j));
#define KL_DELIVER(n, type)                                                                        \
    {                                                                                              \
        const kl_array &output = kl_output(work, n);                                               \
        const int size = sizeof(type) < 8 ? sizeof(type) : output.size;                            \
        kl_store(output.origin + (start + slot) * size, size,                                      \
                 kl_read_element<sizeof(type)>(kl_staged<sizeof(type)>(output, slot)));            \
    }

/* Writes the packed picks of the tile that begins at position `bound`, from `start` on. */
KL_DEVICE void kl_deliver(const kl_work &work, long long bound, long long start, int picks)
{
    const kl_array &positions = kl_output(work, 0);
#pragma unroll 1
    for (int slot = threadIdx.x; slot < picks; slot += KL_THREADS) {
        if (KL_HAS_VALUES(work)) {
            KL_VALUES(KL_DELIVER)
        } else {
            kl_store(positions.origin + (start + slot) * 8, 8,
                     bound + (short)kl_read_element<2>(kl_staged<2>(positions, slot)));
        }
    }
}

KL_KERNEL kernlet_select(KL_WORK, KL_ARGUMENT(kl_picking) picking)
{
    const kl_work work = {walk, arrays, uniforms};
    long long count = 0; /* Of the turns that have been delivered. */
    unsigned packed = 0;
#pragma unroll 1
    for (long long tile = blockIdx.x, turn = 0;; tile += gridDim.x, turn++) {
        const kl_share share = kl_share_of(walk, tile);
        KL_VALUES(KL_DECLARE_KEPT)
        kl_hits passed;
        kl_mask picked = 0;
        if (tile < walk.tiles) {
            kl_inputs inputs;
            kl_compute(work, share, inputs, [&](int bit, const kl_results &results) {
                passed.add(bit, KL_TEST(results));
                KL_VALUES(KL_KEEP)
            });
            picked = passed.drain() & kl_real_elements(walk, share);
        }

        const kl_standing standing =
            kl_take_stock(picked, turn > 0 ? kl_read_posts(picking, turn - 1) : 0);
        const bool is_over = tile - blockIdx.x >= walk.tiles;
        if (threadIdx.x == 0 && !is_over)
            *(volatile unsigned *)&kl_posts_of(picking, turn)[blockIdx.x] =
                kl_tag_of(turn) << KL_COUNT_BITS | standing.picks;

        const long long start = count + (unsigned)standing.posted;
        kl_deliver(work, kl_tile_bound(walk, tile - gridDim.x, false), start,
                   max(min((long long)packed, picking.capacity - start), 0ll));
        count += standing.posted >> 32;
        if (is_over)
            break;

        __syncthreads();
        packed = standing.picks;
        const long long bound = kl_tile_bound(walk, tile, false);
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++) {
            unsigned slot = (unsigned short)(standing.slots >> u * 16);
#pragma unroll
            for (int j = 0; j < KL_WIDTH; j++) {
                if (!(picked >> (u * KL_WIDTH + j) & 1))
                    continue;
                if (KL_HAS_VALUES(work)) {
                    KL_VALUES(KL_PACK)
                } else {
                    kl_write_element<2>(kl_staged<2>(kl_output(work, 0), slot),
                                        kl_position_of(share, u * KL_WIDTH + j) - bound);
                }
                slot++;
            }
        }
    }

    if (!kl_is_last_block(&picking.receipt.scratch->finished, gridDim.x))
        return;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += KL_THREADS)
        kl_posts_of(picking, 0)[block] = kl_posts_of(picking, 1)[block] = 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        *picking.count = count;
        kl_send_ticket(picking.receipt);
    }
}
