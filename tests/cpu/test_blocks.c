/* Random views that are large enough to be cut into blocks and tiles and shared among threads. */
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

enum { CASES = 300, MAX_RANK = 4, MOST_ELEMENTS = 200000, THREADS = 4 };

typedef struct shape {
    int32_t rank;
    int64_t count;
    int64_t extents[MAX_RANK];
} shape;

/* It owns exactly the bytes from its lowest element to its highest. */
typedef struct view {
    char *memory;
    char *origin;
    int64_t bytes;
    int32_t size;
    int64_t strides[MAX_RANK];
} view;

static shape draw_shape(test_random *random)
{
    static const int64_t extents[] = {1, 2, 3, 4, 7, 16, 31, 32, 33, 100, 257, 1024, 1500, 70001};
    shape drawn = {.rank = (int32_t)test_random_between(random, 1, MAX_RANK)};
    do {
        drawn.count = 1;
        for (int32_t axis = 0; axis < drawn.rank; axis++)
            drawn.count *= drawn.extents[axis] = TEST_PICK(random, extents);
    } while (drawn.count <= 0 || drawn.count > MOST_ELEMENTS);
    return drawn;
}

static view draw_view(test_random *random, const shape *whole, int32_t size, bool may_broadcast)
{
    view drawn = {.size = size, .bytes = size};
    const int64_t innermost = test_one_in(random, 3) ? test_random_between(random, 0, MAX_RANK) : 0;
    int64_t step = size + (test_one_in(random, 5) ? test_random_between(random, 1, 9) : 0);
    int64_t below = 0;
    for (int32_t turn = whole->rank - 1; turn >= 0; turn--) {
        const int64_t axis = (turn + innermost) % whole->rank;
        if (may_broadcast && test_one_in(random, 4))
            continue;
        const int64_t reach = step * (whole->extents[axis] - 1);
        drawn.strides[axis] = test_one_in(random, 6) ? -step : step;
        below += drawn.strides[axis] < 0 ? reach : 0;
        drawn.bytes += reach;
        step = step * whole->extents[axis] + (test_one_in(random, 5) ? size : 0);
    }
    drawn.memory = test_allocate(drawn.bytes);
    drawn.origin = drawn.memory + below;
    return drawn;
}

static int64_t offset_of(const shape *whole, const view *array, int64_t position)
{
    int64_t offset = array->origin - array->memory;
    for (int32_t axis = whole->rank - 1; axis >= 0; position /= whole->extents[axis--])
        offset += position % whole->extents[axis] * array->strides[axis];
    return offset;
}

static uint64_t value_at(const shape *whole, const view *array, int64_t position)
{
    uint64_t value = 0;
    memcpy(&value, array->memory + offset_of(whole, array, position), (size_t)array->size);
    return value;
}

static kernlet_arg arg_of(const shape *whole, const view *array)
{
    return test_view((void *)array->origin, whole->rank, whole->extents, array->strides);
}

static test_backend with_threads(int32_t threads)
{
    const kernlet_context_options options = {.size = sizeof options, .threads = threads};
    test_backend backend = {.name = "cpu"};
    assert_int_equal(kernlet_open("cpu", &options, &backend.context, NULL), KERNLET_OK);
    return backend;
}

static kernlet_kernel *compile(const test_backend *backend, const view *a, const view *b,
                               const char *expression, const view *result)
{
    char parameters[32];
    char results[8];
    snprintf(parameters, sizeof parameters, "u%d a[], u%d b[]", 8 * a->size, 8 * b->size);
    snprintf(results, sizeof results, "u%d", result ? 8 * result->size : 8);
    const test_source source = {parameters, expression, result ? results : NULL, 0};
    kernlet_kernel *kernel = test_compile_source(backend, &source);
    assert_non_null(kernel);
    return kernel;
}

static int32_t draw_size(test_random *random) { return 1 << test_random_between(random, 0, 3); }

