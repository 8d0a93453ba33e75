/* kernlet_function(): operations called as plain C functions. */
#include "support/support.h"

#include <inttypes.h>
#include <pthread.h>

typedef int64_t float_search(const float *x, float t, int64_t n);

static const float values[] = {1, 4, 2, 8, 5};
enum { COUNT = KL_COUNT_OF(values) };

/* The kernel is destroyed at once, so every test also shows that the closure keeps it alive. */
static kernlet_closure *make_filtered(const test_backend *backend, kernlet_op op,
                                      const char *parameters, const char *expression,
                                      const char *filter)
{
    const test_source source = {.parameters = parameters, .expression = expression};
    kernlet_kernel *kernel = test_compile_filtered(backend, &source, filter);
    kernlet_closure *closure = NULL;
    kernlet_error error;
    test_succeeded(kernlet_function(kernel, op, NULL, &closure, &error), &error, expression);
    kernlet_kernel_destroy(kernel);
    assert_non_null(closure);
    return closure;
}

static kernlet_closure *make(const test_backend *backend, kernlet_op op, const char *parameters,
                             const char *expression)
{
    return make_filtered(backend, op, parameters, expression, NULL);
}

static void expect(int64_t answer, int64_t expected, const char *what)
{
    TEST_CHECK(answer == expected, "%s: %" PRId64 ", not %" PRId64 " (latest failure: %s)", what,
               answer, expected, kernlet_closure_message());
}

static void test_prototypes(void **state)
{
    static const struct {
        kernlet_op op;
        const char *parameters, *expression, *prototype;
    } cases[] = {
        {KERNLET_OP_FIND, "float x[], float t", "x > t",
         "int64_t f(const float *x, float t, int64_t n)"},
        {KERNLET_OP_ANY, "bool x[], u8 unused[], short t", "x",
         "int64_t f(const bool *x, const uint8_t *unused, int16_t t, int64_t n)"},
        {KERNLET_OP_MAP, "f16 x[], bf16 a, number b", "x * b",
         "int64_t f(const uint16_t *x, float a, double b, uint16_t *out, int64_t n)"},
        {KERNLET_OP_MAP, "q24f7 x[], q24f7 t", "{x + t, x > t}",
         "int64_t f(const int32_t *x, double t, int32_t *out0, bool *out1, int64_t n)"},
        {KERNLET_OP_LOAD, "u64 out[], u64 n_, u64 n", "out + n",
         "int64_t f(const uint64_t *out, uint64_t n_, uint64_t n, uint64_t *out_, int64_t n__)"},
        {KERNLET_OP_MAP, "", "index()", "int64_t f(int64_t *out, int64_t n)"},
        {KERNLET_OP_WHERE, "u8 capacity[]", "capacity",
         "int64_t f(const uint8_t *capacity, int64_t *out, int64_t capacity_, int64_t n)"},
        {KERNLET_OP_SUM, "u8 a[], f16 b[]", "{a, b}",
         "int64_t f(const uint8_t *a, const uint16_t *b, uint64_t *out0, float *out1, int64_t n)"},
        {KERNLET_OP_MAX, "short x[]", "x", "int64_t f(const int16_t *x, int16_t *out, int64_t n)"},
        {KERNLET_OP_ARGMIN, "float x[]", "x", "int64_t f(const float *x, int64_t n)"},
    };

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_closure *closure =
            make(*state, cases[i].op, cases[i].parameters, cases[i].expression);
        const char *prototype = kernlet_closure_prototype(closure);
        TEST_CHECK(strcmp(prototype, cases[i].prototype) == 0, "%s, not %s", prototype,
                   cases[i].prototype);
        kernlet_closure_destroy(closure);
    }
}

static void test_returned_answers(void **state)
{
    static const struct {
        kernlet_op op;
        float limit;
        int64_t length, expected;
    } cases[] = {
        {KERNLET_OP_FIND, 3, COUNT, 1},      {KERNLET_OP_FIND, 8, COUNT, -1},
        {KERNLET_OP_FIND, 5, 3, -1},         {KERNLET_OP_FIND, 0, 0, -1},
        {KERNLET_OP_FIND_LAST, 3, COUNT, 4}, {KERNLET_OP_ANY, 7, COUNT, 1},
        {KERNLET_OP_ANY, 8, COUNT, 0},       {KERNLET_OP_ALL, 0, COUNT, 1},
        {KERNLET_OP_ALL, 1, COUNT, 0},       {KERNLET_OP_COUNT, 3, COUNT, 3},
        {KERNLET_OP_COUNT, 3, 0, 0},         {KERNLET_OP_ARGMAX, 4, COUNT, 3},
        {KERNLET_OP_ARGMIN, 4, COUNT, 0},    {KERNLET_OP_ARGMIN, 4, 0, KERNLET_CALL_FAILED},
    };
    test_array x = test_input(*state, values, sizeof values, 0);

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_closure *closure = make(*state, cases[i].op, "float x[], float t", "x > t");
        float_search *search = (float_search *)kernlet_closure_address(closure);
        expect(search((const float *)x.data, cases[i].limit, cases[i].length), cases[i].expected,
               kernlet_op_name(cases[i].op));
        kernlet_closure_destroy(closure);
    }
    test_release(&x);
}

