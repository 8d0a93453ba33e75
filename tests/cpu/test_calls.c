/* What a CPU call may assume of its thread, and what it must leave as it was. */
#include "support/support.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { LARGE = 1000003 }; /* Enough for several threads, and no whole number of groups. */

static void flush_subnormals(void)
{
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

static void test_results_ignore_the_threads_float_state_and_leave_it(void **state)
{
    static const char *const expressions[] = {
        "x * 0.3f", "1 / x", "log(x)", "tgamma(x)", "sinpi(x * 1e37f)", "(float)(f16)x"};
    float *x = test_allocate(3 * LARGE * sizeof *x);
    float *expected = x + LARGE;
    float *got = expected + LARGE;
    const int64_t count = LARGE / 16;
    for (int64_t i = 0; i < count; i++)
        x[i] = i % 2 ? (float)(i - 1) * 0x1p-149f : 100 - (float)i / 7;
    const kernlet_arg args[] = {test_vector(x, count), test_vector(expected, count),
                                test_vector(got, count)};

    for (size_t i = 0; i < KL_COUNT_OF(expressions); i++) {
        /* A context of its own, so that its workers start from the disturbed thread. */
        test_backend fresh = {.name = "cpu"};
        assert_int_equal(kernlet_open("cpu", NULL, &fresh.context, NULL), KERNLET_OK);
        kernlet_kernel *calm = test_compile(*state, "float x[]", expressions[i]);
        kernlet_kernel *disturbed = test_compile(&fresh, "float x[]", expressions[i]);
        assert_true(calm && disturbed && test_map(calm, args, &args[1], expressions[i]));

        for (int is_first = 1; is_first >= 0; is_first--) {
            fenv_t before, after;
            fesetenv(FE_DFL_ENV);
            if (is_first) {
                fesetround(FE_UPWARD);
                feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
                flush_subnormals();
            }
            fegetenv(&before);
            errno = EDOM + ERANGE;
            test_map(disturbed, args, &args[2], expressions[i]);
            const bool keeps_errno = is_first || errno == EDOM + ERANGE;
            const bool keeps_flags = fetestexcept(FE_ALL_EXCEPT) == 0;
            fegetenv(&after);
            fesetenv(FE_DFL_ENV);

#ifdef __x86_64__
            TEST_CHECK(before.__mxcsr == after.__mxcsr &&
                           before.__control_word == after.__control_word,
                       "%s changed the thread's modes", expressions[i]);
#endif
            TEST_CHECK(keeps_errno && keeps_flags, "%s left errno or a flag set", expressions[i]);
            TEST_CHECK(memcmp((void *)got, (void *)expected, (size_t)count * sizeof *x) == 0,
                       "%s depends on the thread's modes", expressions[i]);
        }
        kernlet_kernel_destroy(disturbed);
        kernlet_kernel_destroy(calm);
        kernlet_close(fresh.context);
    }
    free(x);
}

/* Maps `{b, a, a - b}` into a, b and a third array, and checks every element. */
static bool swaps_in_place(kernlet_kernel *kernel)
{
    int32_t *a = test_allocate(3 * LARGE * sizeof *a);
    int32_t *b = a + LARGE;
    int32_t *difference = b + LARGE;
    for (int32_t i = 0; i < LARGE; i++) {
        a[i] = 3 * i;
        b[i] = i;
    }
    const kernlet_arg args[] = {test_vector(a, LARGE), test_vector(b, LARGE),
                                test_vector(difference, LARGE)};
    bool is_right = test_map(kernel, args, args, "swap");
    for (int32_t i = 0; i < LARGE; i++)
        is_right &= a[i] == i && b[i] == 3 * i && difference[i] == 2 * i;
    free(a);
    return is_right;
}

static kernlet_kernel *compile_swap(const test_backend *backend)
{
    kernlet_kernel *kernel = test_compile(backend, "int a[], int b[]", "{b, a, a - b}");
    assert_non_null(kernel);
    return kernel;
}

static void *swap_repeatedly(void *kernel)
{
    for (int round = 0; round < 3; round++)
        TEST_CHECK(swaps_in_place(kernel), "a swap went wrong beside other threads");
    return NULL;
}

static void test_threads_share_a_kernel(void **state)
{
    kernlet_kernel *kernel = compile_swap(*state);
    pthread_t threads[8];
    for (size_t i = 0; i < KL_COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, swap_repeatedly, kernel), 0);
    for (size_t i = 0; i < KL_COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    kernlet_kernel_destroy(kernel);
}

static void test_a_child_works_after_a_large_call(void **state)
{
#ifdef __SANITIZE_THREAD__
    test_skip("ThreadSanitizer cannot follow threads that start after a fork");
#endif
    kernlet_kernel *kernel = compile_swap(*state);
    assert_true(swaps_in_place(kernel));
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!swaps_in_place(kernel));
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(swaps_in_place(kernel));
    kernlet_kernel_destroy(kernel);
}

enum { LOCALS = 2000, LONG_COUNT = 1001 };

/* Every local is computed before any is added, and each is used twice, so all are live at once. */
static void *run_long_program(void *backend)
{
    kl_buffer text = {0};
    kl_buffer_print(&text, "u32 v0=x;");
    for (int i = 1; i < LOCALS; i++)
        kl_buffer_print(&text, "u32 v%d=v%d*3^%d;", i, i - 1, i);
    for (int i = LOCALS - 1; i >= 0; i--)
        kl_buffer_print(&text, i > 0 ? "v%d+" : "v%d", i);
    kernlet_kernel *kernel = text.failed ? NULL : test_compile(backend, "u32 x[]", text.data);
    kl_buffer_release(&text);

    uint32_t x[LONG_COUNT];
    for (uint32_t i = 0; i < LONG_COUNT; i++)
        x[i] = i;
    const kernlet_arg in_place = test_vector(x, LONG_COUNT);
    bool is_right = kernel && test_map(kernel, &in_place, &in_place, "a long program");
    for (uint32_t i = 0; i < LONG_COUNT; i++) {
        uint32_t sum = i;
        for (uint32_t local = 1, value = i; local < LOCALS; local++)
            sum += value = value * 3 ^ local;
        is_right &= x[i] == sum;
    }
    TEST_CHECK(is_right, "the sum of %d locals is wrong", LOCALS);
    kernlet_kernel_destroy(kernel);
    return NULL;
}

static void test_thousands_of_live_values_fit_a_small_stack(void **state)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, &attributes, run_long_program, *state), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_results_ignore_the_threads_float_state_and_leave_it),
        cmocka_unit_test(test_threads_share_a_kernel),
        cmocka_unit_test(test_a_child_works_after_a_large_call),
        cmocka_unit_test(test_thousands_of_live_values_fit_a_small_stack),
    };
    return TEST_RUN_ON("cpu", tests);
}
