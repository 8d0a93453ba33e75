/* Every short length at every byte offset: the heads and tails around wide loads and stores. */
#include "support/support.h"

enum { OFFSETS = 16, LONGEST_SHORT = 67, LONG_LENGTH = 1024, GAP = 32 };

static const char *const type_names[] = {"u8", "f16", "f32", "i64"};

static int64_t next_length(int64_t length)
{
    if (length < LONGEST_SHORT)
        return kl_min(length + test_scale(1, 16), LONGEST_SHORT);
    return length < LONG_LENGTH ? LONG_LENGTH : 0;
}

static kernlet_kernel *compile_for(const test_backend *backend, const char *type,
                                   const char *expression, const char *results)
{
    char parameters[32];
    snprintf(parameters, sizeof parameters, "%s x[]", type);
    return test_compile_source(backend, &(test_source){parameters, expression, results, 0});
}

/* Writes at each output offset, into slots of one array that guard bytes keep apart. */
static void check_maps(const test_backend *backend, kernlet_kernel *kernel, const char *type_name,
                       int64_t length, int64_t offset)
{
    kernlet_type type = test_type(type_name);
    int64_t bytes = length * kernlet_type_size(type);
    int64_t slot = kl_divide_up(bytes, GAP) * GAP + GAP + 1;
    char *values = test_allocate(bytes), *expected = test_allocate(OFFSETS * slot);
    char what[128];
    snprintf(what, sizeof what, "%s, length %ld, input offset %ld, slots of %ld bytes", type_name,
             length, offset, slot);

    memset(expected, TEST_GUARD_BYTE, (size_t)(OFFSETS * slot));
    for (int64_t i = 0; i < length; i++)
        test_set(type, values, i, i % 127 + 1);
    for (int64_t i = 0; i < length; i++)
        test_set(type, expected, i, i % 127 + 2);

    test_array x = test_input(backend, values, bytes, offset);
    test_array out = test_output(backend, OFFSETS * slot, 0);
    kernlet_arg input = test_vector(x.data, length);
    for (int64_t i = 0; i < OFFSETS; i++) {
        kernlet_error error;
        kernlet_arg output = test_vector(out.data + i * slot, length);
        if ((i + length) % 2)
            test_map(kernel, &input, &output, what);
        else
            test_succeeded(kernlet_load(kernel, &input, 1, out.data + i * slot, NULL, &error),
                           &error, what);
        memmove(expected + i * slot, expected, (size_t)bytes);
    }
    test_holds(&out, expected, what);

    test_release(&out);
    test_release(&x);
    free(expected);
    free(values);
}

static void test_maps_and_loads_at_independent_offsets(void **state)
{
    for (size_t t = 0; t < KL_COUNT_OF(type_names); t++) {
        kernlet_kernel *kernel = compile_for(*state, type_names[t], "x + 1", type_names[t]);
        for (int64_t length = 1; kernel && length; length = next_length(length)) {
            for (int64_t offset = 0; offset < OFFSETS; offset++)
                check_maps(*state, kernel, type_names[t], length, offset);
        }
        kernlet_kernel_destroy(kernel);
    }
}

/* Zeros, which is what padding tends to hold, and guard bytes both satisfy `x != 1`. */
static void check_searches(const test_backend *backend, kernlet_kernel *is_not_one,
                           kernlet_kernel *is_one, const char *type_name, int64_t length,
                           int64_t offset)
{
    kernlet_type type = test_type(type_name);
    int64_t size = kernlet_type_size(type);
    char *ones = test_allocate(length * size);
    char what[128];
    snprintf(what, sizeof what, "%s, length %ld, offset %ld", type_name, length, offset);

    for (int64_t i = 0; i < length; i++)
        test_set(type, ones, i, 1);
    test_array x = test_input(backend, ones, length * size, offset);
    kernlet_arg input = test_vector(x.data, length);

    test_finds(is_not_one, &input, -1, -1, what);
    test_finds(is_one, &input, 0, length - 1, what);
    test_answers(is_one, KERNLET_OP_ALL, &input, 1, what);

    const int64_t hits[] = {0, (offset * 7 + 3) % length, length - 1};
    for (size_t i = 0; i < KL_COUNT_OF(hits); i++) {
        test_fill(&x, hits[i] * size, size, 0);
        test_finds(is_not_one, &input, hits[i], hits[i], what);
        test_answers(is_one, KERNLET_OP_ALL, &input, 0, what);
        test_write(&x, hits[i] * size, ones, size);
    }
    test_release(&x);
    free(ones);
}

static void test_searches_see_every_element_and_no_padding(void **state)
{
    for (size_t t = 0; t < KL_COUNT_OF(type_names); t++) {
        kernlet_kernel *is_not_one = compile_for(*state, type_names[t], "x != 1", NULL);
        kernlet_kernel *is_one = compile_for(*state, type_names[t], "x == 1", NULL);
        for (int64_t length = 1; length; length = next_length(length)) {
            for (int64_t offset = 0; offset < OFFSETS; offset += test_scale(1, 4))
                check_searches(*state, is_not_one, is_one, type_names[t], length, offset);
        }
        kernlet_kernel_destroy(is_one);
        kernlet_kernel_destroy(is_not_one);
    }
}

static void test_a_field_of_packed_records_is_read_and_written(void **state)
{
    enum { RECORDS = 1000, RECORD_SIZE = 22, FIELD = 18, BYTES = RECORDS * RECORD_SIZE };
    static char records[BYTES];
    static float dense[RECORDS];
    test_random random = test_random_for(0);

    test_random_fill(&random, records, BYTES);
    for (int i = 0; i < RECORDS; i++) {
        test_set(KERNLET_F32, records + i * RECORD_SIZE + FIELD, 0, i - 500);
        dense[i] = 2.0f * (float)(i - 500);
    }
    kernlet_kernel *twice = test_compile(*state, "float x[]", "2 * x");
    kernlet_kernel *is_near = test_compile(*state, "float x[]", "abs(x - 100) < 3");
    test_array table = test_input(*state, records, BYTES, 0);
    test_array column = test_output(*state, sizeof dense, 0);
    const int64_t length = RECORDS, stride = RECORD_SIZE;
    kernlet_arg field = test_view(table.data + FIELD, 1, &length, &stride);
    kernlet_arg vector = test_vector(column.data, RECORDS);

    test_finds(is_near, &field, 598, 602, "a field");
    test_map(twice, &field, &vector, "from a field");
    test_holds(&column, dense, "from a field");

    test_map(twice, &vector, &field, "into a field");
    test_map(twice, &field, &field, "within a field");
    for (int i = 0; i < RECORDS; i++)
        test_set(KERNLET_F32, records + i * RECORD_SIZE + FIELD, 0, 8 * (i - 500));
    test_holds(&table, records, "into a field");

    test_release(&column);
    test_release(&table);
    kernlet_kernel_destroy(is_near);
    kernlet_kernel_destroy(twice);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_maps_and_loads_at_independent_offsets),
        cmocka_unit_test(test_searches_see_every_element_and_no_padding),
        cmocka_unit_test(test_a_field_of_packed_records_is_read_and_written),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
