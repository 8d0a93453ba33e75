/* The outputs that a call needs, and the checks on those that it brings. */
#ifndef KL_API_OUTPUTS_H
#define KL_API_OUTPUTS_H

#include "api/task.h"

/* Fills in the type of each output, and returns their number. Reads the operation, yield and form.
 */
int32_t kl_output_types(const kl_task *task, kernlet_type *types);

/*
 * Checks the answer's place and the outputs. Arrays join the task's operands, and a map's widen
 * `shape`; vectors and totals become its spans.
 */
kernlet_status kl_read_outputs(kl_task *task, kl_shape *shape, kernlet_error *error);

#endif
