/* Races between blocks or threads, and counts and spans that need more than 32 bits. */
#include "support/support.h"

#include <sys/mman.h>

#define HUGE_LENGTH ((INT64_C(1) << 32) + 5)

static void allow_huge_scans(void)
{
#ifdef __SANITIZE_ADDRESS__
    test_skip("too slow under AddressSanitizer");
#endif
    if (test_is_quick())
        test_skip("a huge count");
}

/* On the host, pages that are only read take no memory. */
static test_array huge_zeros(const test_backend *backend)
{
    if (test_is_quick())
        test_skip("huge arrays");
    if (backend->is_gpu)
        return test_zeros(backend, HUGE_LENGTH, 0);

    void *pages = mmap(NULL, HUGE_LENGTH, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(pages != MAP_FAILED);
    madvise(pages, HUGE_LENGTH, MADV_HUGEPAGE);
    return (test_array){.context = backend->context, .data = pages, .bytes = HUGE_LENGTH};
}

static void release_huge(const test_backend *backend, test_array *array)
{
    if (backend->is_gpu)
        test_release(array);
    else
        munmap(array->data, HUGE_LENGTH);
}

static void test_the_first_of_many_hits_always_wins(void **state)
{
    enum { COUNT = 1 << 24, FIRST = 1000003, LAST = COUNT - 1 - FIRST };
    int32_t *values = test_allocate(4 * COUNT);
    for (int32_t i = FIRST; i < COUNT; i++)
        values[i] = 1;
    kernlet_kernel *kernel = test_compile(*state, "int x[]", "x == 1");
    test_array x = test_input(*state, values, 4 * COUNT, 0);
    kernlet_arg input = test_vector(x.data, COUNT);

    for (int64_t round = test_scale(100, 2); round > 0; round--)
        test_finds(kernel, &input, FIRST, COUNT - 1, "ones from a point on");
    test_fill(&x, 4 * (LAST + 1), 4 * FIRST, 0);
    for (int64_t round = test_scale(100, 2); round > 0; round--)
        test_finds(kernel, &input, FIRST, LAST, "ones in the middle");

    test_release(&x);
    kernlet_kernel_destroy(kernel);
    free(values);
}

/* An early exit must leave nothing behind that the next search could take for its own. */
static void test_a_search_forgets_the_one_before(void **state)
{
    enum { COUNT = 1 << 24 };
    kernlet_kernel *kernel = test_compile(*state, "u8 x[]", NULL);
    test_array x = test_zeros(*state, COUNT, 0);
    test_random random = test_random_for(0);

    for (int64_t round = test_scale(150, 6); round > 0; round--) {
        int64_t length = test_random_between(&random, 1, COUNT >> (round % 3 * 7));
        int64_t hit = test_random_between(&random, 0, length - 1) >> (round % 2 * 10);
        kernlet_arg input = test_vector(x.data + COUNT - length, length);
        char what[64];
        snprintf(what, sizeof what, "the last %ld of %d bytes", length, COUNT);

        test_fill(&x, COUNT - length + hit, 1, 1);
        test_finds(kernel, &input, hit, hit, what);
        test_fill(&x, COUNT - length + hit, 1, 0);
        test_finds(kernel, &input, -1, -1, what);
    }
    test_release(&x);
    kernlet_kernel_destroy(kernel);
}

/* Only so many elements make a large GPU draw its turns ahead, and from every queue. */
static void test_a_long_pass_takes_every_turn(void **state)
{
    enum { LINES = 64, LENGTH = 512, PLANE = LINES * LENGTH };
    static const struct {
        const char *name, *expression;
        int64_t strides[3];
    } views[] = {
        {"indices", "index() >= first && index() <= last", {0, 0, 0}},
        {"planes", "index() >= first + x && index() <= last", {0, LENGTH, 1}},
        {"transposed planes", "index() >= first + x && index() <= last", {0, 1, LINES}},
    };
    const test_backend *backend = *state;
    if (!backend->is_gpu)
        test_skip("only a GPU takes turns");
    const int64_t count = test_scale(1 << 30, 1 << 21);
    const int64_t shape[] = {count / PLANE, LINES, LENGTH};
    test_array x = test_zeros(backend, PLANE, 0);
    test_random random = test_random_for(0);

    for (size_t i = 0; i < KL_COUNT_OF(views); i++) {
        kernlet_kernel *kernel =
            test_compile(backend, "u8 x[], i64 first, i64 last", views[i].expression);
        int64_t first = 0, last = 0;
        const kernlet_arg args[] = {test_view(x.data, 3, shape, views[i].strides),
                                    KERNLET_SCALAR(&first), KERNLET_SCALAR(&last)};
        for (int64_t round = test_scale(60, 8); round > 0; round--) {
            first = test_random_between(&random, 0, count / 8);
            last = count - 1 - test_random_between(&random, 0, count / 8);
            test_finds(kernel, args, first, last, views[i].name);
            if (round % 8 == 0)
                test_answers(kernel, KERNLET_OP_COUNT, args, last - first + 1, views[i].name);
        }
        kernlet_kernel_destroy(kernel);
    }
    test_release(&x);
}

static void test_a_hit_is_found_past_32_bits(void **state)
{
    static const int64_t lengths[] = {INT32_MAX, INT64_C(1) << 31, HUGE_LENGTH};
    const test_backend *backend = *state;
    allow_huge_scans();
    test_array x = huge_zeros(backend);
    kernlet_kernel *kernel = test_compile(backend, "u8 x[]", NULL);
    kernlet_kernel *is_zero = test_compile(backend, "u8 x[]", "x == 0");

    for (size_t i = 0; i < KL_COUNT_OF(lengths); i++) {
        int64_t last = lengths[i] - 1;
        kernlet_arg input = test_vector(x.data, lengths[i]);
        test_fill(&x, last, 1, 1);
        test_answers(kernel, KERNLET_OP_FIND, &input, last, "zeros that end in 1");
        test_answers(kernel, KERNLET_OP_FIND_LAST, &input, last, "zeros that end in 1");
        test_answers(is_zero, KERNLET_OP_COUNT, &input, last, "zeros that end in 1");
        if (backend->is_gpu) {
            kernlet_arg reversed = test_view(x.data + last, 1, &lengths[i], (int64_t[]){-1});
            test_finds(kernel, &reversed, 0, 0, "reversed zeros that end in 1");
        }
        test_fill(&x, last, 1, 0);
    }
    kernlet_kernel_destroy(is_zero);
    kernlet_kernel_destroy(kernel);
    release_huge(backend, &x);
}

/* One line of zeros that ends in 1, where every answer or output needs more than 32 bits. */
static void test_reductions_pass_32_bits(void **state)
{
    static const struct {
        kernlet_op op;
        bool has_axis, is_slow_on_cpu;
        const char *expression, *filter;
        int64_t answer, output;
    } cases[] = {
        {KERNLET_OP_WHERE, false, false, "x", NULL, 1, HUGE_LENGTH - 1},
        {KERNLET_OP_WHERE, false, true, "x == 0", NULL, HUGE_LENGTH - 1, 0},
        {KERNLET_OP_SELECT, false, true, "index()", "x", 1, HUGE_LENGTH - 1},
        {KERNLET_OP_SUM, false, false, "(u8)~x", NULL, 0, 255 * HUGE_LENGTH - 1},
        {KERNLET_OP_ARGMAX, false, false, "x", NULL, 0, HUGE_LENGTH - 1},
        {KERNLET_OP_COUNT, true, false, "x == 0", NULL, 0, HUGE_LENGTH - 1},
        {KERNLET_OP_FIND, true, true, "x", NULL, 0, HUGE_LENGTH - 1},
        {KERNLET_OP_ARGMAX, true, true, "x", NULL, 0, HUGE_LENGTH - 1},
    };
    const test_backend *backend = *state;
    allow_huge_scans();
    test_array x = huge_zeros(backend);
    const int64_t shape[] = {1, HUGE_LENGTH};
    const kernlet_arg input = test_view(x.data, 2, shape, NULL);
    test_fill(&x, HUGE_LENGTH - 1, 1, 1);

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        if (cases[i].is_slow_on_cpu && !backend->is_gpu)
            continue;
        const char *name = kernlet_op_name(cases[i].op);
        kernlet_kernel *kernel = test_compile_filtered(
            backend, &(test_source){.parameters = "u8 x[]", .expression = cases[i].expression},
            cases[i].filter);
        test_array out = test_output(backend, sizeof(int64_t), 0);
        const kernlet_arg output = test_vector(out.data, 1);
        int64_t answer = 0;
        const kernlet_call call = {.op = cases[i].op,
                                   .args = &input,
                                   .outputs = &output,
                                   .output_count = 1,
                                   .answer = &answer,
                                   .has_axis = cases[i].has_axis,
                                   .axis = 1};
        kernlet_error error;
        test_succeeded(test_call(backend, kernel, call, &error), &error, name);
        TEST_CHECK(answer == cases[i].answer, "%s of %s counted %ld", name, cases[i].expression,
                   answer);
        test_holds(&out, &cases[i].output, name);
        test_release(&out);
        kernlet_kernel_destroy(kernel);
    }
    release_huge(backend, &x);
}

