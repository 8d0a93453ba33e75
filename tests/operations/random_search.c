/* Searches over random layouts answer as a scalar loop does. */
#include "layouts.h"

enum { MOST_INPUTS = 3, MARK_BYTE = 0x5a };

/* Element sizes, up to the first 0. */
static const int32_t signatures[][MOST_INPUTS + 1] = {{1},    {2},    {4},    {8},      {1, 1},
                                                      {4, 4}, {1, 4}, {8, 2}, {2, 1, 4}};

static uint64_t mark(int32_t size) { return UINT64_MAX / 0xff * MARK_BYTE >> (64 - 8 * size); }

/* A position is a hit where at least `needed` inputs hold the mark. */
typedef struct search {
    kernlet_kernel *kernel;
    const int32_t *sizes;
    int input_count;
    int32_t needed;
    shape whole;
    layout layouts[MOST_INPUTS];
    test_array arrays[MOST_INPUTS];
    kl_buffer what;
} search;

static search begin_searches(const test_backend *backend, const int32_t *sizes)
{
    search task = {.sizes = sizes};
    kl_buffer parameters = {0}, expression = {0};

    kl_buffer_print(&parameters, "int needed, bool inverted");
    for (int i = 0; sizes[i]; i++, task.input_count++) {
        kl_buffer_print(&parameters, ", u%d %c[]", 8 * sizes[i], 'a' + i);
        kl_buffer_print(&expression, "%s(%c == %#lx)", i ? " + " : "(", 'a' + i, mark(sizes[i]));
    }
    kl_buffer_print(&expression, " >= needed) != inverted");
    task.kernel = test_compile(backend, parameters.data, expression.data);
    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
    return task;
}

static void choose_layouts(search *task, test_random *random, int64_t number, int64_t count,
                           layout_kind first_kind)
{
    int64_t tameness = random_tameness(random);
    task->whole = random_shape(random, count);
    kl_buffer_print(&task->what, "seed %lu, case %ld", test_seed(), number);
    for (int i = 0; i < task->input_count; i++) {
        task->layouts[i] = random_layout(random, &task->whole, task->sizes[i],
                                         i == 0 ? first_kind : LAYOUT_ANY, tameness);
        layout_describe(&task->layouts[i], "input", &task->what);
    }
}

static void end_case(search *task)
{
    for (int i = 0; i < task->input_count; i++)
        test_release(&task->arrays[i]);
    kl_buffer_release(&task->what);
}

static void check_answers(const search *task, int64_t first, int64_t last)
{
    bool inverted = false;
    kernlet_arg args[2 + MOST_INPUTS] = {KERNLET_SCALAR(&task->needed), KERNLET_SCALAR(&inverted)};
    for (int i = 0; i < task->input_count; i++)
        args[2 + i] = layout_arg(&task->layouts[i], task->arrays[i].data);

    test_finds(task->kernel, args, first, last, task->what.data);
    inverted = true;
    test_answers(task->kernel, KERNLET_OP_ALL, args, first < 0, task->what.data);
}

/* Near either end as often as anywhere else. */
static int64_t random_position(test_random *random, int64_t count)
{
    int64_t distance = (int64_t)pow((double)count, test_random_unit(random)) - 1;
    int64_t positions[] = {distance, count - 1 - distance,
                           test_random_between(random, 0, count - 1)};
    return TEST_PICK(random, positions);
}

/* Elements differ from the mark in one byte. What lies between them is all marks. */
static char *fill_with_near_misses(test_random *random, const layout *array, const int64_t *places)
{
    int32_t size = array->element_size;
    char *host = test_allocate(array->bytes);
    memset(host, MARK_BYTE, (size_t)array->bytes);
    for (int64_t position = 0; position < array->whole.count; position++) {
        uint64_t bits = test_random_bits(random);
        uint64_t change = (1 + (bits >> 8) % 0xff) << 8 * (bits & (uint64_t)(size - 1));
        write_unsigned(host + places[position], size, mark(size) ^ change);
    }
    return host;
}