static void check_map(const test_backend *backend, int number)
{
    test_random random = test_random_for((uint64_t)number);
    const shape whole = draw_shape(&random);
    const view a = draw_view(&random, &whole, draw_size(&random), true);
    const view b = draw_view(&random, &whole, draw_size(&random), true);
    const view out = draw_view(&random, &whole, draw_size(&random), false);
    test_random_fill(&random, a.memory, a.bytes);
    test_random_fill(&random, b.memory, b.bytes);

    char *expected = test_allocate(out.bytes);
    const int64_t row_length = whole.count / whole.extents[0];
    for (int64_t i = 0; i < whole.count; i++) {
        const uint64_t indices = number % 2 ? (uint64_t)(i + i / row_length * 5) : 0;
        const uint64_t value = value_at(&whole, &a, i) * 3 + value_at(&whole, &b, i) + indices;
        memcpy(expected + offset_of(&whole, &out, i), &value, (size_t)out.size);
    }

    const char *text = number % 2 ? "(u64)a*3 + b + (index() + index(0)*5)" : "(u64)a*3 + b";
    kernlet_kernel *kernel = compile(backend, &a, &b, text, &out);
    const kernlet_arg args[] = {arg_of(&whole, &a), arg_of(&whole, &b), arg_of(&whole, &out)};
    if (test_map(kernel, args, &args[2], "map"))
        TEST_CHECK(memcmp(out.memory, expected, (size_t)out.bytes) == 0, "map %d is wrong", number);
    kernlet_kernel_destroy(kernel);
    free(expected);
    free(out.memory);
    free(b.memory);
    free(a.memory);
}

static void check_search(const test_backend *backend, int number)
{
    test_random random = test_random_for((uint64_t)number);
    const shape whole = draw_shape(&random);
    const view a = draw_view(&random, &whole, draw_size(&random), false);
    const view b = draw_view(&random, &whole, draw_size(&random), true);
    for (int64_t marks = test_random_between(&random, 0, 12); marks > 0; marks--) {
        const view *marked = test_one_in(&random, 16) ? &b : &a;
        const int64_t position = test_random_between(&random, 0, whole.count - 1);
        marked->memory[offset_of(&whole, marked, position)] = 1;
    }

    int64_t first = -1;
    int64_t last = -1;
    for (int64_t i = 0; i < whole.count; i++) {
        if (value_at(&whole, &a, i) != value_at(&whole, &b, i)) {
            first = first < 0 ? i : first;
            last = i;
        }
    }

    kernlet_kernel *kernel = compile(backend, &a, &b, "a != b", NULL);
    const kernlet_arg args[] = {arg_of(&whole, &a), arg_of(&whole, &b)};
    TEST_CHECK(test_search(kernel, KERNLET_OP_FIND, args, "find") == first &&
                   test_search(kernel, KERNLET_OP_FIND_LAST, args, "find_last") == last &&
                   test_search(kernel, KERNLET_OP_ANY, args, "any") == (first >= 0),
               "search %d is wrong", number);
    kernlet_kernel_destroy(kernel);
    free(b.memory);
    free(a.memory);
}

/* What a reduction of `a`, where `b` is not 0, should give for `length` elements `step` apart. */
static int64_t reduce_line(kernlet_op op, const shape *whole, const view *a, const view *b,
                           int64_t first, int64_t step, int64_t length)
{
    uint64_t sum = 0, greatest = 0;
    int64_t count = 0, found = -1, found_last = -1, at_greatest = -1;
    for (int64_t i = 0; i < length; i++) {
        if (value_at(whole, b, first + i * step) == 0)
            continue;
        const uint64_t value = value_at(whole, a, first + i * step);
        sum += value;
        count += value != 0;
        found = found < 0 && value != 0 ? i : found;
        found_last = value != 0 ? i : found_last;
        if (at_greatest < 0 || value > greatest) {
            greatest = value;
            at_greatest = i;
        }
    }
    const int64_t answers[] = {[KERNLET_OP_SUM] = (int64_t)sum,
                               [KERNLET_OP_COUNT] = count,
                               [KERNLET_OP_FIND] = found,
                               [KERNLET_OP_FIND_LAST] = found_last,
                               [KERNLET_OP_ARGMAX] = at_greatest};
    return answers[op];
}

