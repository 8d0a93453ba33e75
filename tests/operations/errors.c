/* A refused call names its cause, writes nothing, and leaves the next call working. */
#include "refusals.h"

enum { LENGTH = 4 };

/* A call that works, for each case to spoil. */
typedef struct fixture {
    kernlet_kernel *kernel;
    test_array input, output;
    kernlet_arg args[3], result;
} fixture;

static fixture set_up(const test_backend *backend)
{
    static const uint8_t gain = 2;
    fixture good = {.kernel = test_compile(backend, "int left[], int right[], u8 gain",
                                           "(left + right) * gain"),
                    .input = test_input(backend, (int32_t[LENGTH]){0, 1, 2, 0}, 4 * LENGTH, 0),
                    .output = test_output(backend, 4 * LENGTH, 0)};
    assert_non_null(good.kernel);
    good.args[0] = good.args[1] = test_vector(good.input.data, LENGTH);
    good.args[2] = (kernlet_arg)KERNLET_SCALAR(&gain);
    good.result = test_vector(good.output.data, LENGTH);
    return good;
}

static void tear_down(fixture *good)
{
    test_map(good->kernel, good->args, &good->result, "a map after the refusals");
    test_holds(&good->output, (int32_t[]){0, 4, 8, 0}, "a map after the refusals");
    test_release(&good->output);
    test_release(&good->input);
    kernlet_kernel_destroy(good->kernel);
}

static void check_call(const fixture *good, const kernlet_call *call, const refusal *expected)
{
    kernlet_error error = {0};
    kernlet_status status = kernlet_run(good->kernel, call, &error);
    check_error(status, &error, expected);
    TEST_CHECK(kernlet_run(good->kernel, call, NULL) == status,
               "%s: differs without an error struct", expected->name);
    TEST_CHECK(!call->answer || *call->answer == UNANSWERED, "%s: an answer was written",
               expected->name);
    test_is_untouched(&good->output, expected->name);
    test_finds(good->kernel, good->args, 1, 2, expected->name);
}

static kernlet_call map_call(const kernlet_arg *args, const kernlet_arg *output)
{
    return (kernlet_call){.size = sizeof(kernlet_call),
                          .op = KERNLET_OP_MAP,
                          .args = args,
                          .arg_count = 3,
                          .outputs = output,
                          .output_count = 1};
}

static kernlet_call search_call(kernlet_op op, const kernlet_arg *args, int64_t *answer)
{
    return (kernlet_call){
        .size = sizeof(kernlet_call), .op = op, .args = args, .arg_count = 3, .answer = answer};
}

/* Tries a map and every search with one argument replaced. */
static void check_argument(const fixture *good, int position, kernlet_arg bad,
                           const refusal *expected)
{
    kernlet_arg args[] = {good->args[0], good->args[1], good->args[2]};
    args[position] = bad;

    kernlet_call call = map_call(args, &good->result);
    check_call(good, &call, expected);
    for (kernlet_op op = KERNLET_OP_FIND; op <= KERNLET_OP_ALL; op++) {
        call = search_call(op, args, &(int64_t){UNANSWERED});
        check_call(good, &call, expected);
    }
}

static void check_output(const fixture *good, kernlet_arg bad, const refusal *expected)
{
    kernlet_call call = map_call(good->args, &bad);
    check_call(good, &call, expected);
}

