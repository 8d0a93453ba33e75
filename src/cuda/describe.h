/* A plan's views, in the terms in which the templates find an element. */
#ifndef KL_CUDA_DESCRIBE_H
#define KL_CUDA_DESCRIBE_H

#include "launch.h"
#include "layout/plan.h"

kl_period kl_period_of(int64_t length);

/* Fills the count, the periods and an array for each view. With an axis, positions are lines. */
void kl_describe_plan(const kl_plan *plan, int32_t width, kl_walk *walk, kl_array *arrays);

#endif