static void check_small_case(const test_backend *backend, search *task, int64_t number)
{
    static const int hit_counts[] = {0, 1, 1, 1, 2, 2, 5, 100};
    test_random random = test_random_for((uint64_t)number);
    int64_t count = random_count(&random, backend->is_gpu ? 15 : 60);
    choose_layouts(task, &random, number, count, LAYOUT_FULL);
    task->needed = (int32_t)test_random_between(&random, 1, task->input_count);

    int64_t *places[MOST_INPUTS] = {0};
    char *host[MOST_INPUTS] = {0};
    for (int i = 0; i < task->input_count; i++) {
        places[i] = layout_places(&task->layouts[i]);
        host[i] = fill_with_near_misses(&random, &task->layouts[i], places[i]);
    }
    for (int hits = TEST_PICK(&random, hit_counts); hits > 0; hits--) {
        int64_t position = random_position(&random, task->whole.count);
        int64_t spared = test_random_between(&random, 0, 2 * task->input_count);
        for (int i = 0; i < task->input_count; i++) {
            if (i != spared)
                memset(host[i] + places[i][position], MARK_BYTE, (size_t)task->sizes[i]);
        }
    }

    int64_t first = -1, last = -1;
    for (int64_t position = 0; position < task->whole.count; position++) {
        int marked = 0;
        for (int i = 0; i < task->input_count; i++)
            marked += read_unsigned(host[i] + places[i][position], task->sizes[i]) ==
                      mark(task->sizes[i]);
        if (marked >= task->needed) {
            first = first < 0 ? position : first;
            last = position;
        }
    }
    for (int i = 0; i < task->input_count; i++) {
        task->arrays[i] =
            test_input(backend, host[i], task->layouts[i].bytes, task->layouts[i].misalignment);
        free(host[i]);
        free(places[i]);
    }
    check_answers(task, first, last);
    end_case(task);
}

/* Too large to loop over: the arrays hold zeros, and hits come and go in the first of them. */
static void check_large_case(const test_backend *backend, search *task, int64_t number)
{
    enum { MOST_HITS = 3 };
    test_random random = test_random_for((uint64_t)number);
    double doublings = backend->is_gpu ? 20 + 6 * sqrt(test_random_unit(&random)) : 22;
    choose_layouts(task, &random, number, (int64_t)exp2(doublings), LAYOUT_DISTINCT);
    task->needed = 1;

    const uint64_t zero = 0, hit = mark(8);
    for (int i = 0; i < task->input_count; i++)
        task->arrays[i] =
            test_zeros(backend, task->layouts[i].bytes, task->layouts[i].misalignment);
    check_answers(task, -1, -1);

    for (int round = 0; round < (backend->is_gpu ? 10 : 1); round++) {
        int64_t first = INT64_MAX, last = -1, places[MOST_HITS];
        for (int i = 0; i < MOST_HITS; i++) {
            int64_t position = random_position(&random, task->whole.count);
            first = kl_min(first, position);
            last = kl_max(last, position);
            places[i] = layout_place(&task->layouts[0], position);
            test_write(&task->arrays[0], places[i], &hit, task->sizes[0]);
            check_answers(task, first, last);
        }
        for (int i = 0; i < MOST_HITS; i++)
            test_write(&task->arrays[0], places[i], &zero, task->sizes[0]);
    }
    end_case(task);
}

static void check_cases(const test_backend *backend, int64_t first_number, int64_t cases,
                        void (*check)(const test_backend *, search *, int64_t))
{
    for (size_t i = 0; i < KL_COUNT_OF(signatures); i++) {
        search task = begin_searches(backend, signatures[i]);
        for (int64_t k = 0; task.kernel && k < cases; k++)
            check(backend, &task, first_number + (int64_t)i * 10000 + k);
        kernlet_kernel_destroy(task.kernel);
    }
}

static void test_random_layouts_match_a_scalar_loop(void **state)
{
    const test_backend *backend = *state;
    check_cases(backend, 0, test_scale(backend->is_gpu ? 400 : 200, 30), check_small_case);
}

static void test_hits_are_found_anywhere_in_large_arrays(void **state)
{
    const test_backend *backend = *state;
    if (test_is_quick())
        test_skip("large arrays");
    check_cases(backend, 5000, backend->is_gpu ? 6 : 1, check_large_case);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_layouts_match_a_scalar_loop),
        cmocka_unit_test(test_hits_are_found_anywhere_in_large_arrays),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
