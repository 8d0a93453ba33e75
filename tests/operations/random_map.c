/* Maps and loads over random layouts give what a scalar loop gives, and write nothing else. */
#include "layouts.h"

enum { MOST_INPUTS = 3, MOST_OUTPUTS = 2, INDEX_WEIGHT = 101 };

/* Element sizes, up to the first 0. Each result is a weighted sum that wraps. */
typedef struct signature {
    int32_t inputs[MOST_INPUTS + 1];
    int32_t outputs[MOST_OUTPUTS + 1];
    bool adds_index;
} signature;

static const signature signatures[] = {
    {{1, 1}, {1}, false}, {{2, 2}, {2}, false}, {{4, 4}, {4}, false}, {{8, 8}, {8}, false},
    {{1, 4}, {2}, false}, {{8, 1}, {4}, false}, {{1}, {8}, false},    {{8}, {1}, false},
    {{2}, {2}, false},    {{4}, {4}, false},    {{2, 1}, {4}, true},  {{2, 4, 1}, {8, 1}, false},
};

static uint64_t weight(int input, int output) { return 1 + 2 * input + 6 * output; }

static kernlet_kernel *compile_signature(const test_backend *backend, const signature *sizes)
{
    kl_buffer parameters = {0}, expression = {0};
    for (int i = 0; sizes->inputs[i]; i++)
        kl_buffer_print(&parameters, "%su%d %c[]", i ? ", " : "", 8 * sizes->inputs[i], 'a' + i);
    for (int k = 0; sizes->outputs[k]; k++) {
        kl_buffer_print(&expression, "%s(u%d)(", k ? ", " : "{", 8 * sizes->outputs[k]);
        for (int i = 0; sizes->inputs[i]; i++)
            kl_buffer_print(&expression, "%s%c * %luul", i ? " + " : "", 'a' + i, weight(i, k));
        if (sizes->adds_index)
            kl_buffer_print(&expression, " + index() * %d", INDEX_WEIGHT);
        kl_buffer_print(&expression, ")");
    }
    kl_buffer_print(&expression, "}");

    kernlet_kernel *kernel = test_compile(backend, parameters.data, expression.data);
    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
    return kernel;
}

typedef struct operand {
    layout layout;
    int64_t *places;
    char *host; /* An input's bytes, or those that an output should end with. */
    test_array array;
} operand;

static void expect_output(const signature *sizes, const operand *inputs, int k, operand *output)
{
    memset(output->host, TEST_GUARD_BYTE, (size_t)output->layout.bytes);
    for (int64_t position = 0; position < output->layout.whole.count; position++) {
        uint64_t sum = sizes->adds_index ? (uint64_t)position * INDEX_WEIGHT : 0;
        for (int i = 0; sizes->inputs[i]; i++)
            sum += weight(i, k) *
                   read_unsigned(inputs[i].host + inputs[i].places[position], sizes->inputs[i]);
        write_unsigned(output->host + output->places[position], sizes->outputs[k], sum);
    }
}

static void check_case(const test_backend *backend, kernlet_kernel *kernel, const signature *sizes,
                       int64_t number, test_random *random, int64_t count)
{
    shape whole = random_shape(random, count);
    int64_t tameness = random_tameness(random);
    int input_count = kernlet_parameter_count(kernel);
    int total = input_count + kernlet_result_count(kernel);
    int64_t full_input = test_random_between(random, 0, input_count - 1);
    bool is_load = total == 2 && test_one_in(random, 2);

    operand operands[MOST_INPUTS + MOST_OUTPUTS];
    kernlet_arg args[MOST_INPUTS + MOST_OUTPUTS];
    kl_buffer what = {0};
    kl_buffer_print(&what, "%s, seed %lu, case %ld%s", is_load ? "load" : "map", test_seed(),
                    number, sizes->adds_index ? ", with index()" : "");

    for (int i = 0; i < total; i++) {
        operand *next = &operands[i];
        bool is_input = i < input_count;
        int32_t size = is_input ? sizes->inputs[i] : sizes->outputs[i - input_count];
        layout_kind kind = !is_input ? LAYOUT_DISTINCT : i == full_input ? LAYOUT_FULL : LAYOUT_ANY;

        next->layout = random_layout(random, &whole, size, kind, tameness);
        if (!is_input && (is_load || test_one_in(random, 2))) {
            int64_t misalignment = next->layout.misalignment;
            next->layout = dense_layout(&whole, size);
            next->layout.misalignment = test_one_in(random, 2) ? misalignment : 0;
        }
        next->places = layout_places(&next->layout);
        next->host = test_allocate(next->layout.bytes);
        if (is_input) {
            test_random_fill(random, next->host, next->layout.bytes);
            next->array =
                test_input(backend, next->host, next->layout.bytes, next->layout.misalignment);
        } else {
            expect_output(sizes, operands, i - input_count, next);
            next->array = test_output(backend, next->layout.bytes, next->layout.misalignment);
        }
        args[i] = layout_arg(&next->layout, next->array.data);
        layout_describe(&next->layout, is_input ? "input" : "output", &what);
    }

    kernlet_error error;
    bool ran =
        is_load
            ? test_succeeded(kernlet_load(kernel, args, 1, operands[1].array.data, NULL, &error),
                             &error, what.data)
            : test_map(kernel, args, args + input_count, what.data);
    for (int i = 0; i < total; i++) {
        if (ran)
            test_holds(&operands[i].array, operands[i].host, what.data);
        test_release(&operands[i].array);
        free(operands[i].host);
        free(operands[i].places);
    }
    kl_buffer_release(&what);
}

/* A `count` of 0 draws one for each case. */
static void check_signature(const test_backend *backend, size_t index, int64_t cases, int64_t count)
{
    kernlet_kernel *kernel = compile_signature(backend, &signatures[index]);
    for (int64_t i = 0; kernel && i < cases; i++) {
        int64_t number = count + (int64_t)index * 10000 + i;
        test_random random = test_random_for((uint64_t)number);
        check_case(backend, kernel, &signatures[index], number, &random,
                   count ? count : random_count(&random, backend->is_gpu ? 15 : 60));
    }
    kernlet_kernel_destroy(kernel);
}

static void test_random_layouts_match_a_scalar_loop(void **state)
{
    const test_backend *backend = *state;
    for (size_t i = 0; i < KL_COUNT_OF(signatures); i++)
        check_signature(backend, i, test_scale(backend->is_gpu ? 400 : 200, 30), 0);
}

static void test_large_random_layouts_match_a_scalar_loop(void **state)
{
    const test_backend *backend = *state;
    if (test_is_quick())
        test_skip("large arrays");
    for (size_t i = 0; i < (backend->is_gpu ? 3 : 1); i++)
        check_signature(backend, i, 2, 1 << (backend->is_gpu ? 24 : 22));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_layouts_match_a_scalar_loop),
        cmocka_unit_test(test_large_random_layouts_match_a_scalar_loop),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
