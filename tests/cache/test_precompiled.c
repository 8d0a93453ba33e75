/* The cache through the public API, with the real compiler and, where there is one, a real GPU. */
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

enum { SIDE = 200, COUNT = SIDE * SIDE };

static const char parameters[] = "float x[], float y[]";
static const char predicate[] = "x > y";
static const char formula[] = "2 * x + y";

typedef struct scratch {
    char path[32];
} scratch;

static scratch make_scratch(void)
{
    scratch folder = {"/tmp/kernlet-test-XXXXXX"};
    assert_non_null(mkdtemp(folder.path));
    return folder;
}

static void remove_scratch(const test_backend *backend, const scratch *folder)
{
    kernlet_error error;
    test_succeeded(kernlet_cache_prune(backend->context, folder->path, 0, NULL, &error), &error,
                   "clearing the cache");
    TEST_CHECK(rmdir(folder->path) == 0, "%s is not empty after being cleared", folder->path);
}

static test_backend open_backend(const char *device, kernlet_context_options options)
{
    test_backend backend = {device, strcmp(device, "cpu") != 0, NULL};
    kernlet_error error;
    options.size = sizeof options;
    options.compile = KERNLET_COMPILE_WAIT;
    if (kernlet_open(device, &options, &backend.context, &error) != KERNLET_OK)
        fail_msg("%s", error.message);
    return backend;
}

static void test_keys_follow_the_meaning_not_the_spelling(void **state)
{
    static const test_source sources[] = {
        {"float x[]", "x * 2", NULL, 0},
        {"f32  renamed[]", "( renamed*2 )", NULL, 0}, /* Only this is the first one again. */
        {"double x[]", "x * 2", NULL, 0},
        {"q24f7 x[]", "x * 2", NULL, 0},
        {"q15f16 x[]", "x * 3", NULL, 0},
        {"q24f7 x[]", "x * 2", "q15f16", 0},
        {"float x[]", "x * 3", NULL, 0},
        {"float x[]", "x * 2", "f16", 0},
        {"float x[]", "x * 2", NULL, KERNLET_MATH_FTZ},
        {"float x[]", "x * 2", NULL, KERNLET_MATH_FAST},
    };
    char *keys[KL_COUNT_OF(sources)];
    for (size_t i = 0; i < KL_COUNT_OF(sources); i++) {
        kernlet_kernel *kernel = test_compile_source(*state, &sources[i]);
        keys[i] = test_explain(kernel, KERNLET_OP_MAP, NULL, KERNLET_SHOW_KEY);
        assert_non_null(keys[i]);
        kernlet_kernel_destroy(kernel);
        for (size_t j = 0; j < i; j++)
            TEST_CHECK((strcmp(keys[i], keys[j]) == 0) == (i == 1), "keys %zu and %zu", j, i);
    }
    for (size_t i = 0; i < KL_COUNT_OF(sources); i++)
        kernlet_text_free(keys[i]);
}

static void test_2000_scalar_values_take_one_compile(void **state)
{
    const test_backend *backend = *state;
    test_need_nvrtc(backend);
    const scratch folder = make_scratch();
    kernlet_kernel *kernel = test_compile(backend, "float x[], number limit", "x > limit");
    int32_t total = 0;

    for (int i = 0; i < 2000; i++) {
        const double limit = i + 0.5;
        const kernlet_arg args[] = {{0}, KERNLET_SCALAR(&limit)};
        const kernlet_target target = {.size = sizeof target,
                                       .op = KERNLET_OP_FIND,
                                       .variant = kernlet_variant_name(KERNLET_OP_FIND, 0),
                                       .arch = "sm_90",
                                       .args = args,
                                       .arg_count = 2};
        kernlet_error error;
        int32_t compiled = 0;
        if (!test_succeeded(kernlet_precompile(kernel, &target, folder.path, &compiled, &error),
                            &error, "precompiling") ||
            !TEST_CHECK((total += compiled) == 1, "%d compiles by value %d", total, i))
            break;
    }
    kernlet_kernel_destroy(kernel);
    remove_scratch(backend, &folder);
}

