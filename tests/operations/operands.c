/* Scalars, several results, the most operands allowed, and threads that share a kernel. */
#include "support/support.h"

#include <pthread.h>

static void test_results_have_their_own_types(void **state)
{
    const int16_t a[] = {300, -7, 0};
    const float b[] = {0.5f, -7, 2};
    float sum[3];
    bool equal[3];
    uint8_t low[3];
    double copy[3];
    kernlet_kernel *kernel =
        test_compile(*state, "i16 a[], f32 b[]", "{a + b, a == b, (u8)a, (f64)b}");

    assert_true(test_map_host(*state, kernel, 3, (const void *[]){a, b},
                              (void *[]){sum, equal, low, copy}, "four results"));
    for (int i = 0; i < 3; i++)
        TEST_CHECK(sum[i] == a[i] + b[i] && equal[i] == (i == 1) && low[i] == (uint8_t)a[i] &&
                       copy[i] == b[i],
                   "element %d: %g, %d, %d, %g", i, sum[i], equal[i], low[i], copy[i]);
    kernlet_kernel_destroy(kernel);
}

/* Result k sums, over every scalar j, that scalar times array (j + k) % input_count. */
static kernlet_kernel *compile_widest(const test_backend *backend, int input_count)
{
    kl_buffer parameters = {0}, expression = {0};
    for (int i = 0; i < input_count; i++)
        kl_buffer_print(&parameters, "u32 x%d[], ", i);
    for (int j = 0; j < KERNLET_MAX_SCALARS; j++)
        kl_buffer_print(&parameters, "%su32 s%d", j ? ", " : "", j);
    for (int k = 0; k < KERNLET_MAX_ARRAYS - input_count; k++) {
        kl_buffer_print(&expression, "%s%d", k ? ", " : "{", k);
        for (int j = 0; j < KERNLET_MAX_SCALARS; j++)
            kl_buffer_print(&expression, " + s%d * x%d", j, (j + k) % input_count);
    }
    kl_buffer_print(&expression, "}");

    kernlet_kernel *kernel = test_compile(backend, parameters.data, expression.data);
    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
    return kernel;
}

/* Such a kernel is past the evaluator's limits, so where nothing may compile it is missing. */
static bool is_refused(const test_backend *backend, kernlet_kernel *kernel, kernlet_call call)
{
    if (test_path(backend) != KERNLET_PATH_EVALUATOR)
        return false;
    kernlet_error error = {0};
    const kernlet_status status = test_call(backend, kernel, call, &error);
    TEST_CHECK(status == KERNLET_ERROR_NOT_CACHED, "status %d: %s", status, error.message);
    return true;
}

static void check_widest(const test_backend *backend, int input_count, int64_t step)
{
    enum { COUNT = 1237 };
    static uint32_t values[KERNLET_MAX_ARRAYS][COUNT], scalars[KERNLET_MAX_SCALARS];
    test_random random = test_random_for((uint64_t)input_count);
    test_random_fill(&random, values, sizeof values);
    test_random_fill(&random, scalars, sizeof scalars);

    const int64_t length = COUNT, stride = 4 * step;
    test_array arrays[KERNLET_MAX_ARRAYS];
    kernlet_arg args[KERNLET_MAX_ARRAYS + KERNLET_MAX_SCALARS], outputs[KERNLET_MAX_ARRAYS];
    for (int i = 0; i < input_count; i++) {
        arrays[i] = test_input(backend, values[i], sizeof values[i], 4 * (i % 4));
        args[i] = test_view(arrays[i].data + (step < 0 ? 4 * (COUNT - 1) : 0), 1, &length, &stride);
    }
    for (int j = 0; j < KERNLET_MAX_SCALARS; j++)
        args[input_count + j] = (kernlet_arg)KERNLET_SCALAR(&scalars[j]);
    for (int i = input_count; i < KERNLET_MAX_ARRAYS; i++) {
        int k = i - input_count;
        for (int n = 0; n < COUNT; n++) {
            values[i][n] = (uint32_t)k;
            for (int j = 0; j < KERNLET_MAX_SCALARS; j++)
                values[i][n] +=
                    scalars[j] * values[(j + k) % input_count][step < 0 ? COUNT - 1 - n : n];
        }
        arrays[i] = test_output(backend, sizeof values[i], 0);
        outputs[k] = test_vector(arrays[i].data, COUNT);
    }

    char what[64];
    snprintf(what, sizeof what, "%d inputs with step %ld", input_count, step);
    kernlet_kernel *kernel = compile_widest(backend, input_count);
    const kernlet_call call = {.op = KERNLET_OP_MAP,
                               .args = args,
                               .outputs = outputs,
                               .output_count = KERNLET_MAX_ARRAYS - input_count};
    const bool has_run =
        !is_refused(backend, kernel, call) && test_map(kernel, args, outputs, what);
    for (int i = 0; i < KERNLET_MAX_ARRAYS; i++) {
        if (has_run || i < input_count)
            test_holds(&arrays[i], values[i], what);
        else
            test_is_untouched(&arrays[i], what);
        test_release(&arrays[i]);
    }
    kernlet_kernel_destroy(kernel);
}

