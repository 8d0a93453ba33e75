/*
 * Find-if, which also serves find_last, any and all. Tiles are handed out in turns, from the end at
 * which the search begins, so no block falls behind. A hit makes the turns past a horizon needless.
 */

#ifndef KL_TURN_TILES
#define KL_TURN_TILES 1 /* The evaluator's tiles are small, so it takes several as one. */
#endif

/* The first turn whose positions all lie beyond those of this one. */
KL_DEVICE long long kl_horizon_of(const kl_walk &walk, long long turn)
{
#if KL_IS_TILED
    /* A band of tiles is one run of positions, but for chunks that reach into the next. */
    return (kl_band_of(walk.tiling, turn) + 1 + walk.tiling.is_ragged) * walk.tiling.across.length;
#else
    return turn + 1;
#endif
}

/* The best rank among this thread's share of a tile, or 0. */
KL_DEVICE kl_bits kl_search_tile(const kl_work &work, const kl_question &question, long long tile)
{
    const kl_share share = kl_share_of(work.walk, tile);
    kl_inputs inputs;
    kl_hits passed;
    kl_compute(work, share, inputs,
               [&](int bit, const kl_results &results) { passed.add(bit, KL_TEST(results)); });
    kl_mask hits = passed.drain() ^ (question.wanted ? 0 : kl_first_bits(KL_UNROLL * KL_WIDTH));
    if (!hits || !(hits &= kl_real_elements(work.walk, share)))
        return 0;
    return kl_rank(question, work.walk.count, kl_position_of(share, kl_best_bit(question, hits)));
}

/* Only thread 0 learns it. */
KL_DEVICE kl_bits kl_block_best(kl_bits best)
{
    __shared__ kl_bits of_warps[KL_MAX_THREADS / 32];
#pragma unroll 1
    for (int apart = 16; apart > 0; apart /= 2)
        best = max(best, __shfl_xor_sync(~0u, best, apart));
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = best;
    __syncthreads();
#pragma unroll 1
    for (int warp = 1; warp < KL_THREADS / 32; warp++)
        best = max(best, of_warps[warp]);
    return best;
}

enum { KL_ONE_HIT = 1 << 16 };

/* The last block to finish reports, and leaves the scratch ready for another launch. */
KL_DEVICE void kl_report(const kl_walk &walk, const kl_quest &quest, kl_bits best)
{
    kl_scratch *scratch = quest.receipt.scratch;
    volatile kl_mailbox *mailbox = quest.receipt.mailbox;
    if (!scratch) {
        mailbox->words[blockIdx.x] = best + 1;
        return;
    }
    if (best) {
        atomicMax(&scratch->best, best);
        __threadfence(); /* Also for a number that was drawn ahead, and never looked at. */
    }
    /* The count says whether any block had a hit, which can spare the last a trip to memory. */
    const unsigned own = 1 + (best ? KL_ONE_HIT : 0);
    const unsigned finished = atomicAdd(&scratch->finished, own) + own;
    if (finished % KL_ONE_HIT != gridDim.x)
        return;
    if (finished - own >= KL_ONE_HIT) {
        __threadfence();
        best = *(volatile kl_bits *)&scratch->best;
    }
    if (quest.answer)
        *quest.answer = kl_answer(quest.question.report, quest.question.backward, walk.count, best);
    else
        mailbox->words[0] = best + 1;
    scratch->needless = scratch->best = scratch->finished = 0;
    kl_reset_turns(scratch);
    __threadfence();
    mailbox->ticket = quest.receipt.ticket;
}

/* What thread 0 learns of the block's next turn. */
struct kl_prospect {
    const kl_queue queue = {blockIdx.x, gridDim.x};
    kl_bits needless = 0, number = 0;

    KL_METHOD void draw(const kl_quest &quest)
    {
        needless = *(volatile kl_bits *)&quest.receipt.scratch->needless;
        number = queue.draw_number(quest.receipt.scratch);
    }
    /* It is one past the last if it is needless. */
    KL_METHOD long long turn(const kl_walk &walk, const kl_quest &quest) const
    {
        const kl_bits turn = quest.scouts + queue.turn_of(number);
        return turn < walk.tiles - needless ? turn : walk.tiles;
    }
};

KL_KERNEL kernlet_find(KL_WORK, KL_ARGUMENT(kl_quest) quest)
{
    const kl_work work = {walk, arrays, uniforms};
    __shared__ long long next_turn;
    bool has_turn = blockIdx.x < quest.scouts;
    /* Once every block has asked for a tile, even an early hit must wait for them all to arrive. */
    if (!has_turn && threadIdx.x == 0) {
        const unsigned start = clock();
#pragma unroll 1
        while ((unsigned)clock() - start < quest.patience) {
        }
    }

    kl_bits best = 0;
    bool has_hit = false;
    long long horizon = walk.tiles;
#pragma unroll 1
    for (long long turn = blockIdx.x; turn < horizon; turn = next_turn, has_turn = true) {
        kl_prospect next;
        if (threadIdx.x == 0 && quest.draws_ahead)
            next.draw(quest);
        if (has_turn) {
            const long long tile = quest.question.backward ? walk.tiles - 1 - turn : turn;
#pragma unroll 1
            for (int i = 0; i < KL_TURN_TILES; i++)
                best = max(best, kl_search_tile(work, quest.question, tile * KL_TURN_TILES + i));
        }
        if (__syncthreads_or(best != 0) && !has_hit) {
            has_hit = true;
            horizon = min(horizon, kl_horizon_of(walk, turn));
            if (threadIdx.x == 0 && quest.receipt.scratch)
                atomicMax(&quest.receipt.scratch->needless, (kl_bits)(walk.tiles - horizon));
        }
        if (quest.scouts >= horizon || (has_hit && !KL_IS_TILED))
            break;
        if (threadIdx.x == 0) {
            if (!quest.draws_ahead)
                next.draw(quest);
            next_turn = next.turn(walk, quest);
        }
        __syncthreads();
    }
    if (has_hit)
        best = kl_block_best(best);
    if (threadIdx.x == 0)
        kl_report(walk, quest, best);
}
