/* What the blocks of a selection tell each other, over many launches and on a crowded card. */
#include "cuda/rig.h"

/* Each row of the operand is the same, and has one hit. */
enum { COLUMNS = 50021, HIT = 777 };

typedef struct fixture {
    kernlet_kernel *kernel;
    cu_stream stream;
    test_array row, indices, count;
    int64_t capacity;
} fixture;

static fixture set_up(const test_backend *backend, int64_t capacity)
{
    return (fixture){
        test_compile(backend, "i32 x[]", "x"),    rig_stream(),
        rig_one_at(backend, COLUMNS, HIT),        test_output(backend, capacity * 8, 0),
        test_output(backend, sizeof(int64_t), 0), capacity};
}

static void tear_down(fixture *given)
{
    kernlet_kernel_destroy(given->kernel);
    test_release(&given->row);
    test_release(&given->indices);
    test_release(&given->count);
}

static void queue_where(const fixture *given, int64_t rows)
{
    const int64_t shape[] = {rows, COLUMNS}, strides[] = {0, sizeof(int32_t)};
    const kernlet_arg arg = test_view(given->row.data, 2, shape, strides);
    const kernlet_arg output = test_vector(given->indices.data, given->capacity);
    const kernlet_call call = {.size = sizeof call,
                               .op = KERNLET_OP_WHERE,
                               .args = &arg,
                               .arg_count = 1,
                               .outputs = &output,
                               .output_count = 1,
                               .stream = given->stream,
                               .answer = (int64_t *)given->count.data,
                               .answer_place = KERNLET_ANSWER_DEVICE};
    kernlet_error error;
    test_succeeded(kernlet_run(given->kernel, &call, &error), &error, "where");
}

/* Checks a where over `rows` rows, and wipes what it wrote. */
static void check_where(const fixture *given, int64_t rows)
{
    int64_t *expected = test_malloc((size_t)given->indices.bytes);
    memset(expected, TEST_GUARD_BYTE, (size_t)given->indices.bytes);
    for (int64_t row = 0; row < kl_min(rows, given->capacity); row++)
        expected[row] = row * COLUMNS + HIT;
    RIG("cuStreamSynchronize", PTR(given->stream));
    test_holds(&given->count, &rows, "the count");
    test_holds(&given->indices, expected, "the indices");
    test_fill(&given->indices, 0, given->indices.bytes, TEST_GUARD_BYTE);
    test_fill(&given->count, 0, given->count.bytes, TEST_GUARD_BYTE);
    test_free(expected);
}

static int64_t most_rows(void) { return test_is_quick() ? 24 : 20000; }

static void test_launches_of_any_size_follow_each_other(void **state)
{
    fixture given = set_up(*state, most_rows() / 2);
    for (int64_t rows = most_rows(); rows > 0; rows = rows * 2 / 3) {
        queue_where(&given, rows);
        check_where(&given, rows);
    }
    tear_down(&given);
}

static void test_a_selection_replays(void **state)
{
    const int64_t rows = most_rows() / 4;
    fixture given = set_up(*state, rows);
    rig_begin_capture(given.stream);
    queue_where(&given, rows);
    void *runnable = rig_end_capture(given.stream);
    for (int i = 0; i < 4; i++) {
        RIG("cuGraphLaunch", PTR(runnable), PTR(given.stream));
        check_where(&given, rows);
    }
    RIG("cuGraphExecDestroy", PTR(runnable));
    tear_down(&given);
}

/* Another kernel fills the card and leaves it little by little, over a few milliseconds. */
static void test_blocks_may_start_late(void **state)
{
    static const char crowd[] = "extern \"C\" __global__ void entry(long long cycles) {\n"
                                "    const long long end = clock64() + blockIdx.x * cycles;\n"
                                "    while (clock64() < end) {}\n"
                                "}\n";
    test_need_nvrtc(*state);
    const int64_t rows = most_rows();
    fixture given = set_up(*state, rows);
    queue_where(&given, rows);
    check_where(&given, rows);

    cu_stream other = rig_stream();
    rig_launch(*state, crowd, (unsigned)kl_min(rows, 4096), (void *[]){&(long long){2000}}, other);
    queue_where(&given, rows);
    check_where(&given, rows);
    RIG("cuStreamSynchronize", PTR(other));
    tear_down(&given);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_launches_of_any_size_follow_each_other),
        cmocka_unit_test(test_a_selection_replays),
        cmocka_unit_test(test_blocks_may_start_late),
    };
    return TEST_RUN_ON("cuda", tests);
}
