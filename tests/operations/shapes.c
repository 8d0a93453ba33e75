/* Broadcasting, empty arrays, the order of a search, and index(). */
#include "support/support.h"

typedef struct extents {
    int32_t rank;
    int64_t of[KERNLET_MAX_RANK];
} extents;

static int64_t count_of(const extents *shape)
{
    int64_t count = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        count *= shape->of[axis];
    return count;
}

static test_array counting_array(const test_backend *backend, int64_t count)
{
    int32_t *values = test_allocate(count * 4);
    for (int32_t i = 0; i < count; i++)
        values[i] = i;
    test_array array = test_input(backend, values, count * 4, 0);
    free(values);
    return array;
}

static void test_indices_are_row_major_whatever_the_memory_order(void **state)
{
    static const struct {
        const char *name;
        int32_t origin, rank;
        int64_t shape[3], strides[3]; /* In elements, over the values 0 to 23. */
        int32_t low, high;
        int64_t first, last;
    } cases[] = {
        {"column-major", 0, 2, {3, 2}, {1, 3}, 2, 3, 1, 4},
        {"reversed", 9, 1, {10}, {-1}, 0, 2, 7, 9},
        {"reversed rows", 20, 2, {6, 4}, {-4, 1}, 3, 4, 16, 23},
        {"reversed columns", 3, 2, {6, 4}, {4, -1}, 3, 4, 0, 7},
        {"permuted", 0, 3, {4, 2, 3}, {1, 12, 4}, 11, 12, 3, 20},
        {"repeated rows", 0, 2, {5, 4}, {0, 1}, 2, 2, 2, 18},
        {"repeated columns", 0, 2, {5, 4}, {1, 0}, 2, 2, 8, 11},
        {"one value repeated", 7, 1, {100}, {0}, 7, 7, 0, 99},
        {"sliding window", 0, 2, {10, 3}, {1, 1}, 5, 5, 11, 15},
        {"rank 0, a hit", 5, 0, {0}, {0}, 5, 5, 0, 0},
        {"rank 0, no hit", 5, 0, {0}, {0}, 6, 9, -1, -1},
        {"an idle stride", 0, 2, {1, 24}, {INT64_C(1) << 60, 1}, 9, 10, 9, 10},
    };
    kernlet_kernel *kernel =
        test_compile(*state, "int x[], int low, int high", "low <= x && x <= high");
    test_array x = counting_array(*state, 24);

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        int64_t strides[3];
        for (int axis = 0; axis < 3; axis++)
            strides[axis] = 4 * cases[i].strides[axis];
        kernlet_arg args[] = {
            test_view(x.data + 4 * cases[i].origin, cases[i].rank, cases[i].shape, strides),
            KERNLET_SCALAR(&cases[i].low), KERNLET_SCALAR(&cases[i].high)};
        test_finds(kernel, args, cases[i].first, cases[i].last, cases[i].name);
    }
    test_release(&x);
    kernlet_kernel_destroy(kernel);
}

static void test_empty_arrays_need_no_memory(void **state)
{
    static const extents shapes[] = {
        {1, {0}}, {2, {0, 5}}, {2, {5, 0}}, {3, {3, 0, INT64_C(1) << 40}}};
    kernlet_kernel *kernel = test_compile(*state, "int x[]", NULL);
    test_array x = counting_array(*state, 3);
    kernlet_error error;

    for (size_t i = 0; i <= KL_COUNT_OF(shapes); i++) {
        kernlet_arg empty = i < KL_COUNT_OF(shapes)
                                ? test_view(NULL, shapes[i].rank, shapes[i].of, NULL)
                                : test_vector(NULL, 0);
        test_finds(kernel, &empty, -1, -1, "empty");
        test_answers(kernel, KERNLET_OP_ALL, &empty, 1, "empty");
        test_answers(kernel, KERNLET_OP_COUNT, &empty, 0, "empty");
        TEST_CHECK(kernlet_last_path() == KERNLET_PATH_NONE, "an empty call took a path");
        test_map(kernel, &empty, &empty, "empty map");
        test_succeeded(kernlet_load(kernel, &empty, 1, NULL, NULL, &error), &error, "empty load");

        kernlet_arg full = test_vector(x.data, 3);
        test_finds(kernel, &full, 1, 2, "after an empty call");
        TEST_CHECK(kernlet_last_path() == test_path(*state), "path %d", kernlet_last_path());
    }
    test_release(&x);
    kernlet_kernel_destroy(kernel);
}

