/* Filters, and the named entry points of the operations that take them, on values worked by hand.
 */
#include "support/support.h"

enum { LENGTH = 6 };

static const float values[LENGTH] = {3, NAN, -2, 7.5f, -2, 7.5f};

typedef struct fixture {
    test_array x;
    kernlet_arg args[2];
} fixture;

static fixture set_up(const test_backend *backend)
{
    static const double limit = 0.1;
    const test_array x = test_input(backend, values, sizeof values, 0);
    return (fixture){x, {test_vector(x.data, LENGTH), KERNLET_SCALAR(&limit)}};
}

static kernlet_kernel *compile(const test_backend *backend, const char *expression,
                               const char *results, const char *filter)
{
    return test_compile_filtered(
        backend, &(test_source){"float x[], number limit", expression, results, 0}, filter);
}

typedef struct total_case {
    kernlet_op op;
    const char *expression, *results, *filter, *type;
    long double expected;
} total_case;

static const total_case totals[] = {
    {KERNLET_OP_SUM, "x", NULL, NULL, "f32", NAN},
    {KERNLET_OP_SUM, "x", NULL, "", "f32", NAN},
    {KERNLET_OP_SUM, "x", NULL, "!isnan(x)", "f32", 14},
    {KERNLET_OP_SUM, "x", NULL, "x > 100", "f32", 0},
    {KERNLET_OP_SUM, "x", "f64", "x > limit", "f64", 18},
    {KERNLET_OP_SUM, "x", "i8", NULL, "i64", 13},
    {KERNLET_OP_SUM, "x", "q3f4", NULL, "f64", 14},
    {KERNLET_OP_SUM, "x > limit", NULL, "index() > 0", "i64", 2},
    {KERNLET_OP_SUM, "index()", NULL, "x < 0", "i64", 6},
    {KERNLET_OP_SUM, "2u", NULL, NULL, "u64", 12},
    {KERNLET_OP_SUM, "auto y = 2 * x; y", NULL, "auto y = -x; y > 0", "f32", -8},
    /* A half is rounded only where the text or the result type asks. */
    {KERNLET_OP_SUM, "(f16)x + 4096", NULL, "x == 3", "f32", 4099},
    {KERNLET_OP_SUM, "(f16)x + 4096", "f16", "x == 3", "f32", 4100},
    {KERNLET_OP_MAX, "(f16)x + 4096", NULL, "x == 3", "f16", 4100},
    {KERNLET_OP_MIN, "x", NULL, NULL, "f32", NAN},
    {KERNLET_OP_MIN, "x", NULL, "x > limit", "f32", 3},
    {KERNLET_OP_MIN, "x > 0", NULL, "index() == 3", "bool", 1},
    {KERNLET_OP_MAX, "x", NULL, "x < limit", "f32", -2},
    {KERNLET_OP_ARGMIN, "x", NULL, NULL, "i64", 1},
    {KERNLET_OP_ARGMIN, "x", NULL, "x == x", "i64", 2},
    {KERNLET_OP_ARGMAX, "x", NULL, "x == x", "i64", 3},
    {KERNLET_OP_ARGMAX, "x * 0", NULL, "index() > 1", "i64", 2},
    {KERNLET_OP_ARGMAX, "-INFINITY", NULL, "index() > 3", "i64", 4},
};

static kernlet_status reduce(kernlet_op op, kernlet_kernel *kernel, const kernlet_arg *args,
                             int64_t *total, kernlet_error *error)
{
    if (op == KERNLET_OP_ARGMIN || op == KERNLET_OP_ARGMAX)
        return (op == KERNLET_OP_ARGMIN ? kernlet_argmin : kernlet_argmax)(kernel, args, 2, NULL,
                                                                           total, error);
    return (op == KERNLET_OP_SUM   ? kernlet_sum
            : op == KERNLET_OP_MIN ? kernlet_min
                                   : kernlet_max)(kernel, args, 2, NULL, total, error);
}

static void check_total(const void *user, int64_t index)
{
    const total_case *row = &totals[index];
    fixture given = set_up(user);
    kernlet_kernel *kernel = compile(user, row->expression, row->results, row->filter);
    int64_t total = 0;
    kernlet_error error;
    if (test_succeeded(reduce(row->op, kernel, given.args, &total, &error), &error,
                       row->expression)) {
        const long double found = test_get(test_type(row->type), &total, 0);
        TEST_CHECK(test_is_same(found, row->expected), "row %ld: %s of %s is %Lg, expected %Lg",
                   index, kernlet_op_name(row->op), row->expression, found, row->expected);
    }
    kernlet_kernel_destroy(kernel);
    test_release(&given.x);
}

static void test_totals(void **state)
{
    test_in_parallel(KL_COUNT_OF(totals), check_total, *state);
}

