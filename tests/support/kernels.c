#include "support/kernels.h"

#include "base/buffer.h"
#include "support/arrays.h"

#include <stdlib.h>
#include <string.h>

kernlet_kernel *test_compile_filtered(const test_backend *backend, const test_source *source,
                                      const char *filter)
{
    kernlet_kernel_options options = {
        .size = sizeof options, .math = source->math, .results = source->results, .filter = filter};
    kernlet_kernel *kernel = NULL;
    kernlet_error error;
    kernlet_status status = kernlet_compile(backend->context, source->parameters,
                                            source->expression, &options, &kernel, &error);
    TEST_CHECK(status == KERNLET_OK, "(%.200s) %.400s: status %d: %s", source->parameters,
               source->expression ? source->expression : "", status, error.message);
    return kernel;
}

kernlet_kernel *test_compile_source(const test_backend *backend, const test_source *source)
{
    return test_compile_filtered(backend, source, NULL);
}

kernlet_kernel *test_compile(const test_backend *backend, const char *parameters,
                             const char *expression)
{
    return test_compile_source(backend,
                               &(test_source){.parameters = parameters, .expression = expression});
}

int64_t test_search(kernlet_kernel *kernel, kernlet_op op, const kernlet_arg *args,
                    const char *what)
{
    if (!kernel)
        return TEST_NO_ANSWER;

    int32_t arg_count = kernlet_parameter_count(kernel);
    int64_t answer = TEST_NO_ANSWER;
    kernlet_error error;
    kernlet_status status;
    if (op == KERNLET_OP_COUNT) {
        status = kernlet_count(kernel, args, arg_count, NULL, &answer, &error);
    } else if (op == KERNLET_OP_FIND || op == KERNLET_OP_FIND_LAST) {
        status = (op == KERNLET_OP_FIND ? kernlet_find : kernlet_find_last)(kernel, args, arg_count,
                                                                            NULL, &answer, &error);
    } else {
        int32_t truth = TEST_NO_ANSWER;
        status = (op == KERNLET_OP_ANY ? kernlet_any : kernlet_all)(kernel, args, arg_count, NULL,
                                                                    &truth, &error);
        answer = truth;
    }
    return test_succeeded(status, &error, what) ? answer : TEST_NO_ANSWER;
}

bool test_answers(kernlet_kernel *kernel, kernlet_op op, const kernlet_arg *args, int64_t expected,
                  const char *what)
{
    int64_t answer = test_search(kernel, op, args, what);
    return answer != TEST_NO_ANSWER &&
           TEST_CHECK(answer == expected, "%s gave %ld, expected %ld: %s", kernlet_op_name(op),
                      answer, expected, what);
}

bool test_finds(kernlet_kernel *kernel, const kernlet_arg *args, int64_t first, int64_t last,
                const char *what)
{
    bool passed = test_answers(kernel, KERNLET_OP_FIND, args, first, what);
    passed &= test_answers(kernel, KERNLET_OP_FIND_LAST, args, last, what);
    passed &= test_answers(kernel, KERNLET_OP_ANY, args, first >= 0, what);
    return passed;
}

bool test_map(kernlet_kernel *kernel, const kernlet_arg *args, const kernlet_arg *outputs,
              const char *what)
{
    if (!kernel)
        return false;
    kernlet_error error;
    kernlet_status status = kernlet_map(kernel, args, kernlet_parameter_count(kernel), outputs,
                                        kernlet_result_count(kernel), NULL, &error);
    return !test_is_excused(status) && test_succeeded(status, &error, what);
}

kernlet_status test_call(const test_backend *backend, kernlet_kernel *kernel, kernlet_call call,
                         kernlet_error *error)
{
    call.size = sizeof call;
    call.arg_count = kernlet_parameter_count(kernel);
    kernlet_status status = kernlet_run(kernel, &call, error);
    int32_t path = kernlet_last_path();
    TEST_CHECK(status != KERNLET_OK || path == test_path(backend) || path == KERNLET_PATH_NONE,
               "%s took path %d on %s", kernlet_op_name(call.op), path, backend->name);
    return status;
}