/* Which element of an array lies at a position of the shape that it is broadcast to. */
static int32_t source_of(const extents *array, const extents *whole, int64_t position)
{
    int64_t source = 0, stride = 1;
    for (int32_t back = 1; back <= array->rank; back++) {
        source += position % array->of[array->rank - back] * stride;
        stride *= array->of[array->rank - back];
        position /= whole->of[whole->rank - back];
    }
    return (int32_t)source;
}

static void check_broadcast(const test_backend *backend, kernlet_kernel *kernel, const extents *a,
                            const extents *b, const extents *whole, const char *what)
{
    int64_t count = count_of(whole);
    test_array arrays[] = {counting_array(backend, count_of(a)),
                           counting_array(backend, count_of(b)),
                           test_output(backend, count * 4, 0)};
    kernlet_arg args[] = {test_view(arrays[0].data, a->rank, a->of, NULL),
                          test_view(arrays[1].data, b->rank, b->of, NULL),
                          test_view(arrays[2].data, whole->rank, whole->of, NULL)};
    const kernlet_call call = {
        .size = sizeof call, .op = KERNLET_OP_MAP, .args = args, .arg_count = 2};
    kernlet_results results = {.size = sizeof results};
    kernlet_error error;

    test_succeeded(kernlet_get_results(kernel, &call, &results, &error), &error, what);
    TEST_CHECK(results.count == 1 && results.types[0] == KERNLET_I32 &&
                   results.rank == whole->rank &&
                   memcmp(results.shape, whole->of, (size_t)whole->rank * sizeof(int64_t)) == 0,
               "%s: wrong type or shape, of rank %d", what, results.rank);

    int32_t *expected = test_allocate(count * 4);
    for (int64_t i = 0; i < count; i++)
        expected[i] = 1000 * source_of(a, whole, i) + source_of(b, whole, i);
    test_map(kernel, args, args + 2, what);
    test_holds(&arrays[2], expected, what);

    free(expected);
    for (size_t i = 0; i < KL_COUNT_OF(arrays); i++)
        test_release(&arrays[i]);
}

static void test_shapes_broadcast_as_in_numpy(void **state)
{
    static const struct {
        const char *name;
        extents a, b, whole;
    } cases[] = {
        {"(1) and (0)", {1, {1}}, {1, {0}}, {1, {0}}},
        {"() and (0,2,2)", {0, {0}}, {3, {0, 2, 2}}, {3, {0, 2, 2}}},
        {"(3,1) and (0)", {2, {3, 1}}, {1, {0}}, {2, {3, 0}}},
        {"() and ()", {0, {0}}, {0, {0}}, {0, {0}}},
        {"() and (1,1)", {0, {0}}, {2, {1, 1}}, {2, {1, 1}}},
        {"a scalar", {0, {0}}, {1, {77}}, {1, {77}}},
        {"a row", {2, {5, 7}}, {1, {7}}, {2, {5, 7}}},
        {"a column", {2, {5, 7}}, {2, {5, 1}}, {2, {5, 7}}},
        {"an outer sum", {2, {33, 1}}, {2, {1, 65}}, {2, {33, 65}}},
        {"channels", {4, {2, 3, 4, 5}}, {3, {3, 1, 1}}, {4, {2, 3, 4, 5}}},
        {"eight axes that do not merge",
         {8, {2, 1, 3, 1, 2, 1, 3, 1}},
         {7, {3, 1, 2, 1, 3, 1, 2}},
         {8, {2, 3, 3, 2, 2, 3, 3, 2}}},
        {"ten axes that merge",
         {10, {2, 2, 2, 2, 2, 2, 2, 2, 2, 2}},
         {5, {2, 2, 2, 2, 2}},
         {10, {2, 2, 2, 2, 2, 2, 2, 2, 2, 2}}},
    };
    kernlet_kernel *kernel = test_compile(*state, "int a[], int b[]", "1000 * a + b");

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        check_broadcast(*state, kernel, &cases[i].a, &cases[i].b, &cases[i].whole, cases[i].name);
        check_broadcast(*state, kernel, &cases[i].b, &cases[i].a, &cases[i].whole, cases[i].name);
    }

    extents deepest = {KERNLET_MAX_RANK, {0}};
    for (int axis = 0; axis < KERNLET_MAX_RANK; axis++)
        deepest.of[axis] = axis % 4 == 3 ? 2 : 1;
    check_broadcast(*state, kernel, &deepest, &(extents){1, {2}}, &deepest, "rank 32");
    kernlet_kernel_destroy(kernel);
}

