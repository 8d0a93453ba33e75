/*
 * Runs one test body on every back end, and collects its failures. The environment may hold:
 *
 *   KERNLET_REQUIRE_GPU=1      a missing GPU is a failure, not a skip
 *   KERNLET_TEST_QUICK=1       smaller counts and no huge arrays, for compute-sanitizer
 *   KERNLET_TEST_BACKEND=cuda  one back end alone: cpu, cuda or evaluator
 *   KERNLET_TEST_FILTER=*find* the tests whose names match
 *   KERNLET_TEST_SEED=7        other random cases
 */
#ifndef TEST_RUNNER_H
#define TEST_RUNNER_H

#include "kernlet.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include <cmocka.h>

/*
 * What a test finds in `*state`. "cuda" waits for NVRTC, so it runs compiled kernels alone.
 * "evaluator" is a GPU that may not compile and has no cache of the tests'.
 */
typedef struct test_backend {
    const char *name;
    bool is_gpu;
    kernlet_context *context;
} test_backend;

/* For kernlet_open(). */
static inline const char *test_device(const test_backend *backend)
{
    return backend->is_gpu ? "cuda" : "cpu";
}

/* The KERNLET_PATH_* of every call with elements. */
int32_t test_path(const test_backend *backend);

/* Another back end than the test's own, for comparison. Release it with kernlet_close(). */
test_backend test_open(const char *name);

/* Each returns the exit status: 0, 1 for a failure, or 77 if every test was skipped. */
#define TEST_RUN_ON_BACKENDS(tests) test_run(tests, sizeof(tests) / sizeof *(tests), NULL)
#define TEST_RUN_ON(backend, tests) test_run(tests, sizeof(tests) / sizeof *(tests), backend)
int test_run(const struct CMUnitTest *tests, size_t count, const char *only_backend);

/* Ends the running test as skipped, unless it has already failed. */
void test_skip(const char *reason);

bool test_is_quick(void);

static inline int64_t test_scale(int64_t full, int64_t quick)
{
    return test_is_quick() ? quick : full;
}

/*
 * Prints a failure and lets the test go on, so that one run shows every failing row; the test
 * fails when it returns. Any thread may call it. Returns false.
 */
bool test_report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports unless `condition` holds, and says whether it did. */
#define TEST_CHECK(condition, ...) test_passed((condition) || test_report(__VA_ARGS__))
static inline bool test_passed(bool passed) { return passed; }

/* Reports the error's message unless `status` is KERNLET_OK. */
bool test_succeeded(kernlet_status status, const kernlet_error *error, const char *what);

/* Lets so many of this test's maps be too large for the evaluator. Otherwise none may be. */
void test_allow_excuses(int64_t most);

/* Whether the status says that of a map, on that back end, and the test still allows it. */
bool test_is_excused(kernlet_status status);

/* Calls work(user, i) for each i below `count`, on every core, so that compiles overlap. */
void test_in_parallel(int64_t count, void (*work)(const void *user, int64_t index),
                      const void *user);

/* Zeroed host memory of exactly this size; never NULL. Release with free(). */
void *test_allocate(int64_t bytes);

#endif
