/* Which path a call takes, and what is compiled when. The driver and NVRTC are stand-ins. */
#include <unistd.h>

#include "cache/errand.h"
#include "cache/scratch.h"
#include "reliability/fake_driver.h"
#include "support/support.h"

enum { COMPILED = KERNLET_PATH_COMPILED, EVALUATOR = KERNLET_PATH_EVALUATOR, SMALL = 1000 };

#define ENTRIES "cache/*/*.kernlet"

/* A call on `float x[], int k[]`. Zero in a field gives a count over a small array. */
typedef struct query {
    const char *expression;
    int64_t length;
    kernlet_op op;
    int32_t math, compile;
    bool is_captured;
} query;

static kernlet_context *context;
static kernlet_error error;

static void reopen(void)
{
    const kernlet_context_options options = {
        .size = sizeof options, .worker = "bin/worker", .cache_dir = "cache"};
    kernlet_close(context);
    assert_int_equal(kernlet_open("cuda", &options, &context, NULL), KERNLET_OK);
}

/* A copy of the worker, so that the build's own evaluator plays no part. */
static int enter_bare(void **state)
{
    const int failure = enter_scratch(state);
    copy_file(built("libexec/kernlet/kernlet-worker"), "bin/worker");
    reopen();
    return failure;
}

static int enter(void **state)
{
    const int failure = enter_bare(state);
    assert_int_equal(kernlet_precompile_evaluator(context, "sm_90", "bin/cache", NULL, NULL), 0);
    reopen();
    return failure;
}

static int leave(void **state)
{
    kernlet_close(context);
    context = NULL;
    return leave_scratch(state);
}

/* Makes a kernel for this call alone. Gives the path, or minus the status. */
static int32_t path_of(query q)
{
    static void *input, *output;
    input = input ? input : fake_driver_array((size_t)1 << 32);
    output = output ? output : fake_driver_array(sizeof(int64_t));
    const kernlet_kernel_options options = {
        .size = sizeof options, .math = q.math, .compile = q.compile};
    kernlet_kernel *kernel = NULL;
    assert_int_equal(
        kernlet_compile(context, "float x[], int k[]", q.expression, &options, &kernel, NULL), 0);

    const kernlet_arg vector = test_vector(input, q.length ? q.length : SMALL);
    const kernlet_arg total = test_view(output, 0, NULL, NULL);
    const kernlet_call call = {.size = sizeof call,
                               .op = q.op ? q.op : KERNLET_OP_COUNT,
                               .args = (kernlet_arg[]){vector, vector},
                               .arg_count = 2,
                               .outputs = q.op ? &total : NULL,
                               .output_count = q.op != 0,
                               .stream = q.is_captured ? fake_driver_capturing_stream() : NULL,
                               .answer = q.op ? NULL : output,
                               .answer_place = q.op ? 0 : KERNLET_ANSWER_DEVICE};
    const kernlet_status status = kernlet_run(kernel, &call, &error);
    kernlet_kernel_destroy(kernel);
    if (q.is_captured)
        fake_driver_destroy_graph();
    return status == KERNLET_OK ? kernlet_last_path() : -status;
}

/* An expression that no call has had before. */
static query unseen(void)
{
    static char text[32];
    static int number;
    snprintf(text, sizeof text, "x > %d", number++);
    return (query){.expression = text};
}

static query too_large(void)
{
    static kl_buffer text;
    if (text.length == 0) {
        for (int i = 0; i < 300; i++)
            kl_buffer_print(&text, i ? " * x" : "x");
    }
    return (query){.expression = text.data};
}

static int64_t compiles(void) { return test_stats(context).compiles; }

static void test_one_off_expressions_start_no_worker_and_leave_the_cache_alone(void **state)
{
    (void)state;
    for (int i = 0; i < 200; i++) {
        assert_int_equal(path_of(unseen()), EVALUATOR);
        assert_true(has_no_child());
    }
    assert_int_equal(compiles(), 0);
    assert_int_equal(count_files("cache/*"), 0);
}

static void test_a_second_use_compiles_and_later_calls_switch(void **state)
{
    (void)state;
    const query q = unseen();
    assert_int_equal(path_of(q), EVALUATOR);
    assert_int_equal(path_of(q), EVALUATOR);
    AWAIT(count_files(ENTRIES) == 1)
    AWAIT(path_of(q) == COMPILED)
    assert_int_equal(path_of(q), COMPILED);
    assert_int_equal(compiles(), 1);
}

static void test_a_large_input_compiles_at_its_first_use(void **state)
{
    (void)state;
    query q = unseen();
    q.length = 1 << 30;
    assert_int_equal(path_of(q), EVALUATOR);
    AWAIT(count_files(ENTRIES) == 1)
}

static void test_a_cached_kernel_is_preferred(void **state)
{
    (void)state;
    query q = unseen();
    q.compile = KERNLET_COMPILE_WAIT;
    assert_int_equal(path_of(q), COMPILED);
    for (q.compile = KERNLET_COMPILE_NEVER; q.compile <= KERNLET_COMPILE_BACKGROUND; q.compile++) {
        reopen();
        assert_int_equal(path_of(q), COMPILED);
        assert_int_equal(compiles(), 0);
    }
}

