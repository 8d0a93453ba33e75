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

static test_backend with_threads(void)
{
    const kernlet_context_options options = {.size = sizeof options, .threads = THREADS};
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

static void test_maps_write_each_element_and_nothing_else(void **state)
{
    (void)state;
    const test_backend backend = with_threads();
    for (int number = 0; number < CASES; number++)
        check_map(&backend, number);
    kernlet_close(backend.context);
}

static void test_searches_give_the_nearest_match(void **state)
{
    (void)state;
    const test_backend backend = with_threads();
    for (int number = 0; number < CASES; number++)
        check_search(&backend, number);
    kernlet_close(backend.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_maps_write_each_element_and_nothing_else),
        cmocka_unit_test(test_searches_give_the_nearest_match),
    };
    return TEST_RUN_ON("cpu", tests);
}
