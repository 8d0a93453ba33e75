#include "rows.h"

enum { MOST_COLUMNS = 16, MOST_VALUES = 12 };

typedef struct column {
    kernlet_type type;
    int64_t length;
    uint64_t elements[MOST_VALUES];
} column;

typedef struct table {
    const test_backend *backend;
    const row *rows;
    int32_t math;
} table;

/* Returns what follows the column's semicolon. */
static const char *read_values(const char *text, column *values)
{
    for (char *end = NULL;; text = end) {
        long double value = strtold(text, &end);
        if (end == text)
            return text + strspn(text, "; ");
        assert_true(values->length < MOST_VALUES);
        test_set(values->type, values->elements, values->length++, value);
    }
}

static int read_results(const char *text, column *results, kl_buffer *named_types)
{
    int count = 0;
    for (; *text; count++) {
        char name[KERNLET_TYPE_NAME_SIZE] = "";
        if (sscanf(text, "into %15[^:]", name) == 1)
            kl_buffer_print(named_types, "%s%s", count ? ", " : "", name);
        else
            assert_int_equal(sscanf(text, "%15[^:]", name), 1);
        results[count].type = test_type(name);
        text = read_values(strchr(text, ':') + 1, &results[count]);
    }
    return count;
}

static void read_inputs(const test_backend *backend, const kernlet_kernel *kernel, const char *text,
                        column *inputs, test_array *arrays, kernlet_arg *args)
{
    for (int32_t i = 0; i < kernlet_parameter_count(kernel); i++) {
        kernlet_parameter parameter = {.size = sizeof parameter};
        kernlet_get_parameter(kernel, i, &parameter, NULL);
        column *input = &inputs[i];
        input->type = parameter.type;
        if (parameter.type == KERNLET_NUMBER)
            input->type = strcspn(text, ".e") < strcspn(text, ";") ? KERNLET_F64 : KERNLET_I64;
        text = read_values(text, input);

        args[i] =
            (kernlet_arg){.kind = KERNLET_ARG_SCALAR, .type = input->type, .data = input->elements};
        if (parameter.is_array) {
            arrays[i] = test_input(backend, input->elements,
                                   input->length * kernlet_type_size(input->type), 0);
            args[i] = test_vector(arrays[i].data, input->length);
        }
    }
}

static bool has_types(kernlet_kernel *kernel, const kernlet_arg *args, const column *expected,
                      int count, const char *what)
{
    const kernlet_call call = {.size = sizeof call,
                               .op = KERNLET_OP_MAP,
                               .args = args,
                               .arg_count = kernlet_parameter_count(kernel)};
    kernlet_results results = {.size = sizeof results};
    kernlet_error error;
    kernlet_status status = kernlet_get_results(kernel, &call, &results, &error);
    if (!test_succeeded(status, &error, what) ||
        !TEST_CHECK(results.count == count, "%s: %d results", what, results.count))
        return false;

    bool agree = true;
    for (int i = 0; i < count; i++) {
        char found[KERNLET_TYPE_NAME_SIZE], wanted[KERNLET_TYPE_NAME_SIZE];
        agree &=
            TEST_CHECK(results.types[i] == expected[i].type, "%s: result %d is %s, expected %s",
                       what, i, kernlet_type_name(results.types[i], found),
                       kernlet_type_name(expected[i].type, wanted));
    }
    return agree;
}

static void check_values(const test_backend *backend, kernlet_kernel *kernel,
                         const kernlet_arg *args, const column *expected, int count,
                         const char *what)
{
    test_array arrays[MOST_COLUMNS];
    kernlet_arg outputs[MOST_COLUMNS];
    for (int i = 0; i < count; i++) {
        arrays[i] =
            test_output(backend, expected[i].length * kernlet_type_size(expected[i].type), 0);
        outputs[i] = test_vector(arrays[i].data, expected[i].length);
    }
    bool ran = test_map(kernel, args, outputs, what);
    for (int i = 0; i < count; i++) {
        uint64_t elements[MOST_VALUES];
        test_fetch(&arrays[i], elements, what);
        for (int64_t k = 0; ran && k < expected[i].length; k++) {
            long double found = test_get(expected[i].type, elements, k);
            long double wanted = test_get(expected[i].type, expected[i].elements, k);
            TEST_CHECK(test_is_same(found, wanted),
                       "%s: result %d, element %ld is %.20Lg, expected %.20Lg", what, i, k, found,
                       wanted);
        }
        test_release(&arrays[i]);
    }
}

static void check_row(const void *user, int64_t index)
{
    const table *all = user;
    const row *one = &all->rows[index];
    column inputs[MOST_COLUMNS] = {0}, results[MOST_COLUMNS] = {0};
    test_array arrays[MOST_COLUMNS] = {0};
    kernlet_arg args[MOST_COLUMNS];
    kl_buffer named_types = {0}, what = {0};

    kl_buffer_print(&what, "(%s) %s", one->parameters, one->expression);
    int count = read_results(one->results, results, &named_types);
    kernlet_kernel *kernel =
        test_compile_source(all->backend, &(test_source){one->parameters, one->expression,
                                                         named_types.data, all->math});
    if (kernel) {
        read_inputs(all->backend, kernel, one->inputs, inputs, arrays, args);
        if (has_types(kernel, args, results, count, what.data))
            check_values(all->backend, kernel, args, results, count, what.data);
    }
    for (int i = 0; i < MOST_COLUMNS; i++)
        test_release(&arrays[i]);
    kernlet_kernel_destroy(kernel);
    kl_buffer_release(&what);
    kl_buffer_release(&named_types);
}

void check_rows(const test_backend *backend, const row *rows, size_t count, int32_t math)
{
    test_in_parallel((int64_t)count, check_row, &(table){backend, rows, math});
}
