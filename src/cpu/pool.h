/* A parallel-for that serves concurrent callers without a lock and survives fork. */
#ifndef KL_CPU_POOL_H
#define KL_CPU_POOL_H

#include <stdint.h>

/* A worker stays awake this long after a task: about what it costs to sleep and be woken. */
enum { KL_POOL_SPIN_NANOSECONDS = 50000 };

typedef struct kl_pool kl_pool;

/* Starts no thread yet. NULL if memory ran out. */
kl_pool *kl_pool_create(int32_t worker_count);

/* Accepts NULL. */
void kl_pool_destroy(kl_pool *pool);

/* Takes pieces of the work until none is left. */
typedef void kl_pool_task(void *work, int32_t seat);

/*
 * Calls the task on this thread in seat 0, and on up to `helper_count` workers in the seats after
 * it. Workers that are busy, late or could not be started take no part. Returns when every call
 * has.
 */
void kl_pool_run(kl_pool *pool, int32_t helper_count, kl_pool_task *task, void *work);

#endif
