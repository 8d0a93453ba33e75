/* What each operation asks of the front end and of a back end. */
#ifndef KL_API_OPERATIONS_H
#define KL_API_OPERATIONS_H

#include "cuda/tuning.h"
#include "expr/expr.h"
#include "layout/job.h"

typedef struct kl_operation {
    const char *name;
    kl_family family;
    kl_purpose purpose;
    bool may_reorder; /* The answer does not depend on the order of the elements. */
    kl_search search;
    int report;
} kl_operation;

kernlet_status kl_operation_of(kernlet_op op, const kl_operation **out_operation,
                               kernlet_error *error);

#endif
