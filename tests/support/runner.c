#include "support/runner.h"

#include "base/util.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77, MOST_REPORTS_PER_TEST = 60, MOST_THREADS = 16 };

typedef struct bound_test {
    CMUnitTestFunction body;
    test_backend *backend;
} bound_test;

static atomic_int reports;
static _Atomic int64_t excuses, excuses_allowed;
static const test_backend *running;
static int tests_finished;

static bool is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

bool test_is_quick(void) { return is_switched_on("KERNLET_TEST_QUICK"); }

bool test_report(const char *format, ...)
{
    if (reports++ < MOST_REPORTS_PER_TEST) {
        va_list arguments;
        va_start(arguments, format);
        flockfile(stdout);
        printf("FAIL: ");
        vprintf(format, arguments);
        printf("\n");
        funlockfile(stdout);
        va_end(arguments);
    }
    return false;
}

bool test_succeeded(kernlet_status status, const kernlet_error *error, const char *what)
{
    return TEST_CHECK(status == KERNLET_OK, "%.400s: status %d: %s", what, status, error->message);
}

int32_t test_path(const test_backend *backend)
{
    if (strcmp(backend->name, "evaluator") == 0)
        return KERNLET_PATH_EVALUATOR;
    return backend->is_gpu ? KERNLET_PATH_COMPILED : KERNLET_PATH_CPU;
}

void test_allow_excuses(int64_t most) { excuses_allowed = most; }

bool test_is_excused(kernlet_status status)
{
    return status == KERNLET_ERROR_NOT_CACHED && test_path(running) == KERNLET_PATH_EVALUATOR &&
           ++excuses <= excuses_allowed;
}

void test_skip(const char *reason)
{
    assert_int_equal(reports, 0);
    print_message("skipped: %s\n", reason);
    skip();
}

void *test_allocate(int64_t bytes)
{
    void *memory = calloc((size_t)kl_max(bytes, 1), 1);
    if (!memory)
        abort();
    return memory;
}

typedef struct shared_work {
    void (*work)(const void *user, int64_t index);
    const void *user;
    int64_t count;
    _Atomic int64_t next;
} shared_work;

static void *take_work(void *argument)
{
    shared_work *shared = argument;
    for (int64_t index = shared->next++; index < shared->count; index = shared->next++)
        shared->work(shared->user, index);
    return NULL;
}

void test_in_parallel(int64_t count, void (*work)(const void *user, int64_t index),
                      const void *user)
{
    shared_work shared = {work, user, count, 0};
    pthread_t threads[MOST_THREADS];
    int64_t thread_count = kl_min(kl_max(sysconf(_SC_NPROCESSORS_ONLN), 1), MOST_THREADS);
    /* compute-sanitizer's racecheck loses track of launches from several threads, and hangs. */
    if (test_is_quick())
        thread_count = 1;

    for (int64_t i = 0; i < thread_count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_work, &shared), 0);
    for (int64_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}

static void run_bound_test(void **state)
{
    const bound_test *test = *state;
    if (!test->backend->context)
        skip();

    void *backend = test->backend;
    running = test->backend;
    reports = 0;
    excuses = excuses_allowed = 0;
    test->body(&backend);
    if (excuses > 0)
        print_message("%d maps were too large for the evaluator, and were not checked\n",
                      (int)excuses);
    if (reports > 0)
        fail_msg("%d checks failed on %s", (int)reports, test->backend->name);
    tests_finished++;
}

static kernlet_status open_context(test_backend *backend, kernlet_error *error)
{
    kernlet_context_options options = {.size = sizeof options, .compile = KERNLET_COMPILE_WAIT};
    if (test_path(backend) == KERNLET_PATH_EVALUATOR) {
        options.compile = KERNLET_COMPILE_NEVER;
        options.cache_dir = options.cache_path = "";
    }
    return kernlet_open(test_device(backend), &options, &backend->context, error);
}

test_backend test_open(const char *name)
{
    test_backend backend = {name, strcmp(name, "cpu") != 0, NULL};
    kernlet_error error;
    if (open_context(&backend, &error) != KERNLET_OK)
        fail_msg("%s: %s", name, error.message);
    return backend;
}

/* A missing evaluator is then reported once, and never taken for a program that is too large. */
static bool evaluator_works(const test_backend *backend)
{
    kernlet_kernel *kernel = NULL;
    kernlet_error error = {0};
    const bool works = kernlet_compile(backend->context, "", "index() == 0", NULL, &kernel,
                                       &error) == KERNLET_OK &&
                       kernlet_find(kernel, NULL, 0, NULL, &(int64_t){0}, &error) == KERNLET_OK &&
                       kernlet_last_path() == KERNLET_PATH_EVALUATOR;
    kernlet_kernel_destroy(kernel);
    return TEST_CHECK(works, "the evaluator did not run: %s", error.message);
}

/* Leaves the context NULL if the back end is absent. False if that is a failure. */
static bool open_backend(test_backend *backend)
{
    kernlet_error error = {0};
    kernlet_status status = open_context(backend, &error);
    if (status == KERNLET_OK && backend->is_gpu) {
        char *gpu = NULL;
        status = kernlet_info(backend->context, KERNLET_INFO_GPU, &gpu, &error);
        kernlet_text_free(gpu);
    }
    if (status == KERNLET_OK)
        return test_path(backend) != KERNLET_PATH_EVALUATOR || evaluator_works(backend);

    print_message("no %s back end: %s\n", backend->name, error.message);
    kernlet_close(backend->context);
    backend->context = NULL;
    return backend->is_gpu && !is_switched_on("KERNLET_REQUIRE_GPU");
}

static bool run_on_backend(const struct CMUnitTest *tests, size_t count, test_backend *backend)
{
    print_message("==== %s on %s\n", program_invocation_short_name, backend->name);
    if (!open_backend(backend))
        return false;

    bound_test *bound = test_allocate((int64_t)(count * sizeof *bound));
    struct CMUnitTest *wrapped = test_allocate((int64_t)(count * sizeof *wrapped));
    for (size_t i = 0; i < count; i++) {
        bound[i] = (bound_test){tests[i].test_func, backend};
        wrapped[i] = (struct CMUnitTest){tests[i].name, run_bound_test, NULL, NULL, &bound[i]};
    }
    int failed = _cmocka_run_group_tests(backend->name, wrapped, count, NULL, NULL);

    free(wrapped);
    free(bound);
    kernlet_close(backend->context);
    return failed == 0;
}

static bool is_chosen(const test_backend *backend, const char *choice)
{
    return !choice || strcmp(choice, backend->name) == 0;
}

int test_run(const struct CMUnitTest *tests, size_t count, const char *only_backend)
{
    test_backend backends[] = {
        {"cpu", false, NULL}, {"cuda", true, NULL}, {"evaluator", true, NULL}};
    bool passed = true;

    /* A crash must not swallow the reports before it. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    cmocka_set_test_filter(getenv("KERNLET_TEST_FILTER"));
    for (size_t i = 0; i < KL_COUNT_OF(backends); i++) {
        if (is_chosen(&backends[i], only_backend) &&
            is_chosen(&backends[i], getenv("KERNLET_TEST_BACKEND")))
            passed &= run_on_backend(tests, count, &backends[i]);
    }
    if (!passed)
        return EXIT_FAILURE;
    return tests_finished > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
}