/* `a` is sparse or not, and the filter `b` leaves a few elements out. */
static kernlet_kernel *fill_and_compile(const test_backend *backend, test_random *random,
                                        const view *a, const view *b)
{
    if (test_one_in(random, 2))
        test_random_fill(random, a->memory, a->bytes);
    test_random_fill(random, b->memory, b->bytes);
    for (int marks = 0; marks < 12; marks++)
        a->memory[test_random_between(random, 0, a->bytes - 1)] = 1;
    char parameters[32];
    snprintf(parameters, sizeof parameters, "u%d a[], u8 b[]", 8 * a->size);
    kernlet_kernel *kernel =
        test_compile_filtered(backend, &(test_source){parameters, "a", NULL, 0}, "b");
    assert_non_null(kernel);
    return kernel;
}

static void check_reduction(const test_backend *backend, int number)
{
    static const kernlet_op ops[] = {KERNLET_OP_SUM, KERNLET_OP_ARGMAX, KERNLET_OP_COUNT,
                                     KERNLET_OP_FIND, KERNLET_OP_FIND_LAST};
    test_random random = test_random_for((uint64_t)number);
    const shape whole = draw_shape(&random);
    const view a = draw_view(&random, &whole, draw_size(&random), false);
    const view b = draw_view(&random, &whole, 1, true);
    kernlet_kernel *kernel = fill_and_compile(backend, &random, &a, &b);

    const bool has_axis = !test_one_in(&random, 6);
    const int32_t axis = has_axis ? (int32_t)test_random_between(&random, 0, whole.rank - 1) : 0;
    const int64_t length = has_axis ? whole.extents[axis] : whole.count;
    shape rest = {.count = whole.count / length};
    int64_t step = 1;
    for (int32_t i = 0; has_axis && i < whole.rank; i++) {
        step *= i > axis ? whole.extents[i] : 1;
        if (i != axis)
            rest.extents[rest.rank++] = whole.extents[i];
    }
    const view out = draw_view(&random, &rest, sizeof(int64_t), false);

    const kernlet_arg args[] = {arg_of(&whole, &a), arg_of(&whole, &b), arg_of(&rest, &out)};
    const kernlet_call call = {.size = sizeof call,
                               .op = ops[number % (has_axis ? KL_COUNT_OF(ops) : 2)],
                               .args = args,
                               .arg_count = 2,
                               .outputs = &args[2],
                               .output_count = 1,
                               .has_axis = has_axis,
                               .axis = axis};
    const kernlet_status status = kernlet_run(kernel, &call, NULL);
    bool is_empty = false, matches = true;
    for (int64_t line = 0; line < rest.count; line++) {
        const int64_t first = line / step * step * length + line % step;
        const int64_t expected = reduce_line(call.op, &whole, &a, &b, first, step, length);
        is_empty |= call.op == KERNLET_OP_ARGMAX && expected < 0;
        matches &= (int64_t)value_at(&rest, &out, line) == expected;
    }
    TEST_CHECK(is_empty ? status == KERNLET_ERROR_EMPTY : status == KERNLET_OK && matches,
               "reduction %d is wrong", number);
    kernlet_kernel_destroy(kernel);
    free(out.memory);
    free(b.memory);
    free(a.memory);
}