static void test_workers_that_do_not_answer_are_few_and_hold_up_nothing(void **state)
{
    (void)state;
    copy_file(built("lib/fake/fake_worker"), "bin/worker");
    setenv("FAKE_WORKER", "deaf", 1);
    reopen();
    for (int i = 0; i < 10 * KL_MAX_ERRANDS; i++) {
        const query q = unseen();
        for (int use = 0; use < 3; use++)
            assert_int_equal(path_of(q), EVALUATOR);
    }
    assert_in_range(compiles(), 0, KL_MAX_ERRANDS);
    reopen();
    AWAIT(has_no_child())
    assert_int_equal(count_files("cache/*"), 0);
}

static const query differing[] = {
    {.expression = "x > 1", .math = KERNLET_MATH_FAST},
    {.expression = "x > 1", .math = KERNLET_MATH_FTZ},
    {.expression = "x", .op = KERNLET_OP_SUM},
    {.expression = "signbit(x * x)"},
    {.expression = "copysign(1.0f, -x) < 0"},
    {.expression = "x > 1", .is_captured = true},
};

static void test_a_call_waits_where_the_answer_could_differ(void **state)
{
    (void)state;
    for (size_t i = 0; i < KL_COUNT_OF(differing); i++)
        assert_int_equal(path_of(differing[i]), COMPILED);
    assert_int_equal(path_of(too_large()), COMPILED);
    assert_int_equal(path_of((query){.expression = "signbit(x)"}), EVALUATOR);
    assert_int_equal(path_of((query){.expression = "k", .op = KERNLET_OP_SUM}), EVALUATOR);
    assert_int_equal(path_of((query){.expression = "x", .op = KERNLET_OP_MAX}), EVALUATOR);
}

static void test_math_functions_wait_for_another_version_of_nvrtc(void **state)
{
    (void)state;
    assert_int_equal(path_of((query){.expression = "sin(x) > 0"}), EVALUATOR);
    copy_file(built("lib/fake/libnvrtc.so.12"), "other/libnvrtc.so.12");
    copy_file("other/libnvrtc.so.12", "other/libnvrtc-builtins.so.12.1");
    setenv("KERNLET_NVRTC", "other/libnvrtc.so.12", 1);
    setenv("FAKE_NVRTC_VERSION", "12.1", 1);
    reopen();
    assert_int_equal(path_of((query){.expression = "sin(x) > 0"}), COMPILED);
    assert_int_equal(path_of((query){.expression = "rsqrt(x) > 1"}), COMPILED);
    assert_int_equal(path_of((query){.expression = "sqrt(x) / x > 1"}), EVALUATOR);
}

static void expect_whatever_fits_to_run(int32_t compile)
{
    for (int use = 0; use < 3; use++) {
        for (size_t i = 0; i < KL_COUNT_OF(differing); i++) {
            query q = differing[i];
            q.compile = compile;
            assert_int_equal(path_of(q), EVALUATOR);
        }
        assert_int_equal(path_of((query){"sin(x) > 0", .compile = compile}), EVALUATOR);
    }
    query q = too_large();
    q.compile = compile;
    assert_int_equal(path_of(q), -KERNLET_ERROR_NOT_CACHED);
    assert_contains(error.message, "precompile");
    assert_int_equal(count_files(ENTRIES), 0);
}

static void test_without_nvrtc_whatever_fits_runs(void **state)
{
    (void)state;
    setenv("KERNLET_NVRTC", "absent/libnvrtc.so", 1);
    reopen();
    expect_whatever_fits_to_run(KERNLET_COMPILE_DEFAULT);
}

static void test_a_kernel_that_may_not_compile_does_the_same(void **state)
{
    (void)state;
    expect_whatever_fits_to_run(KERNLET_COMPILE_NEVER);
    assert_int_equal(compiles(), 0);
}

static void test_a_missing_evaluator_is_compiled_in_the_background(void **state)
{
    (void)state;
    assert_int_equal(path_of((query){"x > 0.5", .compile = KERNLET_COMPILE_NEVER}),
                     -KERNLET_ERROR_NOT_CACHED);
    assert_int_equal(compiles(), 0);
    assert_int_equal(path_of(unseen()), COMPILED);
    AWAIT(count_files(ENTRIES) == 2)
    AWAIT(path_of(unseen()) == EVALUATOR)
    reopen();
    assert_int_equal(path_of(unseen()), EVALUATOR);
    assert_int_equal(compiles(), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_one_off_expressions_start_no_worker_and_leave_the_cache_alone),
        TEST(test_a_second_use_compiles_and_later_calls_switch),
        TEST(test_a_large_input_compiles_at_its_first_use),
        TEST(test_a_cached_kernel_is_preferred),
        TEST(test_workers_that_do_not_answer_are_few_and_hold_up_nothing),
        TEST(test_a_call_waits_where_the_answer_could_differ),
        TEST(test_math_functions_wait_for_another_version_of_nvrtc),
        TEST(test_without_nvrtc_whatever_fits_runs),
        TEST(test_a_kernel_that_may_not_compile_does_the_same),
        cmocka_unit_test_setup_teardown(test_a_missing_evaluator_is_compiled_in_the_background,
                                        enter_bare, leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