static void test_a_few_elements_may_span_more_than_32_bits(void **state)
{
    enum { ROWS = 3, COLUMNS = 5 };
    static const int64_t shape[] = {ROWS, COLUMNS}, strides[] = {INT64_C(1) << 31, 1};
    const test_backend *backend = *state;
    test_array x = huge_zeros(backend), dense = test_output(backend, ROWS * COLUMNS, 0);
    kernlet_kernel *number = test_compile(backend, "u8 x[]", "(u8)(x + index())");
    kernlet_kernel *is_large = test_compile(backend, "u8 x[]", "x > 11");
    kernlet_arg rows = test_view(x.data, 2, shape, strides);
    kernlet_arg upside_down =
        test_view(x.data + 2 * strides[0], 2, shape, (int64_t[]){-strides[0], 1});
    kernlet_error error;

    test_map(number, &rows, &rows, "far rows");
    test_finds(is_large, &rows, 12, 14, "far rows");
    test_finds(is_large, &upside_down, 2, 4, "far rows, upside down");
    test_succeeded(kernlet_load(number, &upside_down, 1, dense.data, NULL, &error), &error, "load");
    test_holds(&dense, (uint8_t[]){10, 12, 14, 16, 18, 10, 12, 14, 16, 18, 10, 12, 14, 16, 18},
               "far rows, loaded");

    kernlet_kernel_destroy(is_large);
    kernlet_kernel_destroy(number);
    test_release(&dense);
    release_huge(backend, &x);
}

