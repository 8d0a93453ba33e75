/* Refusals that are particular to filters, axes, vectors and totals. None of them writes a byte. */
#include "refusals.h"

static const int32_t values[] = {1, 2, 3, 4, 5, 6};

enum { WHOLE = INT32_MIN, ROOM = 256 };

static void test_bad_calls_are_refused(void **state)
{
    test_array x = test_input(*state, values, sizeof values, 0);
    test_array room = test_output(*state, ROOM, 0);
    const char *out = room.data;
    const kernlet_arg one = test_vector(out, 1), six = test_vector(out, 6);
    const kernlet_arg matrix = test_view(x.data, 2, SHAPE(2, 3), NULL);
    const kernlet_arg no_columns = test_view(NULL, 2, SHAPE(2, 0), NULL);
    const kernlet_status argument = KERNLET_ERROR_ARGUMENT, shape = KERNLET_ERROR_SHAPE,
                         empty = KERNLET_ERROR_EMPTY;
    const struct {
        refusal expected;
        const char *expression, *filter;
        kernlet_op op;
        int32_t axis;
        kernlet_arg input, outputs[2];
    } cases[] = {
        /* clang-format off */
        {{"a filter on map", argument, {"no filter", "select"}},
         "x", "x > 1", KERNLET_OP_MAP, WHOLE, matrix, {test_view(out, 2, SHAPE(2, 3), NULL)}},
        {{"select without a filter", argument, {"needs a filter"}},
         "x", NULL, KERNLET_OP_SELECT, WHOLE, matrix, {six}},
        {{"a count of two results", argument, {"one result"}},
         "{x, x}", NULL, KERNLET_OP_COUNT, WHOLE, matrix, {{0}}},
        {{"an extreme of two results", argument, {"one result"}},
         "{x, x}", NULL, KERNLET_OP_MAX, WHOLE, matrix, {one, test_vector(out + 8, 1)}},
        {{"an axis on map", argument, {"map takes no axis"}},
         "x", NULL, KERNLET_OP_MAP, 0, matrix, {test_vector(out, 3)}},
        {{"an axis on where", argument, {"where takes no axis"}},
         "x", NULL, KERNLET_OP_WHERE, 0, matrix, {six}},
        {{"an axis past the last", shape, {"axis 2", "(2, 3)"}},
         "x", NULL, KERNLET_OP_SUM, 2, matrix, {six}},
        {{"an axis before the first", shape, {"axis -3", "(2, 3)"}},
         "x", NULL, KERNLET_OP_SUM, -3, matrix, {six}},
        {{"an axis of one element", shape, {"axis 0", "rank 0"}},
         "x", NULL, KERNLET_OP_ANY, 0, test_view(x.data, 0, NULL, NULL), {one}},
        {{"eight dimensions and the axis", KERNLET_ERROR_LIMIT, {"limit of 8"}},
         "x", NULL, KERNLET_OP_ANY, 0,
         test_view(x.data, 9, SHAPE(1, 2, 2, 2, 2, 2, 2, 2, 2), SHAPE(0, 4, 0, 4, 0, 4, 0, 4, 0)),
         {test_view(out, 8, SHAPE(2, 2, 2, 2, 2, 2, 2, 2), NULL)}},
        {{"the other axis's shape", shape, {"(2)", "less the axis, (3)"}},
         "x", NULL, KERNLET_OP_SUM, 0, matrix, {test_vector(out, 2)}},
        {{"lines that share an output", shape, {"overlaps itself"}},
         "x", NULL, KERNLET_OP_SUM, 0, matrix, {test_view(out, 1, SHAPE(3), SHAPE(4))}},
        {{"results that share lines", shape, {"output 2", "output 1"}},
         "{x, x}", NULL, KERNLET_OP_SUM, 0, matrix, {test_vector(out, 3), test_vector(out + 16, 3)}},
        {{"no output along an axis", argument, {"needs 1 output"}},
         "x", NULL, KERNLET_OP_COUNT, 0, matrix, {{0}}},
        {{"an output for a count", argument, {"count writes no outputs"}},
         "x", NULL, KERNLET_OP_COUNT, WHOLE, matrix, {one}},
        {{"one total for two results", argument, {"needs 2 outputs"}},
         "{x, x}", NULL, KERNLET_OP_SUM, WHOLE, matrix, {one}},
        {{"a long total", shape, {"6 elements", "axis"}},
         "x", NULL, KERNLET_OP_SUM, WHOLE, matrix, {six}},
        {{"a narrow total", argument, {"of i64, not of i32"}},
         "x", NULL, KERNLET_OP_SUM, WHOLE, matrix, {KERNLET_SCALAR((const int32_t *)out)}},
        {{"a NULL total", argument, {"output", "NULL"}},
         "x", NULL, KERNLET_OP_SUM, WHOLE, matrix, {test_vector(NULL, 1)}},
        {{"totals that overlap", shape, {"output 2", "output 1"}},
         "{x, x}", NULL, KERNLET_OP_SUM, WHOLE, matrix, {one, test_vector(out + 7, 1)}},
        {{"a strided vector", shape, {"dense vector"}},
         "x", NULL, KERNLET_OP_WHERE, WHOLE, matrix, {test_view(out, 1, SHAPE(6), SHAPE(16))}},
        {{"a matrix for a vector", shape, {"dense vector"}},
         "x", NULL, KERNLET_OP_WHERE, WHOLE, matrix, {test_view(out, 2, SHAPE(2, 3), NULL)}},
        {{"a negative capacity", argument, {"negative"}},
         "x", NULL, KERNLET_OP_WHERE, WHOLE, matrix, {test_vector(out, -1)}},
        {{"an impossible capacity", argument, {"address space"}},
         "x", NULL, KERNLET_OP_WHERE, WHOLE, matrix, {test_vector(out, INT64_MAX)}},
        {{"a NULL vector", argument, {"output", "NULL"}},
         "x", NULL, KERNLET_OP_WHERE, WHOLE, matrix, {test_vector(NULL, 6)}},
        {{"two capacities", shape, {"length 5", "6"}},
         "{x, x}", "x", KERNLET_OP_SELECT, WHOLE, matrix, {six, test_vector(out + 64, 5)}},
        {{"vectors that overlap", shape, {"output 2", "output 1"}},
         "{x, x}", "x", KERNLET_OP_SELECT, WHOLE, matrix, {six, test_vector(out + 20, 6)}},
        {{"the least of no elements", empty, {"no min", "empty"}},
         "x", NULL, KERNLET_OP_MIN, WHOLE, no_columns, {one}},
        {{"the greatest of an empty axis", empty, {"no argmax", "length 0"}},
         "x", NULL, KERNLET_OP_ARGMAX, 1, no_columns, {test_vector(out, 2)}},
        {{"the greatest of nothing kept", empty, {"no max", "filter"}},
         "x", "x > 6", KERNLET_OP_MAX, WHOLE, matrix, {one}},
        /* clang-format on */
    };

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_kernel *kernel = test_compile_filtered(
            *state, &(test_source){.parameters = "int x[]", .expression = cases[i].expression},
            cases[i].filter);
        int64_t answer = UNANSWERED;
        const kernlet_call call = {.op = cases[i].op,
                                   .args = &cases[i].input,
                                   .outputs = cases[i].outputs,
                                   .output_count =
                                       !!cases[i].outputs[0].kind + !!cases[i].outputs[1].kind,
                                   .answer = &answer,
                                   .has_axis = cases[i].axis != WHOLE,
                                   .axis = cases[i].axis};
        kernlet_error error = {0};
        check_error(test_call(*state, kernel, call, &error), &error, &cases[i].expected);
        TEST_CHECK(answer == UNANSWERED, "%s: an answer was written", cases[i].expected.name);
        test_is_untouched(&room, cases[i].expected.name);
        kernlet_kernel_destroy(kernel);
    }
    test_release(&room);
    test_release(&x);
}

