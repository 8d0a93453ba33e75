/*
 * Find-if, which also serves find_last, any and all. The blocks take tiles in turn, from the end at
 * which the search begins. A block stops when a hit is known that nothing it has left could beat.
 */

KL_DEVICE kl_bits kl_rank(const kl_walk &walk, const kl_quest &quest, long long position)
{
    return quest.backward ? position + 1 : walk.count - position;
}

KL_DEVICE long long kl_tile_at(const kl_quest &quest, long long turn)
{
    return quest.backward ? quest.tiles - 1 - turn : turn;
}

KL_DEVICE kl_bits kl_best_known(const kl_quest &quest)
{
    return *(volatile kl_bits *)&quest.scratch->best;
}

/* Whether a hit of rank `best` makes this turn, and all later ones, needless. */
KL_DEVICE bool kl_settles(const kl_walk &walk, const kl_quest &quest, kl_bits best, long long turn)
{
    return best && (quest.report != KL_REPORT_POSITION ||
                    best >= kl_rank(walk, quest,
                                    kl_tile_bound(walk, kl_tile_at(quest, turn), quest.backward)));
}

/* The best rank among this thread's share of a tile, or 0. */
KL_DEVICE kl_bits kl_search_tile(const kl_walk &walk, const kl_arrays &arrays,
                                 const kl_uniforms &uniforms, const kl_quest &quest, long long tile)
{
    const kl_share share = kl_share_of(walk, tile);
    unsigned hits[KL_UNROLL] = {};
    kl_compute(walk, arrays, uniforms, share, [&](int u, int j, const kl_results &results) {
        if (results.out0)
            hits[u] |= 1u << j;
    });

    const unsigned no_hits = quest.wanted ? 0 : (1u << KL_WIDTH) - 1;
    unsigned any = 0;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        any |= hits[u] ^= no_hits;
    if (!any)
        return 0;

    kl_bits best = 0;
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const long long position = share.positions[u];
        const int before = min(max(-position, 0ll), (long long)KL_WIDTH);
        const int within = min(max(walk.count - position, 0ll), (long long)KL_WIDTH);
        const unsigned real = hits[u] & ~0u << before & ~(~0u << within);
        const int j = quest.backward ? 31 - __clz(real) : __ffs(real) - 1;
        if (real)
            best = max(best, kl_rank(walk, quest, position + j));
    }
    return best;
}

/* Only thread 0 gets the result. */
KL_DEVICE kl_bits kl_block_best(kl_bits best)
{
    __shared__ kl_bits of_warp[KL_THREADS / 32];
    if (!__syncthreads_or(best != 0))
        return 0;
#pragma unroll
    for (int apart = 16; apart > 0; apart /= 2)
        best = max(best, __shfl_xor_sync(~0u, best, apart));
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = best;
    __syncthreads();
    if (threadIdx.x == 0) {
#pragma unroll
        for (int warp = 1; warp < KL_THREADS / 32; warp++)
            best = max(best, of_warp[warp]);
    }
    return best;
}

/* The last block to finish reports, and leaves the scratch ready for another launch. */
KL_DEVICE void kl_report(const kl_walk &walk, const kl_quest &quest, kl_bits best)
{
    volatile kl_bits *mail = quest.mail;
    if (!quest.scratch) {
        mail[blockIdx.x] = best + 1;
        return;
    }
    if (best) {
        atomicMax(&quest.scratch->best, best);
        __threadfence();
    }
    if (atomicInc(&quest.scratch->finished, gridDim.x - 1) != gridDim.x - 1)
        return;
    __threadfence();
    best = atomicExch(&quest.scratch->best, 0);
    if (quest.answer)
        *quest.answer = kl_answer(quest.report, quest.backward, walk.count, best);
    *mail = best + 1;
}

extern "C" __global__ void __launch_bounds__(KL_THREADS, KL_MIN_BLOCKS)
    kernlet_kernel(const __grid_constant__ kl_walk walk, const __grid_constant__ kl_arrays arrays,
                   const __grid_constant__ kl_uniforms uniforms,
                   const __grid_constant__ kl_quest quest)
{
    const bool listens = threadIdx.x == 0 && quest.scratch;
    /* Once every block has asked for a tile, even an early hit must wait for them all to arrive. */
    if (listens && blockIdx.x >= quest.scouts) {
        const unsigned start = clock();
        while ((unsigned)clock() - start < quest.patience) {
        }
    }

    kl_bits best = 0;
    for (long long turn = blockIdx.x; turn < quest.tiles; turn += gridDim.x) {
        if (turn >= quest.scouts) {
            const kl_bits known = listens ? max(best, kl_best_known(quest)) : best;
            if (__syncthreads_or(kl_settles(walk, quest, known, turn)))
                break;
        }
        best = max(best, kl_search_tile(walk, arrays, uniforms, quest, kl_tile_at(quest, turn)));
    }
    best = kl_block_best(best);
    if (threadIdx.x == 0)
        kl_report(walk, quest, best);
}