static void test_a_map_takes_32_arrays_and_64_scalars(void **state)
{
    check_widest(*state, 31, 1);
    check_widest(*state, 31, -1);
    check_widest(*state, 1, 1);
}

/* The result counts as the 32nd array, since the same kernel could map. */
static void test_a_search_takes_31_of_1024_parameters(void **state)
{
    enum { COUNT = 3000, SPACING = KERNLET_MAX_PARAMETERS / 30 };
    static kernlet_arg args[KERNLET_MAX_PARAMETERS];
    kl_buffer parameters = {0}, expression = {0};
    test_array zeros = test_zeros(*state, COUNT, 0), marked = test_zeros(*state, COUNT, 5);

    for (int i = 0; i < KERNLET_MAX_PARAMETERS; i++) {
        kl_buffer_print(&parameters, "%su8 x%d[]", i ? ", " : "", i);
        if (i % SPACING == 0) {
            kl_buffer_print(&expression, "%sx%d", i ? " | " : "", i);
            args[i] = test_vector(zeros.data, COUNT);
        }
    }
    kernlet_kernel *kernel = test_compile(*state, parameters.data, expression.data);
    test_fill(&marked, 1234, 3, 1);
    const kernlet_call call = {.op = KERNLET_OP_FIND, .args = args, .answer = &(int64_t){0}};
    const bool runs =
        !is_refused(*state, kernel, call) && test_finds(kernel, args, -1, -1, "31 arrays of zeros");
    for (int i = 0; runs && i < KERNLET_MAX_PARAMETERS; i += SPACING) {
        args[i].data = marked.data;
        test_finds(kernel, args, 1234, 1236, "one of 31 arrays marked");
        args[i].data = zeros.data;
    }
    kernlet_kernel_destroy(kernel);
    test_release(&marked);
    test_release(&zeros);
    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
}

static void test_parameters_say_whether_they_are_used(void **state)
{
    static const kernlet_parameter expected[] = {{0, KERNLET_F64, 1, 0, "spare"},
                                                 {0, KERNLET_U8, 1, 1, "x"},
                                                 {0, KERNLET_NUMBER, 0, 1, "limit"},
                                                 {0, KERNLET_I32, 0, 0, "idle"}};
    kernlet_kernel *kernel = test_compile(
        *state, "const double *spare, unsigned char x[], number limit, int idle", "x > limit");

    assert_int_equal(kernlet_parameter_count(kernel), KL_COUNT_OF(expected));
    for (int32_t i = 0; i < (int32_t)KL_COUNT_OF(expected); i++) {
        kernlet_parameter found = {.size = sizeof found};
        assert_int_equal(kernlet_get_parameter(kernel, i, &found, NULL), KERNLET_OK);
        TEST_CHECK(found.type == expected[i].type && found.is_array == expected[i].is_array &&
                       found.is_used == expected[i].is_used &&
                       !strcmp(found.name, expected[i].name),
                   "parameter %s is misdescribed", expected[i].name);
    }
    test_array x = test_input(*state, (uint8_t[]){1, 5, 9, 2}, 4, 0);
    kernlet_arg args[4] = {{0}, test_vector(x.data, 4), KERNLET_SCALAR(&(int){4})};
    test_finds(kernel, args, 1, 2, "unused parameters without data");
    test_release(&x);
    kernlet_kernel_destroy(kernel);
}

static void test_a_scalar_of_another_type_is_converted(void **state)
{
    const struct {
        const char *parameters;
        kernlet_arg limit;
        int64_t first;
    } cases[] = {
        {"u8 x[], float limit", KERNLET_SCALAR(&(double){4.5}), 1},
        {"u8 x[], float limit", KERNLET_SCALAR(&(int64_t){5}), 2},
        {"u8 x[], float limit", KERNLET_SCALAR(&(double){4.99999999999}), 2},
        {"u8 x[], u8 limit", KERNLET_SCALAR(&(int64_t){255}), -1},
        {"u8 x[], u8 limit", KERNLET_SCALAR(&(double){5}), 2},
        {"u8 x[], i64 limit", KERNLET_SCALAR(&(int8_t){-1}), 0},
        {"u8 x[], f16 limit", KERNLET_SCALAR(&(float){4.9999f}), 2},
        {"u8 x[], q7f8 limit", KERNLET_SCALAR(&(double){4.5}), 1},
    };
    test_array x = test_input(*state, (uint8_t[]){1, 5, 9, 2}, 4, 0);
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_kernel *kernel = test_compile(*state, cases[i].parameters, "x > limit");
        kernlet_arg args[] = {test_vector(x.data, 4), cases[i].limit};
        test_answers(kernel, KERNLET_OP_FIND, args, cases[i].first, cases[i].parameters);
        kernlet_kernel_destroy(kernel);
    }
    test_release(&x);
}