static void test_small_arrays_may_broadcast_past_32_bits(void **state)
{
    enum { SIDE = 65600 };
    const test_backend *backend = *state;
    allow_huge_scans();
    kernlet_kernel *kernel = test_compile(backend, "u8 a[], u8 b[]", "a & b");
    test_array a = test_zeros(backend, SIDE, 0), b = test_zeros(backend, SIDE, 0);
    kernlet_arg args[] = {test_view(a.data, 2, (int64_t[]){SIDE, 1}, NULL),
                          test_vector(b.data, SIDE)};
    int64_t hit = (int64_t)(SIDE - 2) * SIDE + 7;

    test_fill(&a, hit / SIDE, 1, 1);
    test_fill(&b, hit % SIDE, 1, 1);
    test_answers(kernel, KERNLET_OP_FIND_LAST, args, hit, "an outer product");
    if (backend->is_gpu)
        test_answers(kernel, KERNLET_OP_FIND, args, hit, "an outer product");
    test_release(&b);
    test_release(&a);
    kernlet_kernel_destroy(kernel);
}

/* A search from the end stops at once, however many elements a broadcast makes. */
static void test_a_search_begins_at_the_end_of_any_count(void **state)
{
    enum { PRIME = 649657 }; /* Like 7 and 73, a factor of INT64_MAX. */
    static const struct {
        const char *name;
        int64_t shape[3], strides[3];
    } views[] = {
        {"one element, 2^63-1 times", {1, 1, INT64_MAX}, {0, 0, 0}},
        {"short rows, to 2^63-1", {1, INT64_MAX / 7, 7}, {0, 0, 1}},
        {"long rows, to 2^63-1", {1, INT64_MAX / PRIME, PRIME}, {0, 0, 1}},
        {"far elements, to 2^63-1", {1, INT64_MAX / 73, 73}, {0, 0, 64}},
        {"one element, 2^31-1 times", {1, 1, INT32_MAX}, {0, 0, 0}},
        {"short rows, to 2^31-2", {1, INT32_MAX / 7, 7}, {0, 0, 1}},
        {"short rows, past 2^31", {1, INT32_MAX / 7 + 1, 7}, {0, 0, 1}},
        {"planes, to 2^31-2", {INT32_MAX / (9 * 331), 9, 331}, {0, 400, 1}},
        {"transposed planes, to 2^31-2", {INT32_MAX / (9 * 331), 9, 331}, {0, 1, 10}},
        {"transposed planes, past 2^36", {1 << 25, 9, 331}, {0, 1, 10}},
    };
    kernlet_kernel *kernel = test_compile(*state, "u8 x[]", "x == 0");
    kernlet_kernel *by_index = test_compile(*state, "u8 unused[]", "index() >= 0");
    test_array x = test_zeros(*state, PRIME, 5);
    for (size_t i = 0; i < KL_COUNT_OF(views); i++) {
        const int64_t *shape = views[i].shape, *strides = views[i].strides;
        const int64_t last = shape[0] * shape[1] * shape[2] - 1;
        const kernlet_arg input = test_view(x.data, 3, shape, strides);
        test_finds(kernel, &input, 0, last, views[i].name);
        if (strides[2] == 0) {
            test_finds(by_index, &input, 0, last, views[i].name);
            continue;
        }
        const int64_t last_byte = (shape[1] - 1) * strides[1] + (shape[2] - 1) * strides[2];
        test_fill(&x, last_byte, 1, 1);
        test_finds(kernel, &input, 0, last - 1, views[i].name);
        test_fill(&x, last_byte, 1, 0);
    }
    test_release(&x);
    kernlet_kernel_destroy(by_index);
    kernlet_kernel_destroy(kernel);
}

