/* An output that shares memory with an input gets what it would have got elsewhere. */
#include "layouts.h"

/* Two inputs and an output, each starting somewhere in one allocation. */
typedef struct arena {
    layout layouts[3];
    int64_t starts[3];
} arena;

static void check_arena(const test_backend *backend, kernlet_kernel *kernel, const arena *plan,
                        const char *name)
{
    const layout *layouts = plan->layouts;
    int64_t bytes = 0, *places[3];
    kl_buffer what = {0};
    kl_buffer_print(&what, "%s", name);
    for (int i = 0; i < 3; i++) {
        bytes = kl_max(bytes, plan->starts[i] + layouts[i].bytes);
        places[i] = layout_places(&layouts[i]);
        layout_describe(&layouts[i], i < 2 ? "input" : "output", &what);
        kl_buffer_print(&what, " from byte %ld", plan->starts[i]);
    }

    char *before = test_allocate(bytes), *after = test_allocate(bytes);
    test_random random = test_random_for((uint64_t)bytes);
    test_random_fill(&random, before, bytes);
    memcpy(after, before, (size_t)bytes);
    for (int64_t position = 0; position < layouts[2].whole.count; position++) {
        uint64_t sum = 0;
        for (int i = 0; i < 2; i++)
            sum += read_unsigned(before + plan->starts[i] + places[i][position],
                                 layouts[i].element_size);
        write_unsigned(after + plan->starts[2] + places[2][position], layouts[2].element_size, sum);
    }

    test_array memory = test_input(backend, before, bytes, 0);
    kernlet_arg args[3];
    for (int i = 0; i < 3; i++) {
        args[i] = layout_arg(&layouts[i], memory.data + plan->starts[i]);
        free(places[i]);
    }
    if (test_map(kernel, args, args + 2, what.data))
        test_holds(&memory, after, what.data);

    test_release(&memory);
    free(after);
    free(before);
    kl_buffer_release(&what);
}

static void test_common_overlaps(void **state)
{
    int64_t side = test_scale(700, 150);
    shape square = {2, {side, side}, side * side};
    layout plain = dense_layout(&square, 4), transposed = plain, reversed = plain,
           first_row = plain;
    transposed.strides[0] = 4;
    transposed.strides[1] = 4 * side;
    reversed.strides[0] = -4 * side;
    reversed.strides[1] = -4;
    reversed.origin = plain.bytes - 4;
    first_row.strides[0] = 0;

    const struct {
        const char *name;
        arena plan;
    } cases[] = {
        {"in place", {{plain, plain, plain}, {0, plain.bytes, 0}}},
        {"in place, twice", {{plain, plain, plain}, {4, 4, 4}}},
        {"plus its transpose", {{plain, transposed, plain}, {0, 0, 0}}},
        {"into its transpose", {{plain, plain, transposed}, {0, 0, 0}}},
        {"plus its reverse", {{plain, reversed, plain}, {0, 0, 0}}},
        {"plus its first row", {{plain, first_row, plain}, {0, 0, 0}}},
        {"shifted up", {{plain, plain, plain}, {0, 0, 4}}},
        {"shifted down", {{plain, plain, plain}, {4, 4, 0}}},
        {"shifted by a byte", {{plain, plain, plain}, {0, 0, 1}}},
        {"between its neighbours", {{plain, plain, plain}, {0, 8, 4}}},
        {"sharing one element", {{plain, plain, plain}, {0, 0, plain.bytes - 4}}},
    };
    kernlet_kernel *kernel = test_compile(*state, "u32 a[], u32 b[]", "a + b");
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++)
        check_arena(*state, kernel, &cases[i].plan, cases[i].name);
    kernlet_kernel_destroy(kernel);
}

static void test_random_overlaps(void **state)
{
    static const struct {
        test_source source;
        int32_t sizes[3];
    } signatures[] = {
        {{"u32 a[], u32 b[]", "a + b", NULL, 0}, {4, 4, 4}},
        {{"u8 a[], u16 b[]", "a + b", "u32", 0}, {1, 2, 4}},
        {{"u64 a[], u8 b[]", "a + b", "u8", 0}, {8, 1, 1}},
    };
    for (size_t s = 0; s < KL_COUNT_OF(signatures); s++) {
        kernlet_kernel *kernel = test_compile_source(*state, &signatures[s].source);
        const int32_t *sizes = signatures[s].sizes;

        for (int64_t k = 0; k < test_scale(200, 25); k++) {
            uint64_t number = s * 10000 + (uint64_t)k;
            test_random random = test_random_for(number);
            shape whole = random_shape(&random, random_count(&random, 100));
            int64_t tameness = random_tameness(&random);
            arena plan;
            for (int i = 0; i < 3; i++) {
                static const layout_kind kinds[] = {LAYOUT_FULL, LAYOUT_ANY, LAYOUT_DISTINCT};
                plan.layouts[i] = random_layout(&random, &whole, sizes[i], kinds[i], tameness);
                plan.starts[i] = plan.layouts[i].misalignment;
            }
            if (sizes[0] == sizes[2] && test_one_in(&random, 3)) {
                plan.layouts[0] = plan.layouts[2];
                plan.starts[0] = plan.starts[2];
            }
            char name[64];
            snprintf(name, sizeof name, "seed %lu, case %lu", test_seed(), number);
            check_arena(*state, kernel, &plan, name);
        }
        kernlet_kernel_destroy(kernel);
    }
}

static void test_two_results_may_swap_their_inputs(void **state)
{
    enum { PAIRS = 50001 };
    static int32_t values[2 * PAIRS], swapped[2 * PAIRS];
    const struct {
        const char *name;
        int64_t second, stride;
    } cases[] = {{"two halves", PAIRS, 1}, {"interleaved fields", 1, 2}};
    kernlet_kernel *kernel = test_compile(*state, "int a[], int b[]", "{b, a}");

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        for (int32_t pair = 0; pair < PAIRS; pair++) {
            int64_t a = pair * cases[i].stride, b = a + cases[i].second;
            values[a] = swapped[b] = pair;
            values[b] = swapped[a] = -pair - 1;
        }
        test_array memory = test_input(*state, values, sizeof values, 0);
        const int64_t length = PAIRS, stride = 4 * cases[i].stride;
        kernlet_arg args[] = {test_view(memory.data, 1, &length, &stride),
                              test_view(memory.data + 4 * cases[i].second, 1, &length, &stride)};
        test_map(kernel, args, args, cases[i].name);
        test_holds(&memory, swapped, cases[i].name);
        test_release(&memory);
    }
    kernlet_kernel_destroy(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_common_overlaps),
        cmocka_unit_test(test_random_overlaps),
        cmocka_unit_test(test_two_results_may_swap_their_inputs),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
