/* CUDA contexts and kinds of memory; fork; faults. */
#include "cuda/rig.h"

#include <sys/wait.h>
#include <unistd.h>

static const int32_t values[] = {0, 0, 1, 0};

static cu_context current(void)
{
    cu_context context = NULL;
    RIG("cuCtxGetCurrent", PTR(&context));
    return context;
}

static kernlet_kernel *compile_for(const char *device)
{
    test_backend own = {device, false, NULL};
    assert_int_equal(kernlet_open(device, NULL, &own.context, NULL), KERNLET_OK);
    kernlet_kernel *kernel = test_compile(&own, "i32 x[]", "x == 1");
    kernlet_close(own.context);
    return kernel;
}

static int64_t find_in(kernlet_kernel *kernel, const void *data)
{
    return test_search(kernel, KERNLET_OP_FIND, (kernlet_arg[]){test_vector(data, 4)}, "find");
}

/* Leaves the new context current. */
static cu_context context_with_values(void **out_memory)
{
    cu_context context = NULL;
    RIG("cuCtxCreate_v2", PTR(&context), 0, 0);
    RIG("cuMemAlloc_v2", PTR(out_memory), sizeof values);
    RIG("cuMemcpy", PTR(*out_memory), PTR(values), sizeof values);
    RIG("cuCtxSynchronize", 0);
    return context;
}

static void test_two_contexts_alternate_and_the_current_one_stays(void **state)
{
    test_array x = rig_one_at(*state, 4, 3);
    kernlet_kernel *kernel = compile_for("auto");
    /* The second round's context is likely to get the handle and addresses of the first. */
    for (int round = 0; round < 2; round++) {
        void *memory = NULL;
        const cu_context currents[] = {rig_enter(), context_with_values(&memory), NULL};
        RIG("cuCtxPopCurrent_v2", PTR(&(cu_context){NULL}));
        for (size_t i = 0; i < KL_COUNT_OF(currents); i++) {
            RIG("cuCtxSetCurrent", PTR(currents[i]));
            assert_int_equal(find_in(kernel, memory), 2);
            assert_int_equal(find_in(kernel, x.data), 3);
            assert_ptr_equal(current(), currents[i]);
        }
        RIG("cuCtxDestroy_v2", PTR(currents[1]));
    }
    kernlet_kernel_destroy(kernel);
    test_release(&x);
}

static void test_managed_pinned_and_pooled_memory(void **state)
{
    (void)state;
    void *managed = NULL;
    void *pinned = NULL;
    void *pooled = NULL;
    rig_enter();
    RIG("cuMemAllocManaged", PTR(&managed), sizeof values, 1);
    RIG("cuMemHostAlloc", PTR(&pinned), sizeof values, 0);
    RIG("cuMemAllocAsync", PTR(&pooled), sizeof values, 0);
    memcpy(managed, values, sizeof values);
    memcpy(pinned, values, sizeof values);
    RIG("cuMemcpy", PTR(pooled), PTR(values), sizeof values);
    RIG("cuCtxSetCurrent", 0);

    static const char *const devices[] = {"auto", "cuda", "cuda:0", "cpu"};
    for (size_t i = 0; i < KL_COUNT_OF(devices); i++) {
        kernlet_kernel *kernel = compile_for(devices[i]);
        assert_int_equal(find_in(kernel, pinned), 2);
        if (strcmp(devices[i], "cpu") != 0) {
            assert_int_equal(find_in(kernel, managed), 2);
            assert_int_equal(find_in(kernel, pooled), 2);
        }
        assert_null(current());
        kernlet_kernel_destroy(kernel);
    }
    rig_enter();
    RIG("cuMemFree_v2", PTR(managed));
    RIG("cuMemFreeHost", PTR(pinned));
    RIG("cuMemFree_v2", PTR(pooled));
}

static void test_a_forked_child_is_told_so_and_keeps_the_cpu(void **state)
{
    test_array x = rig_one_at(*state, 4, 3);
    kernlet_kernel *kernel = compile_for("auto");
    assert_int_equal(find_in(kernel, x.data), 3);

    const pid_t child = fork();
    if (child == 0) {
        kernlet_error error = {0};
        int64_t index = 0;
        kernlet_find(kernel, (kernlet_arg[]){test_vector(x.data, 4)}, 1, NULL, &index, &error);
        const bool is_right = strstr(error.message, "after fork") && find_in(kernel, values) == 2;
        kernlet_kernel_destroy(kernel);
        _exit(!is_right);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_int_equal(find_in(kernel, x.data), 3);
    kernlet_kernel_destroy(kernel);
    test_release(&x);
}

static void test_a_kernel_survives_a_device_reset(void **state)
{
    kernlet_kernel *kernel = compile_for("auto");
    for (int round = 0; round < 2; round++) {
        rig_enter();
        test_array x = rig_one_at(*state, 4, 3);
        assert_int_equal(find_in(kernel, x.data), 3);
        test_release(&x);
        RIG("cuDevicePrimaryCtxReset_v2", 0);
    }
    kernlet_kernel_destroy(kernel);
    rig_enter();
}

/* This ruins CUDA for the process, so it comes last. */
static void test_a_faulted_stream_gives_an_error(void **state)
{
    const test_backend *backend = *state;
    if (test_is_quick())
        test_skip("a sanitizer would report the fault");
    test_array x = rig_one_at(backend, 4, 3);
    kernlet_kernel *kernel = test_compile(backend, "i32 x[]", "x == 1");
    assert_int_equal(find_in(kernel, x.data), 3);

    cu_stream stream = rig_stream();
    rig_launch(backend,
               "extern \"C\" __global__ void entry() {"
               "  for (long long start = clock64(); clock64() - start < 200000000;) {} __trap(); }",
               1, NULL, stream);
    const kernlet_arg arg = test_vector(x.data, 4);
    for (int call = 0; call < 2; call++) {
        kernlet_error error;
        int64_t index = 0;
        assert_int_equal(kernlet_find(kernel, &arg, 1, stream, &index, &error),
                         KERNLET_ERROR_DEVICE);
        assert_non_null(strstr(error.message, "CUDA failed"));
    }
    kernlet_kernel_destroy(kernel);
    test_release(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_two_contexts_alternate_and_the_current_one_stays),
        cmocka_unit_test(test_managed_pinned_and_pooled_memory),
        cmocka_unit_test(test_a_forked_child_is_told_so_and_keeps_the_cpu),
        cmocka_unit_test(test_a_kernel_survives_a_device_reset),
        cmocka_unit_test(test_a_faulted_stream_gives_an_error),
    };
    return TEST_RUN_ON("cuda", tests);
}