static void test_outputs_in_the_wrong_place_are_refused(void **state)
{
    const test_backend *backend = *state;
    test_array x = test_input(backend, values, sizeof values, 0);
    test_array room = test_output(backend, ROOM, 0);
    kernlet_kernel *single = test_compile(backend, "int x[]", NULL);
    kernlet_kernel *pair = test_compile(backend, "int x[]", "{x, x}");
    int64_t host[6] = {0};
    const kernlet_arg input = test_vector(x.data, 6), vector = test_vector(room.data, 6);
    const kernlet_arg totals[] = {test_vector(room.data, 1), KERNLET_SCALAR(host)};
    kernlet_call call = {.op = KERNLET_OP_WHERE,
                         .args = &input,
                         .outputs = &vector,
                         .output_count = 1,
                         .answer = (int64_t *)room.data + 5,
                         .answer_place = KERNLET_ANSWER_DEVICE};
    kernlet_error error = {0};

    check_error(test_call(backend, single, call, &error), &error,
                &(refusal){"a count inside the vector", KERNLET_ERROR_SHAPE, {"output", "answer"}});
    if (backend->is_gpu) {
        check_error(kernlet_where(single, &input, 1, host, 6, NULL, &(int64_t){0}, &error), &error,
                    &(refusal){"a vector on the host", KERNLET_ERROR_ARGUMENT, {"output", "host"}});
        call = (kernlet_call){
            .op = KERNLET_OP_SUM, .args = &input, .outputs = totals, .output_count = 2};
        check_error(
            test_call(backend, pair, call, &error), &error,
            &(refusal){"totals on both sides", KERNLET_ERROR_ARGUMENT, {"output 2", "host"}});
    }
    test_is_untouched(&room, "outputs in the wrong place");
    kernlet_kernel_destroy(pair);
    kernlet_kernel_destroy(single);
    test_release(&room);
    test_release(&x);
}

static void test_a_fault_in_the_filter_has_its_own_caret(void **state)
{
    static const struct {
        refusal expected;
        const char *filter;
        int32_t line, column;
    } cases[] = {
        {{"syntax", KERNLET_ERROR_SYNTAX, {"in the filter: ", "\nx >\n   ^"}}, "x >", 1, 4},
        {{"types", KERNLET_ERROR_TYPE, {"in the filter: ", "fmod"}}, "x > 0 &&\nx % 2", 2, 3},
        {{"the expression's local", KERNLET_ERROR_TYPE, {"in the filter: ", "'twice'"}},
         "0 < twice",
         1,
         5},
        {{"two conditions", KERNLET_ERROR_SYNTAX, {"in the filter: ", "&&"}}, "{x, x}", 1, 5},
        {{"only spaces", KERNLET_ERROR_SYNTAX, {"in the filter: ", "operand"}}, " ", 1, 1},
    };
    const test_backend *backend = *state;
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        const kernlet_kernel_options options = {.size = sizeof options, .filter = cases[i].filter};
        kernlet_kernel *kernel = NULL;
        kernlet_error error = {0};
        check_error(kernlet_compile(backend->context, "float x[]", "auto twice = 2 * x; twice",
                                    &options, &kernel, &error),
                    &error, &cases[i].expected);
        TEST_CHECK(!kernel && error.line == cases[i].line && error.column == cases[i].column,
                   "%s: at %d:%d", cases[i].expected.name, error.line, error.column);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bad_calls_are_refused),
        cmocka_unit_test(test_outputs_in_the_wrong_place_are_refused),
        cmocka_unit_test(test_a_fault_in_the_filter_has_its_own_caret),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
