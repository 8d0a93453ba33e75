/* Long use leaves host and device memory flat. */
#include <dlfcn.h>
#include <malloc.h>

#include "cuda/driver.h"
#include "reliability/workload.h"

/* Less than a byte for each call, and than the smallest block for each expression. */
enum { HOST_SLACK = 128 << 10, DEVICE_SLACK = 2 << 20 };

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

typedef struct usage {
    int64_t host, device;
} usage;

static int64_t device_bytes(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    cu_result (*get_info)(size_t *, size_t *) = dlsym(driver, "cuMemGetInfo_v2");
    cu_context context = NULL;
    size_t available = 0;
    size_t total = 0;
    assert_true(get_info && kl_driver_load());
    assert_int_equal(kl_cu.cuDevicePrimaryCtxRetain(&context, 0), 0);
    assert_int_equal(kl_cu.cuCtxPushCurrent(context), 0);
    assert_int_equal(kl_cu.cuCtxSynchronize(), 0);
    assert_int_equal(get_info(&available, &total), 0);
    assert_int_equal(kl_cu.cuCtxPopCurrent(&context), 0);
    return (int64_t)(total - available);
}

static usage measure(const test_backend *backend)
{
    const int64_t device = backend->is_gpu ? device_bytes() : 0;
    const struct mallinfo2 heap = mallinfo2();
    return (usage){(int64_t)(__sanitizer_get_current_allocated_bytes
                                 ? __sanitizer_get_current_allocated_bytes()
                                 : heap.uordblks + heap.hblkhd),
                   device};
}

typedef struct bench {
    const test_backend *backend;
    kernlet_kernel *kernels[2];
    int32_t policy;
    chore_operands operands;
} bench;

/* Takes a tenth as many steps first, to fill the pools and caches. */
static void expect_flat(bench *work, int64_t count,
                        kernlet_status (*step)(bench *, int64_t, kernlet_error *))
{
    test_array table = chore_table(work->backend, 1);
    test_array output = test_zeros(work->backend, chore_output_bytes(1), 0);
    int64_t answer = 0;
    work->operands = (chore_operands){
        .table = (int32_t *)table.data, .rows = 1, .output = output.data, .answer = &answer};

    usage before = {0};
    kernlet_error error;
    for (int64_t i = 0; i < count / 10 + count; i++) {
        if (i == count / 10)
            before = measure(work->backend);
        if (step(work, i, &error) != KERNLET_OK)
            fail_msg("step %d: %s", (int)i, error.message);
    }
    const usage after = measure(work->backend);
    print_message("host memory grew by %lld bytes, and device memory by %lld\n",
                  (long long)(after.host - before.host), (long long)(after.device - before.device));
    TEST_CHECK(after.host - before.host <= HOST_SLACK, "host memory grew");
    TEST_CHECK(after.device - before.device <= DEVICE_SLACK, "device memory grew");
    test_release(&table);
    test_release(&output);
}

static kernlet_status call(bench *work, int64_t number, kernlet_error *error)
{
    const chore *task = &chores[number % chore_count];
    work->operands.limit = (int32_t)(number % 1000);
    return chore_run(task, work->kernels[task->has_filter], &work->operands, error);
}

static void test_a_million_calls(void **state)
{
    bench work = {.backend = *state};
    for (int i = 0; i < 2; i++)
        assert_int_equal(chore_compile(work.backend->context, i, 0, &work.kernels[i], NULL), 0);
    expect_flat(&work, test_scale(1000000, 2000), call);
    for (int i = 0; i < 2; i++)
        kernlet_kernel_destroy(work.kernels[i]);
}

static kernlet_status use_a_new_expression(bench *work, int64_t number, kernlet_error *error)
{
    char text[64];
    snprintf(text, sizeof text, "x * %d > limit", (int)number + 2);
    const kernlet_kernel_options options = {.size = sizeof options, .compile = work->policy};
    kernlet_kernel *kernel = NULL;
    kernlet_status status = kernlet_compile(work->backend->context, "int x[], int limit", text,
                                            &options, &kernel, error);
    if (status == KERNLET_OK)
        status = chore_run(&chores[0], kernel, &work->operands, error);
    kernlet_kernel_destroy(kernel);
    return status;
}

static void test_ten_thousand_expressions(void **state)
{
    bench work = {.backend = *state};
    if (test_path(work.backend) == KERNLET_PATH_COMPILED)
        work.policy = KERNLET_COMPILE_BACKGROUND;
    expect_flat(&work, test_scale(10000, 1000), use_a_new_expression);
}

static void test_compiled_code_stays_within_its_cap(void **state)
{
    test_backend capped = *(const test_backend *)*state;
    if (!is_fake_gpu(&capped))
        test_skip("a thousand real compiles would take minutes");
    const kernlet_context_options options = {.size = sizeof options, .memory_cache_bytes = 1 << 20};
    assert_int_equal(kernlet_open("cuda", &options, &capped.context, NULL), KERNLET_OK);
    expect_flat(&(bench){.backend = &capped, .policy = KERNLET_COMPILE_WAIT}, 1000,
                use_a_new_expression);
    kernlet_close(capped.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_million_calls),
        cmocka_unit_test(test_ten_thousand_expressions),
        cmocka_unit_test(test_compiled_code_stays_within_its_cap),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
