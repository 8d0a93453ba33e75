/* The CUDA back end's operations. Each runs within a visit, on its stream. */
#ifndef KL_CUDA_RUN_H
#define KL_CUDA_RUN_H

#include "cuda/code.h"
#include "layout/job.h"

/* Queues the map. No view may need a snapshot. */
kernlet_status kl_cuda_map(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                           kernlet_error *error);

/*
 * Gives a KL_REPORT_* in `answer`. If that is on the device the search is only queued; otherwise
 * the call returns when no block can still touch an array.
 */
kernlet_status kl_cuda_search(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              kl_search search, int report, int64_t *answer, bool is_on_device,
                              kernlet_error *error);

#endif
