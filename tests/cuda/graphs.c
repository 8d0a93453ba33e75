/* Calls on a stream that is capturing a graph. */
#include "cuda/rig.h"

enum { COUNT = 1 << 22 };

static void replay(void *runnable, cu_stream stream)
{
    RIG("cuGraphLaunch", PTR(runnable), PTR(stream));
    RIG("cuStreamSynchronize", PTR(stream));
}

/* Shifts x up by one place, onto itself, and then finds the 1. */
static void capture_and_replay(const test_backend *backend, bool is_prepared)
{
    test_backend brief = {"cuda", true, NULL};
    assert_int_equal(kernlet_open("cuda", NULL, &brief.context, NULL), KERNLET_OK);
    kernlet_kernel *kernel = test_compile(&brief, "i32 x[]", "x");
    test_array x = rig_one_at(backend, COUNT, COUNT / 2);
    test_array answer = test_output(backend, sizeof(int64_t), 0);
    const kernlet_arg lower = test_vector(x.data, COUNT - 1);
    const kernlet_arg upper = test_vector(x.data + 4, COUNT - 1);
    cu_stream stream = rig_stream();
    kernlet_error error;
    kernlet_target target = {.size = sizeof target, .op = KERNLET_OP_MAP};
    if (is_prepared)
        test_succeeded(kernlet_prepare(kernel, &target, &error), &error, "prepare");

    rig_begin_capture(stream);
    test_succeeded(kernlet_map(kernel, &lower, 1, &upper, 1, stream, &error), &error, "map");
    int64_t index = 0;
    assert_int_equal(kernlet_find(kernel, &lower, 1, stream, &index, &error),
                     KERNLET_ERROR_ARGUMENT);
    assert_non_null(strstr(error.message, "capturing a graph"));
    test_succeeded(rig_queue_search(kernel, KERNLET_OP_FIND, lower, stream, answer.data, &error),
                   &error, "find");
    void *runnable = rig_end_capture(stream);
    test_is_untouched(&answer, "the answer, before any replay");

    for (int64_t i = 1; i <= 4; i++) {
        replay(runnable, stream);
        test_holds(&answer, &(int64_t){COUNT / 2 + i}, "the answer");
        if (i == 1)
            assert_int_equal(test_search(kernel, KERNLET_OP_FIND, &lower, "find"), COUNT / 2 + 1);
        if (i == 2) {
            kernlet_kernel_destroy(kernel);
            kernlet_close(brief.context);
        }
    }
    RIG("cuGraphExecDestroy", PTR(runnable));
    test_release(&answer);
    test_release(&x);
}

static void test_a_prepared_kernel_replays_even_after_it_is_destroyed(void **state)
{
    capture_and_replay(*state, true);
}

static void test_a_new_kernel_can_be_captured(void **state) { capture_and_replay(*state, false); }

static void test_work_on_another_stream_leaves_a_capture_alone(void **state)
{
    const test_backend *backend = *state;
    test_array x = rig_one_at(backend, COUNT, 77);
    const kernlet_arg arg = test_vector(x.data, COUNT);
    kernlet_kernel *kernel = test_compile(backend, "i32 x[]", "x > 0");
    cu_stream captured = rig_stream();
    cu_stream other = rig_stream();

    rig_delay(other);
    rig_begin_capture(captured);
    RIG("cuMemsetD32Async", PTR(x.data), 1, 1, PTR(captured));
    int64_t index = 0;
    kernlet_error error;
    test_succeeded(kernlet_find(kernel, &arg, 1, other, &index, &error), &error, "find");
    void *runnable = rig_end_capture(captured);
    assert_int_equal(index, 77);
    replay(runnable, captured);
    assert_int_equal(test_search(kernel, KERNLET_OP_FIND, &arg, "find"), 0);

    RIG("cuGraphExecDestroy", PTR(runnable));
    kernlet_kernel_destroy(kernel);
    test_release(&x);
}

static void test_closing_a_context_leaves_a_capture_alone(void **state)
{
    test_backend brief = {"cuda", true, NULL};
    assert_int_equal(kernlet_open("cuda", NULL, &brief.context, NULL), KERNLET_OK);
    kernlet_kernel *kernel = test_compile(&brief, "i32 x[]", "x");
    test_array x = rig_one_at(*state, 10, 7);
    test_array answer = test_output(*state, sizeof(int64_t), 0);
    cu_stream stream = rig_stream();
    for (int call = 0; call < 2; call++) {
        rig_delay(stream);
        assert_int_equal(rig_queue_search(kernel, KERNLET_OP_FIND, test_vector(x.data, 10), stream,
                                          answer.data, NULL),
                         KERNLET_OK);
    }
    RIG("cuStreamSynchronize", PTR(stream));

    rig_begin_capture(stream);
    RIG("cuMemsetD32Async", PTR(answer.data), 0, 2, PTR(stream));
    kernlet_kernel_destroy(kernel);
    kernlet_close(brief.context);
    void *runnable = rig_end_capture(stream);
    test_holds(&answer, &(int64_t){7}, "the answer");
    replay(runnable, stream);
    test_holds(&answer, &(int64_t){0}, "what the graph wrote");

    RIG("cuGraphExecDestroy", PTR(runnable));
    test_release(&answer);
    test_release(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_prepared_kernel_replays_even_after_it_is_destroyed),
        cmocka_unit_test(test_a_new_kernel_can_be_captured),
        cmocka_unit_test(test_work_on_another_stream_leaves_a_capture_alone),
        cmocka_unit_test(test_closing_a_context_leaves_a_capture_alone),
    };
    return TEST_RUN_ON("cuda", tests);
}