static void test_bad_arguments_are_refused(void **state)
{
    fixture good = set_up(*state);
    const char *data = good.input.data;
    int64_t ones[KERNLET_MAX_RANK + 1];
    for (size_t i = 0; i < KL_COUNT_OF(ones); i++)
        ones[i] = 1;

    const struct {
        refusal expected;
        int position;
        kernlet_arg bad;
    } cases[] = {
        {{"unequal lengths", KERNLET_ERROR_SHAPE, {"(4)", "(3)"}}, 1, test_vector(data, 3)},
        {{"an empty array beside a full one", KERNLET_ERROR_SHAPE, {"(4)", "(0)"}},
         1,
         test_vector(data, 0)},
        {{"a NULL array", KERNLET_ERROR_ARGUMENT, {"right", "NULL"}}, 1, test_vector(NULL, LENGTH)},
        {{"a NULL scalar", KERNLET_ERROR_ARGUMENT, {"gain", "NULL"}},
         2,
         {.kind = KERNLET_ARG_SCALAR}},
        {{"a NULL shape", KERNLET_ERROR_ARGUMENT, {"left", "shape"}},
         0,
         test_view(data, 1, NULL, NULL)},
        {{"a missing array", KERNLET_ERROR_ARGUMENT, {"right"}}, 1, {0}},
        {{"a missing scalar", KERNLET_ERROR_ARGUMENT, {"gain"}}, 2, {0}},
        {{"an unknown kind", KERNLET_ERROR_ARGUMENT, {"left"}}, 0, {.kind = 99, .data = data}},
        {{"an array for a scalar", KERNLET_ERROR_ARGUMENT, {"gain", "scalar"}},
         2,
         test_vector(data, LENGTH)},
        {{"a scalar for an array", KERNLET_ERROR_ARGUMENT, {"left", "array"}},
         0,
         KERNLET_SCALAR(&(int){1})},
        {{"floats for ints", KERNLET_ERROR_ARGUMENT, {"right", "f32"}},
         1,
         KERNLET_ARRAY((const float *)data, LENGTH)},
        {{"unsigned for signed", KERNLET_ERROR_ARGUMENT, {"u32", "i32"}},
         1,
         KERNLET_ARRAY((const unsigned *)data, LENGTH)},
        {{"an unknown scalar type", KERNLET_ERROR_ARGUMENT, {"gain"}},
         2,
         {.kind = KERNLET_ARG_SCALAR, .type = 77, .data = ones}},
        {{"a scalar too large", KERNLET_ERROR_ARGUMENT, {"gain", "u8"}},
         2,
         KERNLET_SCALAR(&(int){256})},
        {{"a negative scalar", KERNLET_ERROR_ARGUMENT, {"gain", "u8"}},
         2,
         KERNLET_SCALAR(&(int){-1})},
        {{"a fraction for an integer", KERNLET_ERROR_ARGUMENT, {"gain", "u8"}},
         2,
         KERNLET_SCALAR(&(double){1.5})},
        {{"NaN for an integer", KERNLET_ERROR_ARGUMENT, {"gain", "u8"}},
         2,
         KERNLET_SCALAR(&(double){NAN})},
        {{"a negative length", KERNLET_ERROR_ARGUMENT, {"left", "-4"}}, 0, test_vector(data, -4)},
        {{"a negative rank", KERNLET_ERROR_ARGUMENT, {"left", "rank"}},
         0,
         test_view(data, -1, ones, NULL)},
        {{"rank 33", KERNLET_ERROR_LIMIT, {"left", "32"}}, 0, test_view(data, 33, ones, NULL)},
        {{"a stride that overflows", KERNLET_ERROR_ARGUMENT, {"left", "stride"}},
         0,
         test_view(data, 1, SHAPE(LENGTH), SHAPE((INT64_C(1) << 62) - 1))},
        {{"the lowest stride", KERNLET_ERROR_ARGUMENT, {"left", "stride"}},
         0,
         test_view(data, 1, SHAPE(LENGTH), SHAPE(INT64_MIN))},
        {{"a view below address 0", KERNLET_ERROR_ARGUMENT, {"left"}},
         0,
         test_view(data, 1, SHAPE(LENGTH), SHAPE(-(INT64_C(1) << 60)))},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++)
        check_argument(&good, cases[i].position, cases[i].bad, &cases[i].expected);
    tear_down(&good);
}

static void test_bad_outputs_are_refused(void **state)
{
    fixture good = set_up(*state);
    char *data = good.output.data;
    const struct {
        refusal expected;
        kernlet_arg bad;
    } cases[] = {
        {{"too short", KERNLET_ERROR_SHAPE, {"(4)", "(3)"}}, test_vector(data, 3)},
        {{"one element", KERNLET_ERROR_SHAPE, {"output", "(1)"}}, test_vector(data, 1)},
        {{"rank 0", KERNLET_ERROR_SHAPE, {"output", "()"}}, test_view(data, 0, NULL, NULL)},
        {{"empty", KERNLET_ERROR_SHAPE, {"output", "(0)"}}, test_vector(data, 0)},
        {{"stride 0", KERNLET_ERROR_SHAPE, {"output", "overlap"}},
         test_view(data, 1, SHAPE(LENGTH), SHAPE(0))},
        {{"half a stride", KERNLET_ERROR_SHAPE, {"output", "overlap"}},
         test_view(data, 1, SHAPE(LENGTH), SHAPE(2))},
        {{"NULL", KERNLET_ERROR_ARGUMENT, {"output", "NULL"}}, test_vector(NULL, LENGTH)},
        {{"missing", KERNLET_ERROR_ARGUMENT, {"output"}}, {0}},
        {{"a scalar", KERNLET_ERROR_ARGUMENT, {"output"}}, KERNLET_SCALAR((int *)data)},
        {{"of another type", KERNLET_ERROR_ARGUMENT, {"f32", "i32"}},
         KERNLET_ARRAY((float *)data, LENGTH)},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++)
        check_output(&good, cases[i].bad, &cases[i].expected);
    tear_down(&good);
}

