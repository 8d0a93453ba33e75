/* What a search needs beside its arrays. No two launches in flight share any of it. */
#ifndef KL_CUDA_SCRATCH_H
#define KL_CUDA_SCRATCH_H

#include "cuda/driver.h"
#include "launch.h"

#include <stdatomic.h>

typedef _Atomic(unsigned long long) kl_mail;

typedef struct kl_lease {
    _Alignas(64) atomic_int state;
    kl_scratch *scratch; /* On the device, and zero between launches. */
    kl_mail *mail;       /* KL_MAX_MAILED_BLOCKS words of mapped host memory. */
} kl_lease;

/* Of one CUDA context. It only grows, so taking a lease needs no lock. Start from NULL. */
typedef _Atomic(struct kl_bank *) kl_scratch_pool;

/* The pool's context must be current. The mail is zero; leave all but its first word so. */
kernlet_status kl_lease_take(kl_scratch_pool *pool, kl_lease **out_lease, kernlet_error *error);

/* For a lease that no launch uses any longer. */
void kl_lease_return(void *lease);

/* For a lease that a queued launch uses: it returns itself when the first mail arrives. */
void kl_lease_return_later(kl_lease *lease);

/* For a lease whose launch came to no known end: it is never handed out again. */
void kl_lease_retire(kl_lease *lease);

void kl_scratch_pool_release(kl_scratch_pool *pool);

#endif