static void test_where_and_select_fill_their_capacity(void **state)
{
    typedef int64_t function(const float *x, float t, void *out, int64_t capacity, int64_t n);
    kernlet_closure *closures[] = {
        make(*state, KERNLET_OP_WHERE, "float x[], float t", "x > t"),
        make_filtered(*state, KERNLET_OP_SELECT, "float x[], float t", "-x", "x > t")};
    function *where = (function *)kernlet_closure_address(closures[0]);
    function *select = (function *)kernlet_closure_address(closures[1]);
    test_array x = test_input(*state, values, sizeof values, 0);
    test_array indices = test_output(*state, 2 * sizeof(int64_t), 0);
    test_array kept = test_output(*state, 3 * sizeof(float), 0);

    expect(where((const float *)x.data, 3, NULL, 0, COUNT), 3, "where with no room");
    expect(where((const float *)x.data, 3, indices.data, 2, COUNT), 3, "where");
    test_holds(&indices, (const int64_t[]){1, 3}, "the indices");
    expect(select((const float *)x.data, 3, kept.data, 3, COUNT), 3, "select");
    test_holds(&kept, (const float[]){-4, -8, -5}, "the values");
    expect(select((const float *)x.data, 3, kept.data, -1, COUNT), KERNLET_CALL_FAILED,
           "a negative capacity");

    test_release(&kept);
    test_release(&indices);
    test_release(&x);
    kernlet_closure_destroy(closures[1]);
    kernlet_closure_destroy(closures[0]);
}

static void test_totals(void **state)
{
    typedef int64_t function(const float *x, float *out, int64_t n);
    static const struct {
        kernlet_op op;
        float expected;
    } cases[] = {{KERNLET_OP_SUM, 11}, {KERNLET_OP_MIN, 2}, {KERNLET_OP_MAX, 5}};
    test_array x = test_input(*state, values, sizeof values, 0);

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_closure *closure =
            make_filtered(*state, cases[i].op, "float x[]", "x", "x > 1 && x < 8");
        function *reduce = (function *)kernlet_closure_address(closure);
        float on_host = 0;
        expect(reduce((const float *)x.data, &on_host, COUNT), 0, kernlet_op_name(cases[i].op));
        TEST_CHECK(on_host == cases[i].expected, "%s: %g", kernlet_op_name(cases[i].op), on_host);

        test_array beside_x = test_output(*state, sizeof(float), 0);
        expect(reduce((const float *)x.data, (float *)beside_x.data, COUNT), 0,
               kernlet_op_name(cases[i].op));
        test_holds(&beside_x, &cases[i].expected, kernlet_op_name(cases[i].op));
        test_release(&beside_x);
        kernlet_closure_destroy(closure);
    }
    test_release(&x);
}

/* More scalars than any calling convention has registers for. */
static void test_every_scalar_type_arrives(void **state)
{
    typedef int64_t function(bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
                             uint64_t, float, float, float, double, double, double, double *,
                             int64_t);
    kernlet_closure *closure =
        make(*state, KERNLET_OP_MAP,
             "bool a, i8 b, i16 c, i32 d, i64 e, u8 f, u16 g, u32 h, u64 i, f16 j, bf16 k, "
             "float l, double m, q7f8 q, number r",
             "int at = index(); at == 0 ? (double)a : at == 1 ? b : at == 2 ? c : at == 3 ? d : "
             "at == 4 ? e : at == 5 ? (double)f : at == 6 ? (double)g : at == 7 ? (double)h : "
             "at == 8 ? (double)i : at == 9 ? j : at == 10 ? k : at == 11 ? l : at == 12 ? m : "
             "at == 13 ? (double)q : r");
    static const double expected[] = {1,      -2,   -300, -70000, -5e9, 200,  60000, 4e9,
                                      0x1p63, 2048, 256,  0.25,   0.1,  -1.5, 1e300};
    test_array out = test_output(*state, sizeof expected, 0);

    function *map = (function *)kernlet_closure_address(closure);
    expect(map(true, -2, -300, -70000, -5000000000, 200, 60000, 4000000000, UINT64_C(1) << 63, 2049,
               257, 0.25F, 0.1, -1.5, 1e300, (double *)out.data, KL_COUNT_OF(expected)),
           0, "map");
    test_holds(&out, expected, "the scalars");

    test_release(&out);
    kernlet_closure_destroy(closure);
}