static void test_whole_layouts_are_refused(void **state)
{
    fixture good = set_up(*state);
    const char *in = good.input.data, *out = good.output.data;
    const int64_t *still = SHAPE(0, 0, 0, 0, 0, 0, 0, 0, 0),
                  *twos = SHAPE(2, 2, 2, 2, 2, 2, 2, 2, 2);
    const int64_t half = INT64_C(1) << 32;
    const struct {
        refusal expected;
        kernlet_arg left, right, output;
    } cases[] = {
        {{"a million writes to one place", KERNLET_ERROR_SHAPE, {"overlap"}},
         test_view(in, 1, SHAPE(1000000), still),
         test_vector(in, 1),
         test_view(out, 1, SHAPE(1000000), still)},
        {{"rows that overlap", KERNLET_ERROR_SHAPE, {"overlap"}},
         test_view(in, 2, twos, NULL),
         test_vector(in, 1),
         test_view(out, 2, twos, SHAPE(4, 4))},
        {{"2^64 elements", KERNLET_ERROR_LIMIT, {"2^63"}},
         test_view(in, 2, SHAPE(half, 1), still),
         test_view(in, 1, SHAPE(half), still),
         {0}},
        {{"nine axes that do not merge", KERNLET_ERROR_LIMIT, {"limit of 8"}},
         test_view(in, 9, twos, SHAPE(0, 4, 0, 0, 4, 0, 0, 4, 0)),
         test_view(in, 9, twos, SHAPE(0, 0, 4, 0, 0, 4, 0, 0, 4)),
         {0}},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_arg args[] = {cases[i].left, cases[i].right, good.args[2]};
        int64_t answer = UNANSWERED;
        kernlet_call call = cases[i].output.data ? map_call(args, &cases[i].output)
                                                 : search_call(KERNLET_OP_FIND, args, &answer);
        check_call(&good, &call, &cases[i].expected);
    }
    tear_down(&good);
}

static void test_bad_calls_are_refused(void **state)
{
    fixture good = set_up(*state);
    const kernlet_arg *args = good.args, *out = &good.result;
    const int32_t size = sizeof(kernlet_call), map = KERNLET_OP_MAP, find = KERNLET_OP_FIND;
    int64_t answer = UNANSWERED;
    const struct {
        const char *name, *word;
        kernlet_call call;
    } cases[] = {
        {"too few arguments", "3", {size, map, args, out, 2, 1, NULL, NULL, 0, 0, 0, 0}},
        {"too many arguments", "3", {size, map, args, out, 4, 1, NULL, NULL, 0, 0, 0, 0}},
        {"a negative count", "-1", {size, find, args, NULL, -1, 0, NULL, &answer, 0, 0, 0, 0}},
        {"NULL arguments", "NULL", {size, map, NULL, out, 3, 1, NULL, NULL, 0, 0, 0, 0}},
        {"no outputs", "output", {size, map, args, out, 3, 0, NULL, NULL, 0, 0, 0, 0}},
        {"too many outputs", "output", {size, map, args, out, 3, 2, NULL, NULL, 0, 0, 0, 0}},
        {"NULL outputs", "output", {size, map, args, NULL, 3, 1, NULL, NULL, 0, 0, 0, 0}},
        {"no place for the answer",
         "answer",
         {size, find, args, NULL, 3, 0, NULL, NULL, 0, 0, 0, 0}},
        {"an unknown place",
         "KERNLET_ANSWER",
         {size, find, args, NULL, 3, 0, NULL, &answer, 7, 0, 0, 0}},
        {"an unknown operation",
         "operation",
         {size, 99, args, out, 3, 1, NULL, &answer, 0, 0, 0, 0}},
        {"no size", "size", {0, map, args, out, 3, 1, NULL, NULL, 0, 0, 0, 0}},
        {"a load of two arrays",
         "load",
         {size, KERNLET_OP_LOAD, args, out, 3, 1, NULL, NULL, 0, 0, 0, 0}},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++)
        check_call(&good, &cases[i].call,
                   &(refusal){cases[i].name, KERNLET_ERROR_ARGUMENT, {cases[i].word}});

    const refusal null = {"a NULL handle or place", KERNLET_ERROR_ARGUMENT, {"NULL"}};
    kernlet_context *context = good.input.context;
    kernlet_kernel *kernel = NULL;
    kernlet_error error = {0};
    check_error(kernlet_run(good.kernel, NULL, &error), &error, &null);
    check_error(kernlet_find(NULL, args, 3, NULL, &answer, &error), &error, &null);
    check_error(kernlet_any(good.kernel, args, 3, NULL, NULL, &error), &error, &null);
    check_error(kernlet_map(NULL, args, 3, out, 1, NULL, &error), &error, &null);
    check_error(kernlet_load(NULL, args, 3, good.output.data, NULL, &error), &error, &null);
    check_error(kernlet_compile(NULL, "int x[]", "x", NULL, &kernel, &error), &error, &null);
    check_error(kernlet_compile(context, "int x[]", "x", NULL, NULL, &error), &error, &null);
    check_error(kernlet_open("cpu", NULL, NULL, &error), &error, &null);
    check_error(kernlet_open("tpu", NULL, &context, &error), &error,
                &(refusal){"an unknown device", KERNLET_ERROR_ARGUMENT, {"tpu"}});
    assert_null(context);
    tear_down(&good);
}

