/*
 * Hands out a launch's turns in rising order. A counter gives out one in about 4 ns, which is less
 * often than a fast card reads a tile. So the blocks form queues, and each queue has a counter for
 * its part of the turns.
 */

struct kl_queue {
    unsigned count, own;

    /* Every queue needs a block. */
    KL_METHOD kl_queue(unsigned block, unsigned blocks)
        : count(blocks < KL_QUEUES ? 1 : KL_QUEUES), own(block & (count - 1))
    {
    }
    /* For one thread of the block. It need not wait for the number until it asks for the turn. */
    KL_METHOD kl_bits draw_number(kl_scratch *scratch) const
    {
        /* Without threadIdx.y, which is 0, the assembler would share the draw with the warp. */
        return atomicAdd(&scratch->queues[own + threadIdx.y].drawn, 1ull);
    }
    KL_METHOD kl_bits turn_of(kl_bits number) const { return number * count + own; }
};

/* For one thread, once no block will claim again. */
KL_DEVICE void kl_reset_turns(kl_scratch *scratch)
{
#pragma unroll
    for (int queue = 0; queue < KL_QUEUES; queue++)
        scratch->queues[queue].drawn = 0;
}
