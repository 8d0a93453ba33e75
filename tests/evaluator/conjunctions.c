/* The evaluator takes a conjunction apart. Its terms may be shared, constant, slow or results. */
#include "support/support.h"

enum { LENGTH = 5000 };

static int64_t selected_sum(const test_backend *backend, const char *expression, const char *filter)
{
    int32_t values[LENGTH];
    for (int32_t i = 0; i < LENGTH; i++)
        values[i] = i * 37 % 101 - 20;
    test_array x = test_input(backend, values, sizeof values, 0);
    test_array picks = test_output(backend, sizeof values, 0);
    const test_source source = {"int x[], bool yes, bool no", expression, "i32", 0};
    kernlet_kernel *kernel = test_compile_filtered(backend, &source, filter);
    const kernlet_arg args[] = {test_vector(x.data, LENGTH), KERNLET_SCALAR(&(bool){true}),
                                KERNLET_SCALAR(&(bool){false})};
    int64_t count = 0;
    kernlet_error error;
    test_succeeded(kernlet_select(kernel, args, 3, picks.data, LENGTH, NULL, &count, &error),
                   &error, filter);
    assert_int_equal(kernlet_last_path(), test_path(backend));
    test_read(&picks, 0, values, sizeof values);
    int64_t sum = count << 32;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    kernlet_kernel_destroy(kernel);
    test_release(&picks);
    test_release(&x);
    return sum;
}

static void test_conjunctions_select_what_the_cpu_does(void **state)
{
    static const struct {
        const char *expression, *filter;
    } rows[] = {
        {"x", "x > 0 && x < 50 && x != 7"},
        {"x", "(x > 0 && x < 50) && (x % 3 == 1 && x * 0.1 > 1.5)"},
        {"x", "x > 0 && yes"},
        {"x", "x > 0 && no"},
        {"x", "yes"},
        {"x", "x > 0 && (x < 50 && x > 0)"},
        {"x", "(x > 0 && x < 50) && ((x > 0 && x < 50) != (x > 30))"},
        {"x", "x > 0 && (x < 10 || (x > 40 && x < 50))"},
        {"(x > 0 && x < 50) + x", "x > 0 && x < 50 && x != 7"},
        {"x > 0", "x > 0 && x < 50"},
        {"x * 3", "x * 3 > 7 && 90 > x * 3 && x * 3 != x + 8"},
        {"x", "x + 9 < x * 2 && x * 2 <= 99 - x && x + 9 != 99 - x"},
        {"x", "x <= x && (x > 3) == (x < 60) && x > 3"},
        {"1000 / x", "x > 0"},
    };
    const test_backend judge = test_open("cpu");
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++)
        TEST_CHECK(selected_sum(*state, rows[i].expression, rows[i].filter) ==
                       selected_sum(&judge, rows[i].expression, rows[i].filter),
                   "%s, where %s", rows[i].expression, rows[i].filter);
    kernlet_close(judge.context);
}

/* Each comparison has an action for each type, order of operands and kind of operand. */
static void test_every_comparison_serves_as_a_test(void **state)
{
    static const char *const comparisons[] = {"==", "!=", "<", "<=", ">", ">="};
    static const char *const pairs[][2] = {
        {"y * 2", "y + 9"}, {"y", "y * 2 - 9"}, {"y * 2 - 9", "y"}, {"y", "9"}, {"9", "y"}};
    static const char *const operands[] = {"int y = x", "float y = x == 30 ? NAN : x"};
    const test_backend judge = test_open("cpu");
    for (size_t i = 0; i < KL_COUNT_OF(comparisons) * KL_COUNT_OF(operands); i++) {
        for (size_t k = 0; k < KL_COUNT_OF(pairs); k++) {
            char filter[128];
            snprintf(filter, sizeof filter, "%s; %s %s %s", operands[i % 2], pairs[k][0],
                     comparisons[i / 2], pairs[k][1]);
            TEST_CHECK(selected_sum(*state, "x", filter) == selected_sum(&judge, "x", filter), "%s",
                       filter);
        }
    }
    kernlet_close(judge.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_conjunctions_select_what_the_cpu_does),
        cmocka_unit_test(test_every_comparison_serves_as_a_test),
    };
    return TEST_RUN_ON("evaluator", tests);
}