/* Reads back windows around each place where a 32-bit index would wrap. */
static void check_windows(const test_array *array, int64_t length, int added, const char *what)
{
    enum { WINDOW = 4096 };
    const int64_t starts[] = {0, (INT64_C(1) << 31) - WINDOW / 2, length - WINDOW};
    for (size_t i = 0; i < KL_COUNT_OF(starts); i++) {
        uint8_t window[WINDOW];
        test_read(array, starts[i], window, WINDOW);
        int64_t k = 0;
        while (k < WINDOW && window[k] == (starts[i] + k) % 251 + added)
            k++;
        TEST_CHECK(k == WINDOW, "%s: element %ld is wrong", what, starts[i] + k);
    }
}

static void test_a_map_writes_past_32_bits(void **state)
{
    const test_backend *backend = *state;
    if (!backend->is_gpu)
        test_skip("it would need 4 GiB of host memory");
    test_array x = huge_zeros(backend);
    kernlet_kernel *number = test_compile(backend, "u8 x[]", "(u8)(x + index() % 251)");
    kernlet_kernel *increment = test_compile(backend, "u8 x[]", "(u8)(x + 1)");
    kernlet_kernel *is_wrong = test_compile(backend, "u8 x[]", "x != index() % 251 + 1");
    kernlet_arg all = test_vector(x.data, HUGE_LENGTH);

    test_map(number, &all, &all, "numbering");
    check_windows(&x, HUGE_LENGTH, 0, "numbering");
    test_map(increment, &all, &all, "incrementing");
    check_windows(&x, HUGE_LENGTH, 1, "incrementing");
    test_finds(is_wrong, &all, -1, -1, "every element");

    kernlet_kernel_destroy(is_wrong);
    kernlet_kernel_destroy(increment);
    kernlet_kernel_destroy(number);
    release_huge(backend, &x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_first_of_many_hits_always_wins),
        cmocka_unit_test(test_a_search_forgets_the_one_before),
        cmocka_unit_test(test_a_long_pass_takes_every_turn),
        cmocka_unit_test(test_a_hit_is_found_past_32_bits),
        cmocka_unit_test(test_reductions_pass_32_bits),
        cmocka_unit_test(test_a_few_elements_may_span_more_than_32_bits),
        cmocka_unit_test(test_small_arrays_may_broadcast_past_32_bits),
        cmocka_unit_test(test_a_search_begins_at_the_end_of_any_count),
        cmocka_unit_test(test_a_map_writes_past_32_bits),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
