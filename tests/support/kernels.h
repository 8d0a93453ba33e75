/* Short ways to compile and run. Each reports a failure and lets the test go on. */
#ifndef TEST_KERNELS_H
#define TEST_KERNELS_H

#include "support/runner.h"

typedef struct test_source {
    const char *parameters;
    const char *expression;
    const char *results;
    int32_t math;
} test_source;

/* NULL after a failure. */
kernlet_kernel *test_compile_source(const test_backend *backend, const test_source *source);
kernlet_kernel *test_compile(const test_backend *backend, const char *parameters,
                             const char *expression);

kernlet_kernel *test_compile_filtered(const test_backend *backend, const test_source *source,
                                      const char *filter);

enum { TEST_NO_ANSWER = -2 };

/* The answer of find, find_last, any, all or count, through its own entry point, or TEST_NO_ANSWER.
 */
int64_t test_search(kernlet_kernel *kernel, kernlet_op op, const kernlet_arg *args,
                    const char *what);

/* Reports unless the search gives `expected`. */
bool test_answers(kernlet_kernel *kernel, kernlet_op op, const kernlet_arg *args, int64_t expected,
                  const char *what);

/* Checks find, find_last and any, given the first and the last hit, or -1. */
bool test_finds(kernlet_kernel *kernel, const kernlet_arg *args, int64_t first, int64_t last,
                const char *what);

/*
 * Takes as many operands as the kernel has parameters and results. A program that is too large for
 * the evaluator gives false without a report, as often as test_allow_excuses() says.
 */
bool test_map(kernlet_kernel *kernel, const kernlet_arg *args, const kernlet_arg *outputs,
              const char *what);

/*
 * Maps dense host vectors of `count` elements on the back end. A scalar parameter takes the first
 * element of its input.
 */
bool test_map_host(const test_backend *backend, kernlet_kernel *kernel, int64_t count,
                   const void *const *inputs, void *const *outputs, const char *what);

/*
 * test_map_host() for `results`, one to a line. They share a kernel, to spare compiles, except on
 * the evaluator, which has room for few.
 */
bool test_map_results(const test_backend *backend, const char *parameters, const char *results,
                      int64_t count, const void *const *inputs, void *const *outputs);

/* The type of one result, for a kernel with no `number` parameter. */
kernlet_type test_result_type(kernlet_kernel *kernel, int32_t index);

/* Gives the status of a call, and reports if it succeeded by another path than the back end's. */
kernlet_status test_call(const test_backend *backend, kernlet_kernel *kernel, kernlet_call call,
                         kernlet_error *error);

/* kernlet_explain() for sm_90; NULL after a failure. Release with kernlet_text_free(). */
char *test_explain(kernlet_kernel *kernel, kernlet_op op, const char *variant, int32_t show);

/* Ends the test if the counters cannot be read. */
kernlet_stats test_stats(kernlet_context *context);

/* Skips the test unless the context can compile. */
void test_need_nvrtc(const test_backend *backend);

#endif
