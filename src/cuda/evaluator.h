/* The evaluator: one kernel that takes any small program as data. */
#ifndef KL_CUDA_EVALUATOR_H
#define KL_CUDA_EVALUATOR_H

#include "cuda/code.h"

/* Emits it into `source`, which the order refers to. Release that after failure too. */
kernlet_status kl_evaluator_order(kl_buffer *source, kl_order *order, kernlet_error *error);

/*
 * Gives the kernel that may stand in for the code's own, or NULL: if no cache has the evaluator, or
 * if the compiled kernel is to be had and might answer otherwise. A graph is worth the wait, too.
 */
kernlet_status kl_evaluator_find(const kl_cuda_code *code, const kl_visit *visit,
                                 kl_shelved **out_item, kernlet_error *error);

#endif
