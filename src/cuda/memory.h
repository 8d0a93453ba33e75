/* Allocating, copying and ordering on a GPU. Each runs within a visit, on its stream. */
#ifndef KL_CUDA_MEMORY_H
#define KL_CUDA_MEMORY_H

#include "cuda/site.h"
#include "layout/snapshot.h"

kernlet_status kl_cuda_allocate(int64_t bytes, void **out_memory, kernlet_error *error);
void kl_cuda_free(void *memory);

/* In either direction. Waits for the copy. */
kernlet_status kl_cuda_copy(const kl_visit *visit, void *to, const void *from, int64_t bytes,
                            kernlet_error *error);

/* Queues the writing of -1, 0 or 1. */
kernlet_status kl_cuda_store_answer(const kl_visit *visit, int64_t *answer, int64_t value,
                                    kernlet_error *error);

/* Queues the writing of zeros. */
kernlet_status kl_cuda_clear(const kl_visit *visit, void *memory, int64_t bytes,
                             kernlet_error *error);

/* Queues a copy of the rows into new memory. Free it, after failure too, with the function below.
 */
kernlet_status kl_cuda_snapshot(const kl_visit *visit, const kl_snapshot *snapshot, void **out_copy,
                                kernlet_error *error);
void kl_cuda_snapshot_free(const kl_visit *visit, void *copy);

/* Makes the visit's stream wait for the work now queued on `producer`. */
kernlet_status kl_cuda_follow(const kl_visit *visit, cu_stream producer, kernlet_error *error);

#endif
