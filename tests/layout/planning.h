/* Plans over addresses that are never read, so that no test here needs memory. */
#ifndef TEST_LAYOUT_PLANNING_H
#define TEST_LAYOUT_PLANNING_H

#include "base/error.h"
#include "base/util.h"
#include "layout/plan.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { BASE_ADDRESS = 1 << 20 };

static inline kernlet_status plan_operands(const kl_operand *operands, int32_t count,
                                           bool may_reorder, kl_plan *plan, kernlet_error *error)
{
    kl_shape shape = {0};
    for (int32_t i = 0; i < count; i++)
        if (operands[i].role != KL_ROLE_INDEX)
            KL_TRY(kl_broadcast(&shape, &operands[i], error));
    return kl_plan_build(&shape, operands, count, may_reorder, plan, error);
}

#endif
