/* Different operations take turns with the same scratch memory, on streams and in graphs. */
#include "cuda/rig.h"

enum { COUNT = 1 << 18, FIRST = 70001, LAST = COUNT - 5 };

typedef struct outcome {
    int64_t answer, outputs[2];
} outcome;

/* Over two rows of zeros with a 1 at FIRST and at LAST. What is not written stays 0. */
static const struct {
    kernlet_op op;
    bool has_axis;
    int64_t output_length;
    outcome expected;
} calls[] = {
    {KERNLET_OP_FIND, false, 0, {FIRST, {0, 0}}}, {KERNLET_OP_WHERE, false, 2, {2, {FIRST, LAST}}},
    {KERNLET_OP_SUM, false, 1, {0, {2, 0}}},      {KERNLET_OP_FIND_LAST, false, 0, {LAST, {0, 0}}},
    {KERNLET_OP_COUNT, true, 2, {0, {1, 1}}},     {KERNLET_OP_ARGMAX, false, 1, {0, {FIRST, 0}}},
    {KERNLET_OP_COUNT, false, 0, {2, {0, 0}}},
};

enum { KINDS = KL_COUNT_OF(calls), CALLS = 6 * KINDS };

typedef struct bench {
    kernlet_kernel *kernel;
    test_array x, outcomes;
} bench;

static bench open_bench(const test_backend *backend)
{
    const bench b = {test_compile(backend, "i32 x[]", "x"), rig_one_at(backend, COUNT, FIRST),
                     test_zeros(backend, sizeof(outcome[CALLS]), 0)};
    test_write(&b.x, 4 * LAST, &(int32_t){1}, 4);
    return b;
}

static void close_bench(bench *b)
{
    test_release(&b->outcomes);
    test_release(&b->x);
    kernlet_kernel_destroy(b->kernel);
}

static void queue(const bench *b, int64_t number, cu_stream stream)
{
    const size_t kind = (size_t)number % KINDS;
    outcome *place = (outcome *)b->outcomes.data + number;
    const int64_t shape[] = {2, COUNT / 2};
    const kernlet_arg input = test_view(b->x.data, 2, shape, NULL);
    const kernlet_arg output = test_vector(place->outputs, calls[kind].output_length);
    const kernlet_call call = {.size = sizeof call,
                               .op = calls[kind].op,
                               .args = &input,
                               .arg_count = 1,
                               .outputs = &output,
                               .output_count = output.length > 0,
                               .stream = stream,
                               .answer = &place->answer,
                               .answer_place = KERNLET_ANSWER_DEVICE,
                               .has_axis = calls[kind].has_axis,
                               .axis = 1};
    kernlet_error error;
    test_succeeded(kernlet_run(b->kernel, &call, &error), &error, kernlet_op_name(call.op));
}

static void check_and_clear(const bench *b, const char *what)
{
    outcome expected[CALLS];
    for (size_t i = 0; i < CALLS; i++)
        expected[i] = calls[i % KINDS].expected;
    RIG("cuCtxSynchronize", 0);
    test_holds(&b->outcomes, expected, what);
    test_fill(&b->outcomes, 0, sizeof expected, 0);
}

static void check_host_answers(const bench *b, cu_stream stream)
{
    const kernlet_arg few = test_vector(b->x.data + 4 * (FIRST - 9), 10);
    const kernlet_arg all = test_vector(b->x.data, COUNT);
    int64_t index = 0, sum = 0;
    assert_int_equal(kernlet_find(b->kernel, &few, 1, stream, &index, NULL), KERNLET_OK);
    assert_int_equal(kernlet_sum(b->kernel, &all, 1, stream, &sum, NULL), KERNLET_OK);
    TEST_CHECK(index == 9 && sum == 2, "the host got %ld and %ld", index, sum);
}

static void test_queued_and_awaited_operations_do_not_mix(void **state)
{
    bench b = open_bench(*state);
    const cu_stream streams[] = {rig_stream(), rig_stream(), NULL};
    /* The first round compiles, so only in the second does the work pile up. */
    for (int round = 0; round < 2; round++) {
        rig_delay(streams[0]);
        for (int64_t i = 0; i < CALLS; i++) {
            queue(&b, i, streams[i % 3]);
            if (i % 3 == 1 || i == CALLS - 3)
                check_host_answers(&b, streams[i % 3]);
        }
        check_and_clear(&b, "what was queued");
    }
    close_bench(&b);
}

static void test_every_operation_replays_beside_other_calls(void **state)
{
    bench b = open_bench(*state);
    cu_stream stream = rig_stream();
    cu_stream other = rig_stream();
    rig_begin_capture(stream);
    for (int64_t i = 0; i < CALLS; i++)
        queue(&b, i, stream);
    void *runnable = rig_end_capture(stream);

    for (int round = 0; round < 2; round++) {
        RIG("cuGraphLaunch", PTR(runnable), PTR(stream));
        check_host_answers(&b, other);
        check_host_answers(&b, stream);
        check_and_clear(&b, "what was replayed");
    }
    RIG("cuGraphExecDestroy", PTR(runnable));
    check_host_answers(&b, stream);
    close_bench(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_queued_and_awaited_operations_do_not_mix),
        cmocka_unit_test(test_every_operation_replays_beside_other_calls),
    };
    return TEST_RUN_ON("cuda", tests);
}
