/* What each operation asks of the front end and of a back end. */
#ifndef KL_API_OPERATIONS_H
#define KL_API_OPERATIONS_H

#include "expr/expr.h"
#include "layout/job.h"

/* What an operation gives when it has no axis. */
typedef enum kl_yield {
    KL_YIELDS_ANSWER,  /* One int64_t. */
    KL_YIELDS_ARRAYS,  /* Outputs of the broadcast shape. */
    KL_YIELDS_VECTORS, /* Dense outputs of any length, and an answer. */
    KL_YIELDS_TOTALS   /* Outputs of one element. */
} kl_yield;

typedef struct kl_operation {
    const char *name;
    kl_family family;
    kl_purpose purpose;
    kl_yield yield;
    bool may_reorder;       /* The outcome does not depend on the order of the elements. */
    kl_reduction reduction; /* If it is one. */
} kl_operation;

/* Then it also works along an axis. */
static inline bool kl_is_reduction(const kl_operation *operation)
{
    return operation->yield == KL_YIELDS_ANSWER || operation->yield == KL_YIELDS_TOTALS;
}

kernlet_status kl_operation_of(kernlet_op op, const kl_operation **out_operation,
                               kernlet_error *error);

#endif