static void test_one_kernel_serves_every_operation(void **state)
{
    fixture given = set_up(*state);
    kernlet_kernel *kernel = compile(*state, "x - 3", NULL, "x > limit");
    test_array indices = test_output(*state, 2 * sizeof(int64_t), 0);
    test_array kept = test_output(*state, 2 * sizeof(float), 0);
    int64_t matches = 0, survivors = 0;
    float least = 1, greatest = 0;
    kernlet_error error;

    test_finds(kernel, given.args, 3, 5, "filtered");
    test_answers(kernel, KERNLET_OP_ALL, given.args, 0, "filtered");
    test_answers(kernel, KERNLET_OP_COUNT, given.args, 2, "filtered");
    test_succeeded(
        kernlet_where(kernel, given.args, 2, (int64_t *)indices.data, 2, NULL, &matches, &error),
        &error, "where");
    test_succeeded(kernlet_select(kernel, given.args, 2, kept.data, 2, NULL, &survivors, &error),
                   &error, "select");
    test_succeeded(kernlet_min(kernel, given.args, 2, NULL, &least, &error), &error, "min");
    test_succeeded(kernlet_max(kernel, given.args, 2, NULL, &greatest, &error), &error, "max");
    test_holds(&indices, (int64_t[]){3, 5}, "where");
    test_holds(&kept, (float[]){0, 4.5f}, "select");
    TEST_CHECK(matches == 2 && survivors == 3 && least == 0 && greatest == 4.5f,
               "%ld match, %ld are kept, from %g to %g", matches, survivors, least, greatest);

    given.args[1] = (kernlet_arg)KERNLET_SCALAR(&(int32_t){5});
    test_answers(kernel, KERNLET_OP_ALL, given.args, 1, "a filter whose number changes type");
    test_release(&kept);
    test_release(&indices);
    kernlet_kernel_destroy(kernel);
    test_release(&given.x);
}

/* Each output lies on the input, where writing it early would change what is still to be read. */
static void test_outputs_may_overlap_inputs(void **state)
{
    enum { ROWS = 600, COLUMNS = 500, COUNT = ROWS * COLUMNS };
    static int64_t original[COUNT], expected[COUNT];
    static const struct {
        kernlet_op op;
        int32_t start, length, has_axis;
    } cases[] = {{KERNLET_OP_SELECT, 0, COUNT, false},
                 {KERNLET_OP_SELECT, COUNT / 3, COUNT / 2, false},
                 {KERNLET_OP_WHERE, COUNT / 3, COUNT / 2, false},
                 {KERNLET_OP_SUM, COUNT - 2, 1, false},
                 {KERNLET_OP_SUM, COUNT - ROWS, ROWS, true}};
    kernlet_kernel *kernel = test_compile_filtered(
        *state, &(test_source){.parameters = "i64 x[]", .expression = "x"}, "x % 2");
    for (int64_t i = 0; i < COUNT; i++)
        original[i] = 3 * i + 1;

    for (size_t k = 0; k < KL_COUNT_OF(cases); k++) {
        const kernlet_op op = cases[k].op;
        int64_t *written = expected + cases[k].start, count = 0;
        memcpy(expected, original, sizeof expected);
        if (op == KERNLET_OP_SUM)
            memset(written, 0, (size_t)cases[k].length * sizeof *written);
        for (int64_t i = 0; i < COUNT; i += 2) {
            if (op == KERNLET_OP_SUM)
                written[cases[k].has_axis ? i / COLUMNS : 0] += original[i];
            else
                written[i / 2] = op == KERNLET_OP_WHERE ? i : original[i];
        }

        test_array x = test_input(*state, original, sizeof original, 0);
        const int64_t shape[] = {ROWS, COLUMNS};
        const kernlet_arg input = test_view(x.data, 2, shape, NULL);
        const kernlet_arg output = test_vector(x.data + 8 * cases[k].start, cases[k].length);
        const kernlet_call call = {.op = op,
                                   .args = &input,
                                   .outputs = &output,
                                   .output_count = 1,
                                   .answer = &count,
                                   .has_axis = cases[k].has_axis,
                                   .axis = 1};
        kernlet_error error;
        test_succeeded(test_call(*state, kernel, call, &error), &error, kernlet_op_name(op));
        test_holds(&x, expected, kernlet_op_name(op));
        TEST_CHECK(count == (op == KERNLET_OP_SUM ? 0 : COUNT / 2), "case %zu: %ld", k, count);
        test_release(&x);
    }
    kernlet_kernel_destroy(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_totals),
        cmocka_unit_test(test_one_kernel_serves_every_operation),
        cmocka_unit_test(test_outputs_may_overlap_inputs),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