static void test_map_with_two_outputs_and_an_unused_null(void **state)
{
    typedef int64_t function(const float *, const double *, float *, bool *, int64_t);
    kernlet_closure *closure = make(*state, KERNLET_OP_MAP, "float x[], double y[]", "{-x, x > 3}");
    test_array x = test_input(*state, values, sizeof values, 0);
    test_array negated = test_output(*state, sizeof values, 0);
    test_array is_large = test_output(*state, COUNT, 0);

    function *map = (function *)kernlet_closure_address(closure);
    expect(map((const float *)x.data, NULL, (float *)negated.data, (bool *)is_large.data, COUNT), 0,
           "map");
    test_holds(&negated, (const float[]){-1, -4, -2, -8, -5}, "the first output");
    test_holds(&is_large, (const bool[]){0, 1, 0, 1, 1}, "the second output");

    test_release(&is_large);
    test_release(&negated);
    test_release(&x);
    kernlet_closure_destroy(closure);
}

static void test_length_counts_when_no_array_is_used(void **state)
{
    kernlet_closure *closure = make(*state, KERNLET_OP_FIND_LAST, "float x[], float t", "t > 0");
    float_search *search = (float_search *)kernlet_closure_address(closure);
    expect(search(NULL, 1, 1000), 999, "1000 elements");
    expect(search(NULL, 1, 0), -1, "no elements");
    kernlet_closure_destroy(closure);
}

#define FIVE(x) x, x, x, x, x
#define FORTY(x) FIVE(x), FIVE(x), FIVE(x), FIVE(x), FIVE(x), FIVE(x), FIVE(x), FIVE(x)

static void test_long_parameter_list(void **state)
{
    typedef int64_t function(FORTY(int32_t), const float *, float, int64_t);
    kl_buffer parameters = {0};
    for (int i = 0; i < 40; i++)
        kl_buffer_print(&parameters, "int p%d, ", i);
    kl_buffer_print(&parameters, "float x[], float t");
    kernlet_closure *closure = make(*state, KERNLET_OP_FIND, parameters.data, "x > t + p39");
    test_array x = test_input(*state, values, sizeof values, 0);

    function *find = (function *)kernlet_closure_address(closure);
    expect(find(FORTY(3), (const float *)x.data, 2, COUNT), 3, "find");

    test_release(&x);
    kernlet_closure_destroy(closure);
    kl_buffer_release(&parameters);
}

static void *fail_with_null(void *closure)
{
    float_search *search = (float_search *)kernlet_closure_address(closure);
    TEST_CHECK(*kernlet_closure_message() == '\0', "a new thread sees: %s",
               kernlet_closure_message());
    expect(search(NULL, 0, COUNT), KERNLET_CALL_FAILED, "a NULL array");
    TEST_CHECK(strstr(kernlet_closure_message(), "NULL"), "%s", kernlet_closure_message());
    return NULL;
}

static void test_each_thread_reads_its_own_failure(void **state)
{
    kernlet_closure *closure = make(*state, KERNLET_OP_FIND, "float x[], float t", "x > t");
    float_search *search = (float_search *)kernlet_closure_address(closure);
    test_array x = test_input(*state, values, sizeof values, 0);

    expect(search((const float *)x.data, 0, -7), KERNLET_CALL_FAILED, "a negative length");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fail_with_null, closure), 0);
    pthread_join(thread, NULL);
    TEST_CHECK(kernlet_closure_error()->status != KERNLET_OK &&
                   strstr(kernlet_closure_message(), "negative"),
               "status %d: %s", kernlet_closure_error()->status, kernlet_closure_message());
    expect(search((const float *)x.data, 4, COUNT), 3, "the call after a failure");

    test_release(&x);
    kernlet_closure_destroy(closure);
}

static void test_refusals(void **state)
{
    kernlet_kernel *kernel = test_compile(*state, "int k", "index() == k");
    const struct {
        kernlet_kernel *kernel;
        kernlet_op op;
        const char *message;
    } cases[] = {
        {NULL, KERNLET_OP_MAP, "NULL"},
        {kernel, 99, "99"},
        {kernel, KERNLET_OP_FIND, "needs an array parameter"},
    };

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_error error = {0};
        kernlet_closure *closure = (kernlet_closure *)&error;
        const kernlet_status status =
            kernlet_function(cases[i].kernel, cases[i].op, NULL, &closure, &error);
        TEST_CHECK(status == KERNLET_ERROR_ARGUMENT && !closure &&
                       strstr(error.message, cases[i].message),
                   "%s: status %d: %s", cases[i].message, status, error.message);
    }
    assert_int_equal(kernlet_function(kernel, KERNLET_OP_MAP, NULL, NULL, NULL),
                     KERNLET_ERROR_ARGUMENT);
    kernlet_closure_destroy(NULL);
    kernlet_kernel_destroy(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_prototypes),
        cmocka_unit_test(test_returned_answers),
        cmocka_unit_test(test_where_and_select_fill_their_capacity),
        cmocka_unit_test(test_totals),
        cmocka_unit_test(test_every_scalar_type_arrives),
        cmocka_unit_test(test_map_with_two_outputs_and_an_unused_null),
        cmocka_unit_test(test_length_counts_when_no_array_is_used),
        cmocka_unit_test(test_long_parameter_list),
        cmocka_unit_test(test_each_thread_reads_its_own_failure),
        cmocka_unit_test(test_refusals),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
