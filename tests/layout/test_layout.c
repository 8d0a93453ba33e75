#include "layout/planning.h"

#include <string.h>

#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define AT(offset) ((const void *)(intptr_t)(BASE_ADDRESS + (offset)))
#define SHAPE(...) .rank = KL_COUNT_OF(LIST(__VA_ARGS__)), .shape = LIST(__VA_ARGS__)
#define STRIDES(...) .strides = LIST(__VA_ARGS__)
/* Arrays of four-byte elements. */
/* clang-format off */
#define ARRAY(label, kind, ...) {.name = (label), .role = (kind), .element_size = 4, __VA_ARGS__}
#define INDEX(which) {.name = "index", .role = KL_ROLE_INDEX, .element_size = 8, .axis = (which)}
/* clang-format on */
#define A(offset, ...) ARRAY("a", KL_ROLE_INPUT, .data = AT(offset), __VA_ARGS__)
#define B(offset, ...) ARRAY("b", KL_ROLE_INPUT, .data = AT(offset), __VA_ARGS__)
#define OUT(offset, ...) ARRAY("out", KL_ROLE_OUTPUT, .data = AT(offset), __VA_ARGS__)
#define OUT2(offset, ...) ARRAY("out2", KL_ROLE_OUTPUT, .data = AT(offset), __VA_ARGS__)

enum { MAX_ROW_OPERANDS = 3, FAR = 1 << 28 };

static kernlet_status plan_row(const kl_operand *operands, bool may_reorder, kl_plan *plan,
                               kernlet_error *error)
{
    int32_t count = 0;
    while (count < MAX_ROW_OPERANDS && operands[count].name)
        count++;
    return plan_operands(operands, count, may_reorder, plan, error);
}