/* How x is laid over its values; y is always dense. Strides and the offset count elements. */
typedef struct layout {
    const char *name;
    int64_t offset, row_stride, column_stride;
} layout;

static const layout layouts[] = {
    {"contiguous", 0, SIDE, 1},    {"offset", 1, SIDE, 1},     {"broadcast row", 0, 0, 1},
    {"broadcast column", 0, 1, 0}, {"transposed", 0, 1, SIDE},
};

static void check_layout(const test_backend *backend, const layout *view)
{
    static float x[COUNT + 1];
    static float y[COUNT];
    static float sums[COUNT];
    int64_t first = -1;
    for (int i = 0; i <= COUNT; i++)
        x[i] = (float)(i % 1009);
    for (int i = 0; i < COUNT; i++) {
        const float value =
            x[view->offset + i / SIDE * view->row_stride + i % SIDE * view->column_stride];
        y[i] = i < COUNT / 2 ? 2000 : 150;
        sums[i] = 2 * value + y[i];
        if (first < 0 && value > y[i])
            first = i;
    }
    test_array arrays[] = {test_input(backend, x, sizeof x, 0), test_input(backend, y, sizeof y, 0),
                           test_output(backend, sizeof sums, 0)};
    const int64_t shape[] = {SIDE, SIDE};
    const int64_t strides[] = {4 * view->row_stride, 4 * view->column_stride};
    const kernlet_arg args[] = {test_view(arrays[0].data + 4 * view->offset, 2, shape, strides),
                                test_view(arrays[1].data, 2, shape, NULL)};
    const kernlet_arg output = test_view(arrays[2].data, 2, shape, NULL);

    kernlet_kernel *search = test_compile(backend, parameters, predicate);
    kernlet_kernel *map = test_compile(backend, parameters, formula);
    test_answers(search, KERNLET_OP_FIND, args, first, view->name);
    if (test_map(map, args, &output, view->name))
        test_holds(&arrays[2], sums, view->name);
    kernlet_kernel_destroy(search);
    kernlet_kernel_destroy(map);
    for (size_t i = 0; i < KL_COUNT_OF(arrays); i++)
        test_release(&arrays[i]);
}

/* Through a CPU context, which never touches the GPU. */
static void precompile(kernlet_op op, const char *expression, const char *arch, const char *folder)
{
    const test_backend packager = open_backend("cpu", (kernlet_context_options){.cache_dir = ""});
    kernlet_kernel *kernel = test_compile(&packager, parameters, expression);
    const kernlet_target target = {.size = sizeof target, .op = op, .arch = arch};
    kernlet_error error;
    test_succeeded(kernlet_precompile(kernel, &target, folder, NULL, &error), &error, arch);
    kernlet_kernel_destroy(kernel);
    kernlet_close(packager.context);
}

static void check_missing_kernel(const test_backend *customer, const char *arch)
{
    test_array x = test_zeros(customer, 64, 0);
    const kernlet_arg arg = test_vector(x.data, 16);
    kernlet_kernel *kernel = test_compile(customer, "float x[]", "x < 0");
    kernlet_error error = {0};
    int64_t index = 0;
    TEST_CHECK(kernlet_find(kernel, &arg, 1, NULL, &index, &error) == KERNLET_ERROR_NOT_CACHED &&
                   strstr(error.message, arch) &&
                   strstr(error.message,
                          "{\"ops\": [\"find\"], \"params\": \"float x[]\", \"expr\": \"x < 0\"}"),
               "a kernel that is in no cache gave status %d: %s", error.status, error.message);
    kernlet_kernel_destroy(kernel);
    test_release(&x);
}

