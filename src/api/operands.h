/* Checks a call's operands against the kernel, and describes them to the planner. */
#ifndef KL_API_OPERANDS_H
#define KL_API_OPERANDS_H

#include "expr/expr.h"
#include "layout/plan.h"

static inline bool kl_is_array(const kernlet_arg *arg)
{
    return arg->kind == KERNLET_ARG_VECTOR || arg->kind == KERNLET_ARG_ARRAY;
}

kernlet_status kl_check_arg_count(const kl_signature *signature, const kernlet_arg *args,
                                  int32_t arg_count, kernlet_error *error);

kernlet_status kl_read_scalar(const kl_parameter *parameter, const kernlet_arg *arg,
                              kl_scalar *out_scalar, kernlet_error *error);

/* Widens `shape` by the array's. `advice` ends the message about a wrong type. */
kernlet_status kl_read_array(const char *name, kl_role role, kernlet_type type, const char *advice,
                             const kernlet_arg *arg, kl_operand *operand, kl_shape *shape,
                             kernlet_error *error);

/* Reads the used scalars, and broadcasts every array that is given, whether used or not. */
kernlet_status kl_read_args(const kl_signature *signature, const kernlet_arg *args,
                            int32_t arg_count, kl_scalar *scalars, kl_shape *shape,
                            kernlet_error *error);

/* Describes each of the program's inputs, from `args` that kl_read_args() has accepted. */
void kl_describe_inputs(const kl_signature *signature, const kl_program *program,
                        const kernlet_arg *args, kl_operand *operands);

#endif