static void test_dimensions_merge_and_reorder(void **state)
{
    (void)state;
    const struct {
        const char *name;
        bool may_reorder;
        kl_operand operands[MAX_ROW_OPERANDS];
        int64_t extents[KL_MAX_MERGED_RANK + 1]; /* Ends at the first 0. */
    } cases[] = {
        {"dense", false, {A(0, SHAPE(2, 3, 4)), OUT(FAR, SHAPE(2, 3, 4))}, {24}},
        {"rank 0", false, {A(0, .rank = 0), OUT(FAR, .rank = 0)}, {1}},
        {"no operands", false, {{0}}, {1}},
        {"lengths of 1", false, {A(0, SHAPE(1, 5, 1), STRIDES(7, 4, INT64_MIN))}, {5}},
        {"a row", false, {A(0, SHAPE(2, 3, 4)), B(0, SHAPE(4))}, {6, 4}},
        {"channels", false, {A(0, SHAPE(2, 3, 4, 5)), B(0, SHAPE(3, 1, 1))}, {2, 3, 20}},
        {"up to the output", false, {A(0, SHAPE(4)), OUT(FAR, SHAPE(3, 4))}, {3, 4}},
        {"transposed, in order", false, {A(0, SHAPE(3, 2), STRIDES(4, 12))}, {3, 2}},
        {"transposed, reordered", true, {A(0, SHAPE(3, 2), STRIDES(4, 12))}, {6}},
        {"rows reversed", true, {A(0, SHAPE(3, 2), STRIDES(-8, 4))}, {6}},
        {"the output leads",
         true,
         {A(0, SHAPE(3, 2)), OUT(FAR, SHAPE(3, 2), STRIDES(4, 12))},
         {2, 3}},
        {"a flat index", false, {A(0, SHAPE(3, 2)), INDEX(KL_FLAT_INDEX)}, {6}},
        {"an axis index", false, {A(0, SHAPE(3, 2, 5)), INDEX(0)}, {3, 10}},
        {"rank 12", false, {A(0, SHAPE(2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2))}, {4096}},
        {"rank 8 once merged",
         false,
         {A(0, SHAPE(2, 1, 2, 1, 2, 1, 2, 1)), B(0, SHAPE(2, 1, 2, 1, 2, 1, 2))},
         {2, 2, 2, 2, 2, 2, 2, 2}},
        {"2^63-1 elements", false, {A(0, SHAPE(INT64_MAX), STRIDES(0))}, {INT64_MAX}},
    };
    int failures = 0;
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kl_plan plan;
        kernlet_error error = {0};
        if (plan_row(cases[i].operands, cases[i].may_reorder, &plan, &error) != KERNLET_OK ||
            cases[i].extents[plan.rank] != 0 ||
            memcmp(plan.extents, cases[i].extents, (size_t)plan.rank * sizeof(int64_t)) != 0) {
            print_error("%s: wrong extents. %s\n", cases[i].name, error.message);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

static void test_empty_arrays_need_no_data(void **state)
{
    (void)state;
    const kl_operand cases[][MAX_ROW_OPERANDS] = {
        {ARRAY("a", KL_ROLE_INPUT, SHAPE(0)), ARRAY("out", KL_ROLE_OUTPUT, SHAPE(0))},
        {A(0, SHAPE(1)), ARRAY("b", KL_ROLE_INPUT, SHAPE(0))},
        {A(0, .rank = 0), ARRAY("b", KL_ROLE_INPUT, SHAPE(0, 2, 2))},
        {ARRAY("a", KL_ROLE_INPUT, SHAPE(INT64_MAX, INT64_MAX, 0))},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kl_plan plan = {.count = -1};
        assert_int_equal(plan_row(cases[i], true, &plan, NULL), KERNLET_OK);
        assert_int_equal(plan.count, 0);
    }
}

static void test_refusals_name_the_cause(void **state)
{
    (void)state;
    const int64_t huge = (INT64_C(1) << 62) - 1;
    const struct {
        kl_operand operands[MAX_ROW_OPERANDS];
        kernlet_status status;
        const char *message;
    } cases[] = {
        {{A(0, SHAPE(2)), B(0, SHAPE(0))},
         KERNLET_ERROR_SHAPE,
         "'b' has shape (0), which does not broadcast with (2)"},
        {{A(0, SHAPE(3, 1)), B(0, SHAPE(2, 4, 5))},
         KERNLET_ERROR_SHAPE,
         "(2, 4, 5), which does not broadcast with (3, 1)"},
        {{A(0, SHAPE(3, 4)), OUT(FAR, SHAPE(4))},
         KERNLET_ERROR_SHAPE,
         "'out' has shape (4), but an output needs the whole broadcast shape, (3, 4)"},
        {{A(0, SHAPE(0)), OUT(FAR, SHAPE(1))}, KERNLET_ERROR_SHAPE, "whole broadcast shape, (0)"},
        {{A(0, SHAPE(3, 0)), INDEX(2)}, KERNLET_ERROR_SHAPE, "index(2) names an axis"},
        {{A(0, SHAPE(3, -1))}, KERNLET_ERROR_ARGUMENT, "'a' has a negative length"},
        {{A(0, .rank = -1)}, KERNLET_ERROR_ARGUMENT, "'a' has a negative rank"},
        {{A(0, .rank = 2)}, KERNLET_ERROR_ARGUMENT, "its shape is NULL"},
        {{A(0, .rank = 33)}, KERNLET_ERROR_LIMIT, "the limit is 32"},
        {{ARRAY("a", KL_ROLE_INPUT, SHAPE(1))}, KERNLET_ERROR_ARGUMENT, "its data is NULL"},
        {{A(0, SHAPE(huge, 1), STRIDES(0, 0)), B(0, SHAPE(3))}, KERNLET_ERROR_LIMIT, "2^63-1"},
        {{A(0, SHAPE(10), STRIDES(huge))}, KERNLET_ERROR_ARGUMENT, "'a' reach outside"},
        {{A(0, SHAPE(2), STRIDES(huge))}, KERNLET_ERROR_ARGUMENT, "'a' reach outside"},
        {{A(0, SHAPE(2), STRIDES(INT64_MIN))}, KERNLET_ERROR_ARGUMENT, "'a' reach outside"},
        {{A(0, SHAPE(2), STRIDES(-FAR))}, KERNLET_ERROR_ARGUMENT, "'a' reach outside"},
        {{A(0, SHAPE(2, huge))}, KERNLET_ERROR_ARGUMENT, "'a' reach outside"},
        {{A(0, SHAPE(2, 1, 2, 1, 2, 1, 2, 1, 2)), B(0, SHAPE(2, 1, 2, 1, 2, 1, 2, 1))},
         KERNLET_ERROR_LIMIT,
         "limit of 8 dimensions"},
        {{OUT(0, SHAPE(1000000), STRIDES(0))}, KERNLET_ERROR_SHAPE, "'out' overlaps itself"},
        {{OUT(0, SHAPE(5), STRIDES(3))}, KERNLET_ERROR_SHAPE, "'out' overlaps itself"},
        {{OUT(0, SHAPE(9, 9), STRIDES(32, 4))}, KERNLET_ERROR_SHAPE, "'out' overlaps itself"},
        {{OUT(0, SHAPE(9)), OUT2(0, SHAPE(9))}, KERNLET_ERROR_SHAPE, "'out2' overlaps 'out'"},
        {{OUT(0, SHAPE(9)), OUT2(35, SHAPE(9))}, KERNLET_ERROR_SHAPE, "'out2' overlaps 'out'"},
    };
    int failures = 0;
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kl_plan plan;
        kernlet_error error = {0};
        const kernlet_status status = plan_row(cases[i].operands, true, &plan, &error);
        if (status != cases[i].status || !strstr(error.message, cases[i].message)) {
            print_error("row %zu, %s: status %d: %s\n", i, cases[i].message, status, error.message);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

static void test_only_endangered_inputs_need_a_snapshot(void **state)
{
    (void)state;
    const int64_t n = 100000;
    const struct {
        const char *name;
        kl_operand operands[MAX_ROW_OPERANDS];
        bool needs_snapshot;
    } cases[] = {
        {"in place", {A(0, SHAPE(n, 3)), OUT(0, SHAPE(n, 3), STRIDES(12, 4))}, false},
        {"one row", {A(0, SHAPE(4)), OUT(0, SHAPE(1, 4), STRIDES(0, 4))}, false},
        {"end to end", {A(0, SHAPE(n)), OUT(4 * n, SHAPE(n))}, false},
        {"fields", {A(14, SHAPE(n), STRIDES(22)), OUT(18, SHAPE(n), STRIDES(22))}, false},
        {"halves of a matrix",
         {A(0, SHAPE(n, n), STRIDES(8 * n, 4)), OUT(4 * n, SHAPE(n, n), STRIDES(8 * n, 4))},
         false},
        {"one half transposed",
         {A(0, SHAPE(n, n), STRIDES(4, 8 * n)), OUT(4 * n, SHAPE(n, n), STRIDES(8 * n, 4))},
         false},
        {"even and odd", {A(0, SHAPE(n), STRIDES(8)), OUT(4, SHAPE(n), STRIDES(16))}, false},
        {"shifted", {A(0, SHAPE(n)), OUT(4, SHAPE(n))}, true},
        {"one byte shared", {A(15, SHAPE(n), STRIDES(22)), OUT(18, SHAPE(n), STRIDES(22))}, true},
        {"reversed", {A(4 * (n - 1), SHAPE(n), STRIDES(-4)), OUT(0, SHAPE(n))}, true},
        {"transposed", {A(0, SHAPE(n, n), STRIDES(4, 4 * n)), OUT(0, SHAPE(n, n))}, true},
        {"its own first row", {A(0, SHAPE(n)), OUT(0, SHAPE(2, n))}, true},
    };
    int failures = 0;
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kl_plan plan;
        kernlet_error error = {0};
        if (plan_row(cases[i].operands, true, &plan, &error) != KERNLET_OK ||
            plan.views[0].needs_snapshot != cases[i].needs_snapshot) {
            print_error("%s: wrong answer. %s\n", cases[i].name, error.message);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dimensions_merge_and_reorder),
        cmocka_unit_test(test_empty_arrays_need_no_data),
        cmocka_unit_test(test_refusals_name_the_cause),
        cmocka_unit_test(test_only_endangered_inputs_need_a_snapshot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
