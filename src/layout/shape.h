/* Checks on shapes, for the planner. The rest are in plan.h. */
#ifndef KL_LAYOUT_SHAPE_H
#define KL_LAYOUT_SHAPE_H

#include "layout/plan.h"

/* `wanted` says in words what the shape is. */
kernlet_status kl_shape_admit_output(const kl_shape *shape, const char *wanted,
                                     const kl_operand *output, kernlet_error *error);

/* An index must name one of the shape's axes. */
kernlet_status kl_shape_admit_index(const kl_shape *shape, const kl_operand *index,
                                    kernlet_error *error);

#endif