static void test_calls_that_do_not_suit_the_kernel_are_refused(void **state)
{
    fixture good = set_up(*state);
    const struct {
        refusal expected;
        const char *expression;
        kernlet_op op;
    } cases[] = {
        {{"a search of two results", KERNLET_ERROR_ARGUMENT, {"result"}},
         "{x, -x}",
         KERNLET_OP_FIND},
        {{"two results into one array", KERNLET_ERROR_SHAPE, {"overlap"}},
         "{x, -x}",
         KERNLET_OP_MAP},
        {{"an axis that is not there", KERNLET_ERROR_SHAPE, {"index(1)"}},
         "x > index(1)",
         KERNLET_OP_FIND},
        {{"a number without a type", KERNLET_ERROR_ARGUMENT, {"limit", "type"}},
         "x > limit",
         KERNLET_OP_FIND},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_kernel *kernel = test_compile(*state, "int x[], number limit", cases[i].expression);
        kernlet_arg args[] = {good.args[0], {.kind = KERNLET_ARG_SCALAR, .data = &(double){1}}};
        kernlet_arg outputs[] = {good.result, good.result};
        kernlet_error error = {0};
        kernlet_status status = cases[i].op == KERNLET_OP_MAP
                                    ? kernlet_map(kernel, args, 2, outputs, 2, NULL, &error)
                                    : kernlet_find(kernel, args, 2, NULL, &(int64_t){0}, &error);
        check_error(status, &error, &cases[i].expected);
        test_is_untouched(&good.output, cases[i].expected.name);
        kernlet_kernel_destroy(kernel);
    }
    tear_down(&good);
}

static void check_text(const test_backend *backend, const char *parameters, const char *expression,
                       const refusal *expected)
{
    kernlet_kernel *kernel = (kernlet_kernel *)backend;
    kernlet_error error = {0};
    check_error(kernlet_compile(backend->context, parameters, expression, NULL, &kernel, &error),
                &error, expected);
    TEST_CHECK(kernel == NULL, "%s: the kernel is not NULL", expected->name);
}

/* Declares `declared` parameters and sums the first `used` of them. */
static void check_many_parameters(const test_backend *backend, const char *suffix, int declared,
                                  int used, const refusal *expected)
{
    kl_buffer parameters = {0}, expression = {0};
    for (int i = 0; i < declared; i++) {
        kl_buffer_print(&parameters, "%sint p%d%s", i ? ", " : "", i, suffix);
        if (i < used)
            kl_buffer_print(&expression, "%sp%d", i ? " + " : "", i);
    }
    check_text(backend, parameters.data, expression.data, expected);
    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
}

