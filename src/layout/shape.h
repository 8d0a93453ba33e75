/* Checks on shapes, for the planner. kl_broadcast() is in plan.h. */
#ifndef KL_LAYOUT_SHAPE_H
#define KL_LAYOUT_SHAPE_H

#include "layout/plan.h"

kernlet_status kl_shape_count(const kl_shape *shape, int64_t *out_count, kernlet_error *error);

/* An output must have the whole shape, and an index must name one of its axes. */
kernlet_status kl_shape_admit(const kl_shape *shape, const kl_operand *operand,
                              kernlet_error *error);

#endif
