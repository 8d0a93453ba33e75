/* From a plan to a variant and its kernel arguments. Plain host arithmetic. */
#ifndef KL_CUDA_ROUTE_H
#define KL_CUDA_ROUTE_H

#include "cuda/tuning.h"
#include "launch.h"
#include "layout/plan.h"

typedef struct kl_route {
    kl_variant variant;
    int64_t tiles;
    uint32_t shared_bytes;
    kl_walk walk;
    kl_array arrays[KL_MAX_OPERANDS];
} kl_route;

void kl_route_choose(const kl_plan *plan, const kl_geometry geometries[KL_VARIANT_COUNT],
                     const kl_tuning *tuning, kl_route *route);

#endif
