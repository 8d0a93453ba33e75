/* Reductions of a table that is never stored: a column of targets against a row of sources. */
#include "support/support.h"

typedef struct table {
    int64_t batches, targets, sources;
} table;

/* Ragged in both directions, and long enough to be shared among blocks. */
static const table tables[] = {{1, 16, 16}, {1, 300, 17}, {1, 37, 5003}, {3, 70, 1100}};
static const kernlet_op ops[] = {KERNLET_OP_SUM, KERNLET_OP_COUNT, KERNLET_OP_FIND,
                                 KERNLET_OP_ARGMIN};

enum { SOURCE_STEP = 3 };

/* The answer for one target, whose expression is target % 97 == source ? target + j : 0. */
static int64_t expected_for(kernlet_op op, int32_t target, const int16_t *sources, int64_t count)
{
    int64_t sum = 0, matches = 0, first_match = -1, first_zero = -1;
    for (int64_t j = 0; j < count; j++) {
        const bool is_match = target % 97 == sources[j * SOURCE_STEP];
        int64_t *first = is_match ? &first_match : &first_zero;
        *first = *first < 0 ? j : *first;
        sum += is_match ? target + j : 0;
        matches += is_match;
    }
    if (op == KERNLET_OP_SUM || op == KERNLET_OP_COUNT)
        return op == KERNLET_OP_SUM ? sum : matches;
    return op == KERNLET_OP_FIND ? first_match : kl_max(first_zero, 0);
}

static void try_table(const test_backend *backend, kernlet_kernel *kernel, kernlet_op op, table t)
{
    const int64_t lines = t.batches * t.targets, shorts = t.batches * t.sources * SOURCE_STEP;
    int32_t *targets = test_allocate(lines * 4);
    int16_t *sources = test_allocate(shorts * 2);
    int64_t *found = test_allocate(lines * 8);
    test_random random = test_random_for((uint64_t)t.sources);
    for (int64_t i = 0; i < lines; i++)
        targets[i] = (int32_t)test_random_between(&random, 1, 1000);
    for (int64_t i = 0; i < shorts; i++)
        sources[i] = (int16_t)test_random_between(&random, 0, 96);

    test_array column = test_input(backend, targets, lines * 4, 4);
    test_array row = test_input(backend, sources, shorts * 2, t.batches > 1 ? 1 : 2);
    test_array out = test_output(backend, lines * 8, 0);
    const int64_t column_shape[] = {t.batches, t.targets, 1};
    const int64_t row_shape[] = {t.batches, 1, t.sources};
    const int64_t row_strides[] = {t.sources * SOURCE_STEP * 2, 0, sizeof(int16_t[SOURCE_STEP])};
    const kernlet_arg args[] = {test_view(column.data, 3, column_shape, NULL),
                                test_view(row.data, 3, row_shape, row_strides)};
    const kernlet_arg output = test_view(out.data, 2, column_shape, NULL);
    const kernlet_call call = {
        .op = op, .args = args, .outputs = &output, .output_count = 1, .has_axis = 1, .axis = 2};
    kernlet_error error;
    test_succeeded(test_call(backend, kernel, call, &error), &error, kernlet_op_name(op));
    test_fetch(&out, found, kernlet_op_name(op));

    for (int64_t i = 0; i < lines; i++) {
        const int16_t *own = sources + i / t.targets * t.sources * SOURCE_STEP;
        const int64_t expected = expected_for(op, targets[i], own, t.sources);
        TEST_CHECK(found[i] == expected, "%s of %ld sources: line %ld is %ld, expected %ld",
                   kernlet_op_name(op), t.sources, i, found[i], expected);
    }
    test_release(&out);
    test_release(&row);
    test_release(&column);
    free(found);
    free(sources);
    free(targets);
}

static void try_op(const void *user, int64_t index)
{
    kernlet_kernel *kernel =
        test_compile(user, "i32 a[], i16 b[]", "a % 97 == b ? a + index(2) : 0");
    for (size_t i = 0; i < KL_COUNT_OF(tables); i++)
        try_table(user, kernel, ops[index], tables[i]);
    kernlet_kernel_destroy(kernel);
}

static void test_each_target_meets_the_sources_of_its_batch(void **state)
{
    test_in_parallel(KL_COUNT_OF(ops), try_op, *state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_target_meets_the_sources_of_its_batch),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
