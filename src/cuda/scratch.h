/* What a launch needs beside its arrays. No two that can run at once share any of it. */
#ifndef KL_CUDA_SCRATCH_H
#define KL_CUDA_SCRATCH_H

#include "cuda/driver.h"
#include "launch.h"

#include <stdatomic.h>

typedef struct kl_lease {
    _Alignas(64) atomic_int state;
    kl_receipt receipt;        /* With the ticket of its latest launch. */
    kl_pinboard *pinboard;     /* NULL until a launch has needed one. */
    unsigned long long stream; /* The identity of the stream on which it is queued. */
} kl_lease;

/* Of one CUDA context. It only grows, so taking a lease needs no lock. Start from NULL. */
typedef _Atomic(struct kl_bank *) kl_scratch_pool;

/*
 * The pool's context must be current. The mailbox's words are zero; leave them so. Launches on one
 * stream run in order and so may share a lease, but one that a graph will keep is its alone.
 */
kernlet_status kl_lease_take(kl_scratch_pool *pool, cu_stream stream, bool is_for_graph,
                             kl_lease **out_lease, kernlet_error *error);

kernlet_status kl_lease_need_pinboard(kl_lease *lease, kernlet_error *error);

static inline unsigned long long kl_read_mail(const unsigned long long *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* For a lease that no launch uses any longer. */
void kl_lease_return(void *lease);

/* For a lease that launches on `stream` may still use: it is free when its ticket arrives. */
void kl_lease_return_later(kl_lease *lease, cu_stream stream);

/* For a lease whose launch came to no known end: it is never handed out again. */
void kl_lease_retire(kl_lease *lease);

void kl_scratch_pool_release(kl_scratch_pool *pool);

#endif
