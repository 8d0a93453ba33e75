/* From a plan to a variant and its kernel arguments. Plain host arithmetic. */
#ifndef KL_CUDA_ROUTE_H
#define KL_CUDA_ROUTE_H

#include "cuda/tuning.h"
#include "launch.h"
#include "layout/plan.h"

typedef struct kl_route {
    kl_variant variant;
    uint32_t shared_bytes;
    kl_walk walk;
    kl_array arrays[KL_MAX_OPERANDS];
} kl_route;

void kl_route_choose(const kl_plan *plan, kl_family family,
                     const kl_geometry geometries[KL_VARIANT_COUNT], const kl_tuning *tuning,
                     kl_route *route);

/* The part of the above for a plan with lines. It leaves the teams to kl_route_teams(). */
void kl_route_lines(const kl_plan *plan, const kl_geometry geometries[KL_VARIANT_COUNT],
                    kl_route *route);

typedef struct kl_grid {
    int64_t x, y;
} kl_grid;

/*
 * Divides the threads into teams, and the axis among blocks, for a card that holds `resident`
 * blocks. `total_bytes` is what a block hands on for each line.
 */
kl_grid kl_route_teams(const kl_plan *plan, kl_family family, const kl_geometry *geometry,
                       int64_t resident, int64_t total_bytes, kl_route *route);

#endif
