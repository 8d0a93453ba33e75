/*
 * Hands out a launch's turns in rising order. A counter gives out one in about 4 ns, which is less
 * often than a fast card reads a tile. So the blocks form queues, and each queue has a counter for
 * its part of the turns. There must be a block for every queue.
 */

/* For one thread of the block. It need not wait for the number until it asks for the turn. */
KL_DEVICE kl_bits kl_draw_number(kl_scratch *scratch, unsigned block)
{
    /* Were threadIdx.y not added, which is 0, the assembler would share the draw with the warp. */
    return atomicAdd(&scratch->queues[block % KL_QUEUES + threadIdx.y].drawn, 1ull);
}

KL_DEVICE kl_bits kl_turn_of(kl_bits number, unsigned block)
{
    return number * KL_QUEUES + block % KL_QUEUES;
}

/* For one thread, once no block will claim again. */
KL_DEVICE void kl_reset_turns(kl_scratch *scratch)
{
#pragma unroll
    for (int queue = 0; queue < KL_QUEUES; queue++)
        scratch->queues[queue].drawn = 0;
}
