/* What an application sees of a worker that is missing, killed, hung or talks rubbish. */
#include <pthread.h>
#include <unistd.h>

#include "cache/scratch.h"
#include "reliability/fake_driver.h"
#include "reliability/workload.h"

static const struct {
    const char *mode; /* Of the fake worker; NULL removes it. */
    kernlet_status status;
    const char *cause;
} mishaps[] = {
    {NULL, KERNLET_ERROR_NOT_CACHED, "cannot start the worker"},
    {"killed", KERNLET_ERROR_COMPILE, "ended before it answered (signal 9)"},
    {"deaf", KERNLET_ERROR_COMPILE, "did not answer within 1000 ms"},
    {"noise", KERNLET_ERROR_COMPILE, "makes no sense"},
};

static void break_the_worker(size_t mishap)
{
    if (mishaps[mishap].mode)
        setenv("FAKE_WORKER", mishaps[mishap].mode, 1);
    else
        assert_int_equal(rename("bin/worker", "bin/elsewhere"), 0);
}

static void mend_the_worker(void)
{
    unsetenv("FAKE_WORKER");
    rename("bin/elsewhere", "bin/worker");
}

static kernlet_context *open_context(const char *cache)
{
    const kernlet_context_options options = {.size = sizeof options,
                                             .worker = "bin/worker",
                                             .cache_dir = "",
                                             .cache_path = cache,
                                             .compile_timeout_ms = 1000};
    kernlet_context *context = NULL;
    assert_int_equal(kernlet_open("cuda", &options, &context, NULL), KERNLET_OK);
    return context;
}

static kernlet_status find(kernlet_kernel *kernel, kernlet_error *error)
{
    static int32_t *table;
    table = table ? table : fake_driver_array(chore_table_bytes(1));
    const chore_operands operands = {.table = table, .rows = 1, .answer = &(int64_t){0}};
    return chore_run(&chores[0], kernel, &operands, error);
}

static int enter(void **state)
{
    const int failure = enter_scratch(state);
    copy_file(built("lib/fake/fake_worker"), "bin/worker");
    setenv("REAL_WORKER", built("libexec/kernlet/kernlet-worker"), 1);
    return failure;
}

static void test_a_call_that_must_wait_gets_an_error_and_the_next_works(void **state)
{
    (void)state;
    /* With no evaluator in any cache, the default policy has to wait too. */
    static const int32_t policies[] = {KERNLET_COMPILE_WAIT, KERNLET_COMPILE_BACKGROUND};
    for (size_t i = 0; i < KL_COUNT_OF(mishaps) * KL_COUNT_OF(policies); i++) {
        const size_t mishap = i / KL_COUNT_OF(policies);
        kernlet_context *context = open_context("");
        kernlet_kernel *kernel = NULL;
        kernlet_error error;
        chore_compile(context, false, policies[i % KL_COUNT_OF(policies)], &kernel, NULL);
        break_the_worker(mishap);
        assert_int_equal(find(kernel, &error), mishaps[mishap].status);
        assert_contains(error.message, mishaps[mishap].cause);
        mend_the_worker();
        assert_int_equal(find(kernel, &error), KERNLET_OK);
        kernlet_kernel_destroy(kernel);
        kernlet_close(context);
        AWAIT(has_no_child())
    }
}

typedef struct caller {
    pthread_t thread;
    kernlet_kernel *kernel;
    kernlet_status status;
    kernlet_error error;
} caller;

static void *call(void *argument)
{
    caller *self = argument;
    self->status = kernlet_prepare(
        self->kernel, &(kernlet_target){.size = sizeof(kernlet_target), .op = KERNLET_OP_FIND},
        &self->error);
    return NULL;
}

/* Ctrl-C ends a worker too, so a thread that started another would hold up the interrupt. */
static void test_threads_that_wait_for_one_worker_share_its_failure(void **state)
{
    (void)state;
    kernlet_context *context = open_context("");
    kernlet_kernel *kernel = NULL;
    chore_compile(context, false, KERNLET_COMPILE_WAIT, &kernel, NULL);
    setenv("FAKE_WORKER", "deaf", 1);
    caller callers[8];
    for (size_t i = 0; i < KL_COUNT_OF(callers); i++) {
        callers[i].kernel = kernel;
        assert_int_equal(pthread_create(&callers[i].thread, NULL, call, &callers[i]), 0);
    }
    for (size_t i = 0; i < KL_COUNT_OF(callers); i++)
        pthread_join(callers[i].thread, NULL);
    for (size_t i = 0; i < KL_COUNT_OF(callers); i++) {
        assert_int_equal(callers[i].status, KERNLET_ERROR_COMPILE);
        assert_contains(callers[i].error.message, "did not answer within 1000 ms");
    }
    /* A thread that arrives after the failure tries again, as it should. */
    assert_in_range(test_stats(context).compiles, 1, KL_COUNT_OF(callers) / 2);

    mend_the_worker();
    assert_int_equal(find(kernel, NULL), KERNLET_OK);
    kernlet_kernel_destroy(kernel);
    kernlet_close(context);
}

static void test_the_evaluator_goes_on_answering(void **state)
{
    (void)state;
    kernlet_context *context = open_context("");
    assert_int_equal(kernlet_precompile_evaluator(context, "sm_90", "shipped", NULL, NULL), 0);
    kernlet_close(context);

    for (size_t mishap = 0; mishap < KL_COUNT_OF(mishaps); mishap++) {
        context = open_context("shipped");
        kernlet_kernel *kernel = NULL;
        chore_compile(context, false, 0, &kernel, NULL);
        break_the_worker(mishap);
        for (int i = 0; i < 100; i++) {
            assert_int_equal(find(kernel, NULL), KERNLET_OK);
            assert_int_equal(kernlet_last_path(), KERNLET_PATH_EVALUATOR);
            usleep(500);
        }
        assert_in_range(test_stats(context).compiles, 0, 4);
        kernlet_kernel_destroy(kernel);
        kernlet_close(context);
        AWAIT(has_no_child())
        mend_the_worker();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_a_call_that_must_wait_gets_an_error_and_the_next_works,
                                        enter, leave_scratch),
        cmocka_unit_test_setup_teardown(test_threads_that_wait_for_one_worker_share_its_failure,
                                        enter, leave_scratch),
        cmocka_unit_test_setup_teardown(test_the_evaluator_goes_on_answering, enter, leave_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
