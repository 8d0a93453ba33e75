/* Launches that hold a lease, and waiting for their mail. */
#ifndef KL_CUDA_AWAIT_H
#define KL_CUDA_AWAIT_H

#include "cuda/queue.h"

/* Refuses a wait that could never end. */
kernlet_status kl_check_may_wait(const kl_visit *visit, kernlet_error *error);

/* Under capture the graph holds the lease from here on. Otherwise, end with kl_lease_end(). */
kernlet_status kl_lease_begin(const kl_visit *visit, bool needs_pinboard, kl_lease **out_lease,
                              kernlet_error *error);

/* Queues a launch that will send the lease's next ticket. */
kernlet_status kl_launch_with_ticket(kl_launch *launch, kl_grid grid, kl_lease *lease,
                                     kernlet_error *error);

/* Waits until each of the words is at least `least`. After failure the lease is not to be ended. */
kernlet_status kl_await(const kl_visit *visit, kl_lease *lease, const unsigned long long *words,
                        int64_t count, unsigned long long least, kernlet_error *error);

static inline kernlet_status kl_await_ticket(const kl_visit *visit, kl_lease *lease,
                                             kernlet_error *error)
{
    return kl_await(visit, lease, &lease->receipt.mailbox->ticket, 1, lease->receipt.ticket, error);
}

void kl_lease_end(const kl_visit *visit, kl_lease *lease);

#endif