static void test_scalar_values_share_one_compile(void **state)
{
    enum { COUNT = 2000 };
    static const char *const declarations[] = {"float x[], float limit", "float x[], number limit"};
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)i;

    for (size_t d = 0; d < KL_COUNT_OF(declarations); d++) {
        test_backend fresh = *(test_backend *)*state;
        const bool compiles = test_path(&fresh) == KERNLET_PATH_COMPILED;
        kernlet_context_options options = {.size = sizeof options,
                                           .compile = compiles ? KERNLET_COMPILE_WAIT
                                                               : KERNLET_COMPILE_NEVER,
                                           .cache_dir = "",
                                           .cache_path = ""};
        assert_int_equal(kernlet_open(test_device(&fresh), &options, &fresh.context, NULL),
                         KERNLET_OK);
        test_array x = test_input(&fresh, values, sizeof values, 0);

        for (int64_t i = 0; i < COUNT; i += test_scale(1, 50)) {
            double limit = (double)i - 0.5;
            kernlet_arg args[] = {test_vector(x.data, COUNT), KERNLET_SCALAR(&limit)};
            kernlet_kernel *kernel = test_compile(&fresh, declarations[d], "x > limit");
            test_answers(kernel, KERNLET_OP_FIND, args, i, declarations[d]);
            kernlet_kernel_destroy(kernel);
        }
        const kernlet_stats stats = test_stats(fresh.context);
        TEST_CHECK(stats.compiles == compiles, "%s: %ld compiles", declarations[d], stats.compiles);
        test_release(&x);
        kernlet_close(fresh.context);
    }
}

static void test_a_kernel_outlives_its_context(void **state)
{
    test_backend brief = *(test_backend *)*state;
    assert_int_equal(kernlet_open(test_device(&brief), NULL, &brief.context, NULL), KERNLET_OK);
    kernlet_kernel *kernel = test_compile(&brief, "u8 x[]", "x > 4");
    kernlet_close(brief.context);

    test_array x = test_input(*state, (uint8_t[]){1, 5, 9, 2}, 4, 0);
    kernlet_arg input = test_vector(x.data, 4);
    test_finds(kernel, &input, 1, 2, "after kernlet_close()");
    test_release(&x);
    kernlet_kernel_destroy(kernel);
}

enum { THREADS = 16, SHARED_LENGTH = 300007 };

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    kernlet_kernel *add, *equals;
    int32_t number;
    const char *ramp;
    test_array own;
} worker;

/* Odd threads pass their `number` scalar as a double, which needs a second program. */
static void *work(void *argument)
{
    const worker *self = argument;
    kernlet_arg own = test_vector(self->own.data, SHARED_LENGTH);

    pthread_barrier_wait(self->start);
    for (int32_t round = 0; round < test_scale(25, 2); round++) {
        int32_t added = self->number * 100 + round, hit = (added * 7919) % SHARED_LENGTH;
        int32_t wanted = hit + added;
        double wanted_as_double = wanted;
        kernlet_arg map_args[] = {test_vector(self->ramp, SHARED_LENGTH), KERNLET_SCALAR(&added)};
        kernlet_arg find_args[] = {own, KERNLET_SCALAR(&wanted)};
        if (self->number % 2)
            find_args[1] = (kernlet_arg)KERNLET_SCALAR(&wanted_as_double);

        test_map(self->add, map_args, &own, "a shared map");
        test_finds(self->equals, find_args, hit, hit, "a shared search");
    }
    return NULL;
}

static void test_threads_share_kernels_from_the_first_call(void **state)
{
    static int32_t values[SHARED_LENGTH];
    for (int32_t i = 0; i < SHARED_LENGTH; i++)
        values[i] = i;
    test_array ramp = test_input(*state, values, sizeof values, 0);
    kernlet_kernel *add = test_compile(*state, "int x[], int k", "x + k");
    kernlet_kernel *equals = test_compile(*state, "int x[], number k", "x == k");
    pthread_barrier_t start;
    worker workers[THREADS];

    pthread_barrier_init(&start, NULL, THREADS);
    for (int32_t i = 0; i < THREADS; i++) {
        workers[i] =
            (worker){0, &start, add, equals, i, ramp.data, test_output(*state, sizeof values, 0)};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        test_release(&workers[i].own);
    }
    pthread_barrier_destroy(&start);
    kernlet_kernel_destroy(equals);
    kernlet_kernel_destroy(add);
    test_release(&ramp);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_results_have_their_own_types),
        cmocka_unit_test(test_a_map_takes_32_arrays_and_64_scalars),
        cmocka_unit_test(test_a_search_takes_31_of_1024_parameters),
        cmocka_unit_test(test_parameters_say_whether_they_are_used),
        cmocka_unit_test(test_a_scalar_of_another_type_is_converted),
        cmocka_unit_test(test_scalar_values_share_one_compile),
        cmocka_unit_test(test_a_kernel_outlives_its_context),
        cmocka_unit_test(test_threads_share_kernels_from_the_first_call),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
