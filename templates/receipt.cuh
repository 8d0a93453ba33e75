/* How blocks learn that they are the last, and how the host learns that a launch has ended. */

/* For one thread of each of `blocks` blocks. The last sees the others' writes; the counter wraps.
 */
KL_DEVICE bool kl_is_last(unsigned *counter, unsigned blocks)
{
    if (blocks == 1)
        return true;
    __threadfence();
    if (atomicInc(counter, blocks - 1) != blocks - 1)
        return false;
    __threadfence();
    return true;
}

/* The same for all the threads of a block. */
KL_DEVICE bool kl_is_last_block(unsigned *counter, unsigned blocks)
{
    __syncthreads();
    return __syncthreads_or(threadIdx.x == 0 && kl_is_last(counter, blocks));
}

/* For one thread, once nothing more is read or written. */
KL_DEVICE void kl_send_ticket(const kl_receipt &receipt)
{
    __threadfence_system();
    *(volatile kl_bits *)&receipt.mailbox->ticket = receipt.ticket;
}
