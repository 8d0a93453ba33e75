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

/* As kl_cpu_reduce(). Waits if the totals are on the host, or if an extreme has a filter. */
kernlet_status kl_cuda_reduce(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              const kl_reduction *reduction, const kl_totals *totals,
                              bool *out_is_empty, kernlet_error *error);

/* Waits unless `count` is on the device. */
kernlet_status kl_cuda_select(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              const kl_selection *selection, int64_t *count, bool is_on_device,
                              kernlet_error *error);

#endif