static void test_an_output_may_have_stride_0_on_an_axis_of_1(void **state)
{
    kernlet_kernel *kernel = test_compile(*state, "int x[]", "x + 1");
    test_array x = counting_array(*state, 4), out = test_output(*state, 16, 0);
    const int64_t shape[] = {1, 4}, strides[] = {0, 4};
    kernlet_arg input = test_view(x.data, 2, shape, NULL);
    kernlet_arg output = test_view(out.data, 2, shape, strides);

    test_map(kernel, &input, &output, "stride 0");
    test_holds(&out, (int32_t[]){1, 2, 3, 4}, "stride 0");
    test_release(&out);
    test_release(&x);
    kernlet_kernel_destroy(kernel);
}

static void test_index_counts_in_the_broadcast_shape(void **state)
{
    enum { PLANES = 5, ROWS = 37, COLUMNS = 67, COUNT = PLANES * ROWS * COLUMNS };
    static const int64_t shape[] = {PLANES, ROWS, COLUMNS};
    static const struct {
        const char *name;
        int64_t origin, steps[3];
    } orders[] = {
        {"row-major", 0, {ROWS * COLUMNS, COLUMNS, 1}},
        {"column-major", 0, {1, PLANES, PLANES * ROWS}},
        {"reversed", COUNT - 1, {-ROWS * COLUMNS, -COLUMNS, -1}},
    };
    static int64_t expected[COUNT];
    kernlet_kernel *encode = test_compile(
        *state, "int x[]",
        "x + (index() << 24) + (index(0) << 40) + (index(1) << 48) + (index(2) << 56)");
    kernlet_kernel *is_picked = test_compile(
        *state, "int x[]", "x >= 0 && index(1) == 30 && index(2) > 3 && index() < 9000");
    test_array x = counting_array(*state, COUNT);

    for (size_t i = 0; i < KL_COUNT_OF(orders); i++) {
        const int64_t *steps = orders[i].steps;
        for (int64_t position = 0; position < COUNT; position++) {
            int64_t plane = position / COLUMNS / ROWS, row = position / COLUMNS % ROWS;
            int64_t column = position % COLUMNS;
            int64_t place =
                orders[i].origin + plane * steps[0] + row * steps[1] + column * steps[2];
            expected[place] =
                place + (position << 24) + (plane << 40) + (row << 48) + (column << 56);
        }
        test_array out = test_output(*state, sizeof expected, 0);
        kernlet_arg input = test_view(x.data + 4 * orders[i].origin, 3, shape,
                                      (int64_t[]){4 * steps[0], 4 * steps[1], 4 * steps[2]});
        kernlet_arg output = test_view(out.data + 8 * orders[i].origin, 3, shape,
                                       (int64_t[]){8 * steps[0], 8 * steps[1], 8 * steps[2]});

        test_map(encode, &input, &output, orders[i].name);
        test_holds(&out, expected, orders[i].name);
        test_finds(is_picked, &input, 30 * COLUMNS + 4, (2 * ROWS + 31) * COLUMNS - 1,
                   orders[i].name);
        test_release(&out);
    }
    test_release(&x);
    kernlet_kernel_destroy(is_picked);
    kernlet_kernel_destroy(encode);
}

static void test_a_map_without_arrays_takes_its_output_s_shape(void **state)
{
    kernlet_kernel *kernel = test_compile(*state, "int step", "(int)index() * step");
    test_array out = test_output(*state, 24, 0);
    const int32_t step = 3;
    kernlet_arg input = KERNLET_SCALAR(&step);
    kernlet_arg output = test_view(out.data, 2, (int64_t[]){2, 3}, NULL);

    test_map(kernel, &input, &output, "a ramp");
    test_holds(&out, (int32_t[]){0, 3, 6, 9, 12, 15}, "a ramp");
    test_release(&out);
    kernlet_kernel_destroy(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_indices_are_row_major_whatever_the_memory_order),
        cmocka_unit_test(test_empty_arrays_need_no_memory),
        cmocka_unit_test(test_shapes_broadcast_as_in_numpy),
        cmocka_unit_test(test_an_output_may_have_stride_0_on_an_axis_of_1),
        cmocka_unit_test(test_index_counts_in_the_broadcast_shape),
        cmocka_unit_test(test_a_map_without_arrays_takes_its_output_s_shape),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
