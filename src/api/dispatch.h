/* Runs a checked and planned call on the back end where its arrays are. */
#ifndef KL_API_DISPATCH_H
#define KL_API_DISPATCH_H

#include "api/kernel.h"

typedef struct kl_task {
    kernlet_context *context;
    const kernlet_call *call;
    const kl_operation *operation;
    kl_form *form;
    uint64_t uniforms[KL_MAX_UNIFORMS];
    kl_operand operands[KL_MAX_OPERANDS];
    kl_plan plan;
} kl_task;

kernlet_status kl_dispatch(kl_task *task, kernlet_error *error);

#endif
