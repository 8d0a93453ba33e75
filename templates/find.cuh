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
    const long long bound = kl_tile_bound(walk, kl_tile_at(quest, turn), quest.backward);
    return best && best >= kl_rank(walk, quest, bound);
}

/* Left to itself the compiler spends a select and an OR on this, and bytes then outrun the ALU. */
KL_DEVICE void kl_add_if(unsigned &sum, unsigned term, unsigned condition)
{
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p add.u32 %0, %0, %1; }"
        : "+r"(sum)
        : "r"(term), "r"(condition));
}

/* The best rank among this thread's share of a tile, or 0. */
KL_DEVICE kl_bits kl_search_tile(const kl_walk &walk, const kl_arrays &arrays,
                                 const kl_uniforms &uniforms, const kl_quest &quest, long long tile)
{
    const kl_share share = kl_share_of(walk, tile);
    unsigned words[2] = {};
    kl_compute(walk, arrays, uniforms, share, [&](int u, int j, const kl_results &results) {
        kl_add_if(words[(u * KL_WIDTH + j) / 32], 1u << (u * KL_WIDTH + j) % 32, results.out0);
    });
    kl_mask hits = words[0] | (kl_bits)words[1] << 32;
    if (!quest.wanted)
        hits ^= (kl_mask)-1 >> (sizeof hits * 8 - KL_UNROLL * KL_WIDTH);
    if (!hits || !(hits &= kl_real_elements(walk, share)))
        return 0;
    const int bit = 63 - __clzll(quest.backward ? hits : hits & -hits);
    return kl_rank(walk, quest, kl_position_of(share, bit));
}

KL_DEVICE kl_bits kl_block_best(kl_bits best)
{
    __shared__ kl_bits of_block;
    if (threadIdx.x == 0)
        of_block = 0;
    if (!__syncthreads_or(best != 0))
        return 0;
#pragma unroll 1
    for (int apart = 16; apart > 0; apart /= 2)
        best = max(best, __shfl_xor_sync(~0u, best, apart));
    if (threadIdx.x % 32 == 0)
        atomicMax(&of_block, best);
    __syncthreads();
    return of_block;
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
#pragma unroll 1
        while ((unsigned)clock() - start < quest.patience) {
        }
    }

    kl_bits best = 0;
#pragma unroll 1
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
