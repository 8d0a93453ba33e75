/*
 * Fails each allocation, and each call of the driver, in turn. The call must give an error or do
 * without; the same call must then work; and nothing may be left over.
 */
#include <unistd.h>

#include "cache/scratch.h"
#include "reliability/allocations.h"
#include "reliability/fake_driver.h"
#include "reliability/workload.h"

enum { ROWS = 3, CUDA_OUT_OF_MEMORY = 2, CUDA_UNKNOWN_ERROR = 999 };

typedef struct trial {
    const char *device;
    kernlet_context_options options;
    const chore *task;
    chore_operands operands;
    int32_t path;          /* That must run the chore, unless it is 0. */
    unsigned driver_fault; /* What the driver returns; 0 fails an allocation instead. */
    int position;
    int threads; /* That the process had before. */

    kernlet_context *context;
    kernlet_kernel *kernel;
    void *memory;
    kernlet_error error;
    int errors;
} trial;

static const char *victim(void)
{
    return allocations_victim() ? allocations_victim() : fake_driver_victim();
}

static void blame(const trial *t, const char *what, const char *problem)
{
    char name[64];
    fail_msg("%s, compile policy %d, fault %d (%s, result %u): %s: %s: %s",
             chore_name(t->task, name), t->options.compile, t->position,
             victim() ? victim() : "not reached", t->driver_fault, what, problem, t->error.message);
}

/* Whether the call failed as it may, and must now be made again. */
static bool must_repeat(trial *t, kernlet_status status, const char *what)
{
    if (!fake_driver_is_in_order())
        blame(t, what, "the driver was misused, or its state not restored");
    if (status == KERNLET_OK)
        return false;
    const bool is_apt = status == KERNLET_ERROR_MEMORY
                            ? t->driver_fault != CUDA_UNKNOWN_ERROR
                            : status == KERNLET_ERROR_DEVICE && t->driver_fault;
    if (!victim() || t->errors++ > 0)
        blame(t, what, "failed with no fault");
    if (!is_apt || t->error.status != status || !t->error.message[0])
        blame(t, what, "gave the wrong error");
    return true;
}