/* Precompiles for `target`, or for the GPU's own architecture if that is NULL. */
static void check_served_without_nvrtc(const test_backend *backend, const char *target,
                                       size_t layout_count)
{
    if (test_path(backend) != KERNLET_PATH_COMPILED)
        test_skip("only the back end for compiled code reads it from a cache");
    test_need_nvrtc(backend);
    char *arch = NULL;
    assert_int_equal(kernlet_info(backend->context, KERNLET_INFO_ARCH, &arch, NULL), KERNLET_OK);
    const scratch folder = make_scratch();
    precompile(KERNLET_OP_FIND, predicate, target ? target : arch, folder.path);
    precompile(KERNLET_OP_MAP, formula, target ? target : arch, folder.path);

    const test_backend customer = open_backend(
        test_device(backend),
        (kernlet_context_options){.cache_dir = "", .cache_path = folder.path, .nvrtc = "/absent"});
    for (size_t i = 0; i < layout_count; i++)
        check_layout(&customer, &layouts[i]);
    const kernlet_stats stats = test_stats(customer.context);
    TEST_CHECK(stats.disk_hits >= 2 && stats.misses == 0, "%d hits and %d misses",
               (int)stats.disk_hits, (int)stats.misses);
    check_missing_kernel(&customer, arch);
    check_layout(&customer, &layouts[0]);

    kernlet_close(customer.context);
    kernlet_text_free(arch);
    remove_scratch(backend, &folder);
}

static void test_precompiled_cubins_serve_every_layout(void **state)
{
    check_served_without_nvrtc(*state, NULL, KL_COUNT_OF(layouts));
}

static void test_precompiled_ptx_serves_a_later_gpu(void **state)
{
    check_served_without_nvrtc(*state, "compute_75", 1);
}

static kernlet_stats run_with_cache(const test_backend *backend, const char *folder)
{
    const test_backend user =
        open_backend(test_device(backend), (kernlet_context_options){.cache_dir = folder});
    check_layout(&user, &layouts[0]);
    const kernlet_stats stats = test_stats(user.context);
    kernlet_close(user.context);
    return stats;
}

/* The test runs itself again, with this variable naming the folder. */
#define WARM_CACHE "KERNLET_TEST_WARM_CACHE"

static void test_a_second_process_starts_no_compiler(void **state)
{
    const test_backend *backend = *state;
    if (test_path(backend) != KERNLET_PATH_COMPILED)
        test_skip("only the back end for compiled code reads it from a cache");
    if (getenv(WARM_CACHE)) {
        const kernlet_stats stats = run_with_cache(backend, getenv(WARM_CACHE));
        TEST_CHECK(stats.compiles == 0 && stats.disk_hits == 2, "%d compiles and %d hits",
                   (int)stats.compiles, (int)stats.disk_hits);
        return;
    }
    test_need_nvrtc(backend);
    const scratch folder = make_scratch();
    const kernlet_stats stats = run_with_cache(backend, folder.path);
    TEST_CHECK(stats.compiles == 2, "%d compiles into an empty cache", (int)stats.compiles);

    char *const arguments[] = {"/proc/self/exe", NULL};
    pid_t child = 0;
    int status = -1;
    setenv(WARM_CACHE, folder.path, 1);
    if (posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0)
        waitpid(child, &status, 0);
    unsetenv(WARM_CACHE);
    TEST_CHECK(status == 0, "the second process ended with wait status %d", status);
    remove_scratch(backend, &folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_second_process_starts_no_compiler),
        cmocka_unit_test(test_keys_follow_the_meaning_not_the_spelling),
        cmocka_unit_test(test_2000_scalar_values_take_one_compile),
        cmocka_unit_test(test_precompiled_cubins_serve_every_layout),
        cmocka_unit_test(test_precompiled_ptx_serves_a_later_gpu),
    };
    return getenv(WARM_CACHE) ? test_run(tests, 1, "cuda") : TEST_RUN_ON_BACKENDS(tests);
}
