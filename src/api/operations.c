#include "api/operations.h"

#include "base/error.h"
#include "base/util.h"

#define SEARCH(purpose, may_reorder, wanted, backward, report_)                                    \
    KL_FAMILY_SEARCH, purpose, KL_YIELDS_ANSWER, may_reorder,                                      \
    {                                                                                              \
        KL_REDUCER_SEARCH, {wanted, backward}, .report = (report_)                                 \
    }
#define EXTREME(purpose, is_position)                                                              \
    KL_FAMILY_GREATEST, purpose, KL_YIELDS_TOTALS, !(is_position),                                 \
    {                                                                                              \
        KL_REDUCER_GREATEST, .gives_position = (is_position),                                      \
                             .is_reversed = (purpose) == KL_PURPOSE_LEAST                          \
    }
#define MAP KL_FAMILY_MAP, KL_PURPOSE_STORE, KL_YIELDS_ARRAYS, .may_reorder = true

enum { IN_ORDER, ANY_ORDER };
enum { FOR_ZERO, FOR_NON_ZERO };
enum { FORWARD, BACKWARD };
enum { VALUE, POSITION };

/* clang-format off */
static const kl_operation operations[] = {
    [KERNLET_OP_FIND] =
        {"find", SEARCH(KL_PURPOSE_TEST, IN_ORDER, FOR_NON_ZERO, FORWARD, KL_REPORT_POSITION)},
    [KERNLET_OP_FIND_LAST] =
        {"find_last", SEARCH(KL_PURPOSE_TEST, IN_ORDER, FOR_NON_ZERO, BACKWARD, KL_REPORT_POSITION)},
    [KERNLET_OP_ANY] =
        {"any", SEARCH(KL_PURPOSE_TEST, ANY_ORDER, FOR_NON_ZERO, FORWARD, KL_REPORT_FOUND)},
    [KERNLET_OP_ALL] =
        {"all", SEARCH(KL_PURPOSE_EVERY, ANY_ORDER, FOR_ZERO, FORWARD, KL_REPORT_NOT_FOUND)},
    [KERNLET_OP_MAP] = {"map", MAP},
    [KERNLET_OP_LOAD] = {"load", MAP},
    [KERNLET_OP_COUNT] = {"count", KL_FAMILY_COUNT_MATCHES, KL_PURPOSE_TEST, KL_YIELDS_ANSWER,
                          ANY_ORDER, {.reducer = KL_REDUCER_COUNT}},
    [KERNLET_OP_WHERE] = {"where", KL_FAMILY_SELECT, KL_PURPOSE_TEST, .yield = KL_YIELDS_VECTORS},
    [KERNLET_OP_SELECT] = {"select", KL_FAMILY_SELECT, KL_PURPOSE_KEEP, .yield = KL_YIELDS_VECTORS},
    [KERNLET_OP_SUM] = {"sum", KL_FAMILY_SUM, KL_PURPOSE_SUM, KL_YIELDS_TOTALS,
                        ANY_ORDER, {.reducer = KL_REDUCER_SUM}},
    [KERNLET_OP_MIN] = {"min", EXTREME(KL_PURPOSE_LEAST, VALUE)},
    [KERNLET_OP_MAX] = {"max", EXTREME(KL_PURPOSE_GREATEST, VALUE)},
    [KERNLET_OP_ARGMIN] = {"argmin", EXTREME(KL_PURPOSE_LEAST, POSITION)},
    [KERNLET_OP_ARGMAX] = {"argmax", EXTREME(KL_PURPOSE_GREATEST, POSITION)},
};
/* clang-format on */

const char *kernlet_op_name(kernlet_op op)
{
    return (size_t)op < KL_COUNT_OF(operations) ? operations[op].name : NULL;
}

kernlet_status kl_operation_of(kernlet_op op, const kl_operation **out_operation,
                               kernlet_error *error)
{
    if (!kernlet_op_name(op))
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_OP_* operation", op);
    *out_operation = &operations[op];
    return KERNLET_OK;
}