static void test_bad_text_is_refused(void **state)
{
    enum { DEPTH = 257, LONGEST = 64 * 1024 };
    static char text[LONGEST + 2];
    fixture good = set_up(*state);

    check_text(*state, "int x[]", "x +", &(refusal){"syntax", KERNLET_ERROR_SYNTAX, {"x +", "^"}});
    check_text(*state, "int x[]", "x + z", &(refusal){"a name", KERNLET_ERROR_TYPE, {"'z'"}});
    check_many_parameters(*state, "[]", 33, 33,
                          &(refusal){"33 arrays", KERNLET_ERROR_LIMIT, {"32"}});
    check_many_parameters(*state, "", 65, 65,
                          &(refusal){"65 scalars", KERNLET_ERROR_LIMIT, {"64"}});
    check_many_parameters(*state, "[]", 1025, 1,
                          &(refusal){"1,025 parameters", KERNLET_ERROR_LIMIT, {"024"}});

    memset(text, '(', DEPTH);
    text[DEPTH] = 'x';
    memset(text + DEPTH + 1, ')', DEPTH);
    check_text(*state, "int x[]", text, &(refusal){"nesting", KERNLET_ERROR_LIMIT, {"256"}});
    memset(text, ' ', LONGEST + 1);
    text[0] = 'x';
    check_text(*state, "int x[]", text, &(refusal){"length", KERNLET_ERROR_LIMIT, {"64 KiB"}});
    tear_down(&good);
}

static void test_memory_that_the_gpu_cannot_use_is_refused(void **state)
{
    static int32_t host[LENGTH];
    const test_backend *backend = *state;
    if (!backend->is_gpu)
        test_skip("only a GPU knows where its memory is");

    static const char *const devices[] = {"cuda", "auto"};
    for (size_t i = 0; i < KL_COUNT_OF(devices); i++) {
        test_backend other = *backend;
        assert_int_equal(kernlet_open(devices[i], NULL, &other.context, NULL), KERNLET_OK);
        fixture good = set_up(&other);
        const char *data = good.input.data;
        kernlet_arg on_host = test_vector(host, LENGTH);
        const refusal outside = {
            "outside its allocation", KERNLET_ERROR_ARGUMENT, {"right", "allocation"}};

        check_argument(&good, 0, on_host,
                       &(refusal){"host first", KERNLET_ERROR_ARGUMENT, {"left", "host"}});
        check_argument(&good, 1, on_host,
                       &(refusal){"host second", KERNLET_ERROR_ARGUMENT, {"right", "host"}});
        check_output(&good, on_host,
                     &(refusal){"host output", KERNLET_ERROR_ARGUMENT, {"output", "host"}});
        check_argument(&good, 1, test_vector(data + 4, LENGTH), &outside);
        check_argument(&good, 1, test_view(data, 1, SHAPE(LENGTH), SHAPE(1 << 30)), &outside);
        check_argument(&good, 1, test_view(data + 8, 1, SHAPE(LENGTH), SHAPE(-4)), &outside);
        check_output(
            &good, test_view(good.output.data, 1, SHAPE(LENGTH), SHAPE(1 << 20)),
            &(refusal){"an output outside", KERNLET_ERROR_ARGUMENT, {"output", "allocation"}});
        kernlet_call call = search_call(KERNLET_OP_FIND, good.args, &(int64_t){UNANSWERED});
        call.answer_place = KERNLET_ANSWER_DEVICE;
        check_call(
            &good, &call,
            &(refusal){"a device answer on the host", KERNLET_ERROR_ARGUMENT, {"answer", "host"}});
        call.answer_place = KERNLET_ANSWER_HOST;
        call.answer = (int64_t *)(((uintptr_t)data + 7) & ~(uintptr_t)7);
        kernlet_error error = {0};
        check_error(
            kernlet_run(good.kernel, &call, &error), &error,
            &(refusal){"a host answer on the GPU", KERNLET_ERROR_ARGUMENT, {"answer", "GPU"}});
        TEST_CHECK(!host[0] && !host[1] && !host[2] && !host[3], "the host output was written");
        tear_down(&good);
        kernlet_close(other.context);
    }

    kernlet_kernel *kernel = test_compile(backend, "int height[]", NULL);
    kernlet_arg on_host = test_vector(host, LENGTH);
    kernlet_error error = {0};
    check_error(kernlet_find(kernel, &on_host, 1, NULL, &(int64_t){0}, &error), &error,
                &(refusal){"host memory alone", KERNLET_ERROR_ARGUMENT, {"height", "host"}});
    kernlet_kernel_destroy(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bad_arguments_are_refused),
        cmocka_unit_test(test_bad_outputs_are_refused),
        cmocka_unit_test(test_whole_layouts_are_refused),
        cmocka_unit_test(test_bad_calls_are_refused),
        cmocka_unit_test(test_calls_that_do_not_suit_the_kernel_are_refused),
        cmocka_unit_test(test_bad_text_is_refused),
        cmocka_unit_test(test_memory_that_the_gpu_cannot_use_is_refused),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
