/* A call once it has been checked and planned. */
#ifndef KL_API_TASK_H
#define KL_API_TASK_H

#include "api/kernel.h"

/* The bytes [low, high) of an operand. */
typedef struct kl_span {
    const char *name;
    intptr_t low, high;
} kl_span;

/* It is large, and is filled only as far as the call needs. */
typedef struct kl_task {
    kernlet_context *context;
    const kernlet_call *call;
    const kl_operation *operation;
    kl_yield yield; /* The operation's; but along an axis, arrays. */
    kl_form *form;
    uint64_t uniforms[KL_MAX_UNIFORMS];
    int32_t operand_count;
    kl_operand operands[KL_MAX_OPERANDS];
    kl_plan plan;
    /* Vectors and totals, which do not follow the plan. */
    int32_t span_count;
    kl_span spans[KERNLET_MAX_ARRAYS];
    int64_t capacity;
} kl_task;

static inline bool kl_has_answer(const kl_task *task)
{
    return task->yield == KL_YIELDS_ANSWER || task->yield == KL_YIELDS_VECTORS;
}

static inline kl_span kl_answer_span(const kernlet_call *call)
{
    return (kl_span){"answer", (intptr_t)call->answer, (intptr_t)(call->answer + 1)};
}

static inline bool kl_spans_meet(kl_span a, kl_span b) { return a.low < b.high && b.low < a.high; }

#endif