#define STEP(t, call)                                                                              \
    do                                                                                             \
        (t)->error = (kernlet_error){0};                                                           \
    while (must_repeat((t), (call), #call))

static void run_the_chore(trial *t)
{
    /* The second use of a kernel starts its compile in the background. */
    for (int use = 0; use < 3; use++) {
        STEP(t, chore_run(t->task, t->kernel, &t->operands, &t->error));
        if (t->path && kernlet_last_path() != t->path)
            blame(t, "the chore", "took another path");
    }
}

/* Waits for each worker, so that the fault can strike where its result is taken up. */
static void run_until_compiled(trial *t)
{
    for (int round = 0; round < 3; round++) {
        run_the_chore(t);
        AWAIT(count_files("/proc/self/task/*") <= t->threads)
    }
    if (!victim() && kernlet_last_path() != KERNLET_PATH_COMPILED)
        blame(t, "the chore", "never left the evaluator");
}

static void use_memory(trial *t)
{
    char host[8] = "";
    STEP(t, kernlet_allocate(t->context, sizeof host, &t->memory, &t->error));
    STEP(t, kernlet_upload(t->context, t->memory, host, sizeof host, NULL, &t->error));
    STEP(t, kernlet_download(t->context, host, t->memory, sizeof host, NULL, &t->error));
    STEP(t, kernlet_order_streams(t->context, t->memory, fake_driver_capturing_stream(), NULL,
                                  &t->error));
}

static void ignore_entry(const kernlet_cache_entry *entry, void *user) { (void)entry, (void)user; }

static void use_the_rest(trial *t)
{
    const kernlet_target target = {
        .size = sizeof target, .op = KERNLET_OP_FIND, .variant = "flat", .arch = "sm_90"};
    kernlet_closure *closure = NULL;
    char *text = NULL;
    int32_t missing = 0;
    use_memory(t);
    STEP(t, kernlet_function(t->kernel, KERNLET_OP_FIND, NULL, &closure, &t->error));
    kernlet_closure_destroy(closure);
    STEP(t, kernlet_prepare(t->kernel, &target, &t->error));
    STEP(t, kernlet_precompile(t->kernel, &target, "shipped", NULL, &t->error));
    STEP(t, kernlet_count_missing(t->kernel, &target, "shipped", &missing, &t->error));
    assert_int_equal(missing, 0);
    STEP(t, kernlet_cache_list(t->context, "shipped", ignore_entry, NULL, &t->error));
    STEP(t, kernlet_cache_prune(t->context, "shipped", 0, NULL, &t->error));
    STEP(t, kernlet_explain(t->kernel, &target, KERNLET_SHOW_SOURCE, &text, &t->error));
    kernlet_text_free(text);
    STEP(t, kernlet_info(t->context, KERNLET_INFO_CPU, &text, &t->error));
    kernlet_text_free(text);
}

/* False once the position is past the last call. */
static bool run_trial(trial t, void (*body)(trial *))
{
    const int blocks = allocations_held();
    const int resources = fake_driver_held();
    allocations_fail(t.driver_fault ? 0 : t.position);
    fake_driver_fail(t.driver_fault ? t.position : 0, t.driver_fault);

    t.threads = count_files("/proc/self/task/*");
    t.options.size = sizeof t.options;
    STEP(&t, kernlet_open(t.device, &t.options, &t.context, &t.error));
    STEP(&t, chore_compile(t.context, t.task->has_filter, 0, &t.kernel, &t.error));
    body(&t);
    /* What releases cannot report a failure, and needs the driver to work. */
    const bool has_struck = victim() != NULL;
    if (!has_struck)
        fake_driver_fail(0, 0);
    fake_driver_destroy_graph();
    kernlet_free(t.context, t.memory);
    kernlet_kernel_destroy(t.kernel);
    kernlet_close(t.context);

    AWAIT(count_files("/proc/self/task/*") <= t.threads)
    if (t.position > 0 && allocations_held() != blocks)
        blame(&t, "closing", "host memory leaked");
    if (fake_driver_held() != resources || !fake_driver_is_in_order())
        blame(&t, "closing", "something of the driver's leaked");
    allocations_fail(0);
    return has_struck;
}

static void fail_each_in_turn(trial t, void (*body)(trial *))
{
    static const unsigned faults[] = {0, CUDA_OUT_OF_MEMORY, CUDA_UNKNOWN_ERROR};
    /* Fills the cache, and makes what the process keeps for good. */
    run_trial(t, body);
    for (size_t i = 0; i < (t.path == KERNLET_PATH_CPU ? 1 : KL_COUNT_OF(faults)); i++) {
        t.driver_fault = faults[i];
        for (t.position = 1; run_trial(t, body);)
            t.position++;
        assert_true(t.position > 10);
    }
}

static trial on_the_cpu(int64_t rows)
{
    enum { MOST_ROWS = 4096 };
    static int32_t table[MOST_ROWS * CHORE_COLUMNS + 1];
    static int64_t output[MOST_ROWS * CHORE_COLUMNS];
    static int64_t answer;
    assert_true(rows <= MOST_ROWS);
    return (trial){.device = "cpu",
                   .options = {.threads = 3},
                   .task = &chores[0],
                   .operands = {.table = table, .rows = rows, .output = output, .answer = &answer},
                   .path = KERNLET_PATH_CPU};
}

static trial on_the_gpu(int32_t policy, int32_t path)
{
    static int64_t answer;
    return (trial){.device = "auto",
                   .options = {.compile = policy, .cache_dir = "cache", .worker = "bin/worker"},
                   .task = &chores[0],
                   .operands = {.table = fake_driver_array(chore_table_bytes(ROWS)),
                                .rows = ROWS,
                                .output = fake_driver_array(chore_output_bytes(ROWS)),
                                .answer = &answer},
                   .path = path};
}

/* A copy of the worker, so that the build's own evaluator plays no part. */
static int enter(void **state)
{
    const int failure = enter_scratch(state);
    copy_file(built("libexec/kernlet/kernlet-worker"), "bin/worker");
    return failure;
}

static void fail_every_chore(trial t)
{
    for (t.task = chores; t.task < chores + chore_count; t.task++)
        fail_each_in_turn(t, run_the_chore);
}

static void test_every_operation_on_the_cpu(void **state)
{
    (void)state;
    fail_every_chore(on_the_cpu(4096));
}

static void test_every_operation_from_the_disk_cache(void **state)
{
    (void)state;
    fail_every_chore(on_the_gpu(KERNLET_COMPILE_WAIT, KERNLET_PATH_COMPILED));
}

static void test_a_compile_that_is_waited_for(void **state)
{
    (void)state;
    trial t = on_the_gpu(KERNLET_COMPILE_WAIT, KERNLET_PATH_COMPILED);
    t.options.cache_dir = "";
    fail_each_in_turn(t, run_the_chore);
}

static void test_answers_on_the_device_and_under_capture(void **state)
{
    (void)state;
    trial t = on_the_gpu(KERNLET_COMPILE_WAIT, KERNLET_PATH_COMPILED);
    t.operands.answer = fake_driver_array(sizeof(int64_t));
    t.operands.answer_place = KERNLET_ANSWER_DEVICE;
    fail_each_in_turn(t, run_the_chore);

    t.operands.stream = fake_driver_capturing_stream();
    for (t.task = chores; t.task < chores + chore_count; t.task++)
        if (!t.task->has_filter || t.task->op == KERNLET_OP_SELECT)
            fail_each_in_turn(t, run_the_chore);
}

static void test_every_operation_on_the_evaluator(void **state)
{
    (void)state;
    kernlet_context *context = NULL;
    assert_int_equal(kernlet_open("cpu", NULL, &context, NULL), KERNLET_OK);
    assert_int_equal(kernlet_precompile_evaluator(context, "sm_90", "bin/cache", NULL, NULL), 0);
    kernlet_close(context);
    fail_every_chore(on_the_gpu(KERNLET_COMPILE_NEVER, KERNLET_PATH_EVALUATOR));

    trial t = on_the_gpu(KERNLET_COMPILE_BACKGROUND, 0);
    t.options.cache_dir = "";
    fail_each_in_turn(t, run_until_compiled);
}

static void test_the_evaluator_is_compiled_on_first_use(void **state)
{
    (void)state;
    trial t = on_the_gpu(KERNLET_COMPILE_BACKGROUND, 0);
    t.options.cache_dir = "";
    fail_each_in_turn(t, run_the_chore);
}

static void test_the_rest_of_the_api(void **state)
{
    (void)state;
    fail_each_in_turn(on_the_cpu(ROWS), use_the_rest);
    trial t = on_the_gpu(KERNLET_COMPILE_WAIT, KERNLET_PATH_COMPILED);
    t.device = "cuda";
    fail_each_in_turn(t, use_the_rest);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_every_operation_on_the_cpu),
        TEST(test_every_operation_from_the_disk_cache),
        TEST(test_a_compile_that_is_waited_for),
        TEST(test_answers_on_the_device_and_under_capture),
        TEST(test_every_operation_on_the_evaluator),
        TEST(test_the_evaluator_is_compiled_on_first_use),
        TEST(test_the_rest_of_the_api),
    };
    cmocka_set_test_filter(getenv("KERNLET_TEST_FILTER"));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
