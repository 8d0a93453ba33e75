/*
 * Hands out a launch's turns in rising order. A counter gives out one in about 4 ns, which is less
 * often than a fast card reads a tile. So the blocks form queues, and each queue has a counter for
 * its part of the turns. There must be a block for every queue.
 */

KL_DEVICE kl_bits kl_claim_turn(kl_scratch *scratch, unsigned block)
{
    const unsigned queue = block % KL_QUEUES;
    return atomicAdd(&scratch->queues[queue].turns, 1ull) * KL_QUEUES + queue;
}

/* For one thread, once no block will claim again. */
KL_DEVICE void kl_reset_turns(kl_scratch *scratch)
{
#pragma unroll
    for (int queue = 0; queue < KL_QUEUES; queue++)
        scratch->queues[queue].turns = 0;
}