kernlet_type test_result_type(kernlet_kernel *kernel, int32_t index)
{
    const kernlet_call call = {.size = sizeof call, .op = KERNLET_OP_MAP};
    kernlet_results results = {.size = sizeof results};
    kernlet_error error;
    test_succeeded(kernlet_get_results(kernel, &call, &results, &error), &error, "result types");
    return results.types[index];
}

bool test_map_host(const test_backend *backend, kernlet_kernel *kernel, int64_t count,
                   const void *const *inputs, void *const *outputs, const char *what)
{
    if (!kernel)
        return false;

    int32_t input_count = kernlet_parameter_count(kernel);
    int32_t total = input_count + kernlet_result_count(kernel);
    test_array *arrays = test_allocate(total * (int64_t)sizeof *arrays);
    kernlet_arg *operands = test_allocate(total * (int64_t)sizeof *operands);

    for (int32_t i = 0; i < input_count; i++) {
        kernlet_parameter parameter = {.size = sizeof parameter};
        assert_int_equal(kernlet_get_parameter(kernel, i, &parameter, NULL), KERNLET_OK);
        if (parameter.is_array) {
            arrays[i] =
                test_input(backend, inputs[i], count * kernlet_type_size(parameter.type), 0);
            operands[i] = test_vector(arrays[i].data, count);
        } else {
            operands[i] = (kernlet_arg)KERNLET_SCALAR(inputs[i]);
        }
    }
    for (int32_t i = input_count; i < total; i++) {
        kernlet_type type = test_result_type(kernel, i - input_count);
        arrays[i] = test_output(backend, count * kernlet_type_size(type), 0);
        operands[i] = test_vector(arrays[i].data, count);
    }

    bool succeeded = test_map(kernel, operands, operands + input_count, what);
    for (int32_t i = 0; i < total; i++) {
        if (succeeded && i >= input_count)
            succeeded = test_fetch(&arrays[i], outputs[i - input_count], what);
        test_release(&arrays[i]);
    }
    free(operands);
    free(arrays);
    return succeeded;
}

bool test_map_results(const test_backend *backend, const char *parameters, const char *results,
                      int64_t count, const void *const *inputs, void *const *outputs)
{
    const int most = test_path(backend) == KERNLET_PATH_EVALUATOR ? 1 : KERNLET_MAX_ARRAYS;
    bool succeeded = true;
    while (*results) {
        kl_buffer text = {0};
        int taken = 0;
        for (; *results && taken < most; taken++) {
            const int length = (int)strcspn(results, "\n");
            kl_buffer_print(&text, "%s%.*s", taken ? ", " : "{", length, results);
            results += length + (results[length] != '\0');
        }
        kl_buffer_print(&text, "}");
        kernlet_kernel *kernel = test_compile(backend, parameters, text.data);
        succeeded &= test_map_host(backend, kernel, count, inputs, outputs, parameters);
        kernlet_kernel_destroy(kernel);
        kl_buffer_release(&text);
        outputs += taken;
    }
    return succeeded;
}

char *test_explain(kernlet_kernel *kernel, kernlet_op op, const char *variant, int32_t show)
{
    kernlet_target target = {.size = sizeof target, .op = op, .variant = variant, .arch = "sm_90"};
    kernlet_error error;
    char *text = NULL;
    if (kernel)
        test_succeeded(kernlet_explain(kernel, &target, show, &text, &error), &error, "explain");
    return text;
}

void test_need_nvrtc(const test_backend *backend)
{
    kernlet_error error;
    char *version = NULL;
    if (kernlet_info(backend->context, KERNLET_INFO_NVRTC, &version, &error) != KERNLET_OK)
        test_skip(error.message);
    kernlet_text_free(version);
}

kernlet_stats test_stats(kernlet_context *context)
{
    kernlet_stats stats = {.size = sizeof stats};
    assert_int_equal(kernlet_get_stats(context, &stats, NULL), KERNLET_OK);
    return stats;
}