static void check_selection(const test_backend *backend, int number)
{
    test_random random = test_random_for((uint64_t)number);
    const shape whole = draw_shape(&random);
    const view a = draw_view(&random, &whole, draw_size(&random), true);
    const view b = draw_view(&random, &whole, 1, true);
    kernlet_kernel *kernel = fill_and_compile(backend, &random, &a, &b);

    const bool is_where = number % 2;
    const int64_t size = is_where ? (int64_t)sizeof(int64_t) : a.size;
    const int64_t capacity = test_random_between(&random, 1, 2 * whole.count);
    char *expected = test_allocate(capacity * size), *got = test_allocate(capacity * size);
    int64_t kept = 0, count = -1;
    for (int64_t i = 0; i < whole.count; i++) {
        const uint64_t value = value_at(&whole, &a, i);
        if (value_at(&whole, &b, i) != 0 && (value != 0 || !is_where) && kept++ < capacity)
            memcpy(expected + (kept - 1) * size, is_where ? (const void *)&i : &value,
                   (size_t)size);
    }

    const kernlet_arg args[] = {arg_of(&whole, &a), arg_of(&whole, &b)};
    if (is_where)
        kernlet_where(kernel, args, 2, (int64_t *)got, capacity, NULL, &count, NULL);
    else
        kernlet_select(kernel, args, 2, got, capacity, NULL, &count, NULL);
    TEST_CHECK(count == kept && memcmp(got, expected, (size_t)(capacity * size)) == 0,
               "selection %d is wrong", number);
    kernlet_kernel_destroy(kernel);
    free(got);
    free(expected);
    free(b.memory);
    free(a.memory);
}

static void check_cases(void (*check)(const test_backend *backend, int number), int count)
{
    const test_backend backend = with_threads(THREADS);
    for (int number = 0; number < count; number++)
        check(&backend, number);
    kernlet_close(backend.context);
}

static void test_maps_write_each_element_and_nothing_else(void **state)
{
    (void)state;
    check_cases(check_map, CASES);
}

static void test_searches_give_the_nearest_match(void **state)
{
    (void)state;
    check_cases(check_search, CASES);
}

static void test_reductions_take_each_kept_element_once(void **state)
{
    (void)state;
    check_cases(check_reduction, CASES);
}

static void test_selections_keep_their_order_and_capacity(void **state)
{
    (void)state;
    check_cases(check_selection, CASES / 3);
}

static void test_float_sums_ignore_threads_and_alignment(void **state)
{
    enum { COUNT = 3 * 5000 * 40, TRIALS = 4 };
    static const int64_t shapes[][2] = {{1, COUNT}, {COUNT / 3, 3}, {120, 5000}, {15000, 40}};
    float *values = test_allocate(COUNT * sizeof *values);
    char *moved = test_allocate(COUNT * sizeof *values + TRIALS);
    float *sums[] = {test_allocate(COUNT * sizeof(float)), test_allocate(COUNT * sizeof(float))};
    test_random random = test_random_for(0);
    for (int64_t i = 0; i < COUNT; i++)
        values[i] = (float)ldexp(test_random_unit(&random) - 0.5, (int)(i % 19));

    (void)state;
    for (int32_t form = 0; form < 2 * (int32_t)KL_COUNT_OF(shapes); form++) {
        const int32_t axis = form % 2;
        const int64_t *extents = shapes[form / 2];
        for (int32_t trial = 0; trial < TRIALS; trial++) {
            const test_backend backend = with_threads(1 + 2 * trial);
            kernlet_kernel *kernel = test_compile(&backend, "float x[]", "x");
            memcpy(moved + trial, values, COUNT * sizeof *values);
            const kernlet_arg args[] = {test_view(moved + trial, 2, extents, NULL),
                                        test_vector(sums[trial > 0], extents[!axis])};
            const kernlet_call call = {.size = sizeof call,
                                       .op = KERNLET_OP_SUM,
                                       .args = args,
                                       .arg_count = 1,
                                       .outputs = &args[1],
                                       .output_count = 1,
                                       .has_axis = true,
                                       .axis = axis};
            assert_int_equal(kernlet_run(kernel, &call, NULL), KERNLET_OK);
            assert_memory_equal(sums[0], sums[trial > 0], extents[!axis] * sizeof(float));
            kernlet_kernel_destroy(kernel);
            kernlet_close(backend.context);
        }
    }
    free(sums[1]);
    free(sums[0]);
    free(moved);
    free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_maps_write_each_element_and_nothing_else),
        cmocka_unit_test(test_searches_give_the_nearest_match),
        cmocka_unit_test(test_reductions_take_each_kept_element_once),
        cmocka_unit_test(test_selections_keep_their_order_and_capacity),
        cmocka_unit_test(test_float_sums_ignore_threads_and_alignment),
    };
    return TEST_RUN_ON("cpu", tests);
}
