/* The named operations. Each fills in a kernlet_call. */
#include "api/context.h"
#include "api/operands.h"

static kernlet_status ask(kernlet_op op, kernlet_kernel *kernel, const kernlet_arg *args,
                          int32_t arg_count, void *stream, int64_t *answer, kernlet_error *error)
{
    const kernlet_call call = {.size = sizeof call,
                               .op = op,
                               .args = args,
                               .arg_count = arg_count,
                               .stream = stream,
                               .answer = answer};
    return kernlet_run(kernel, &call, error);
}

static kernlet_status ask_truth(kernlet_op op, kernlet_kernel *kernel, const kernlet_arg *args,
                                int32_t arg_count, void *stream, int32_t *out_truth,
                                kernlet_error *error)
{
    KL_REQUIRE(out_truth, error);
    int64_t answer = 0;
    KL_TRY(ask(op, kernel, args, arg_count, stream, &answer, error));
    *out_truth = (int32_t)answer;
    return KERNLET_OK;
}

kernlet_status kernlet_find(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                            void *stream, int64_t *out_index, kernlet_error *error)
{
    return ask(KERNLET_OP_FIND, kernel, args, arg_count, stream, out_index, error);
}

kernlet_status kernlet_find_last(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                                 void *stream, int64_t *out_index, kernlet_error *error)
{
    return ask(KERNLET_OP_FIND_LAST, kernel, args, arg_count, stream, out_index, error);
}

kernlet_status kernlet_any(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                           void *stream, int32_t *out_truth, kernlet_error *error)
{
    return ask_truth(KERNLET_OP_ANY, kernel, args, arg_count, stream, out_truth, error);
}

kernlet_status kernlet_all(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                           void *stream, int32_t *out_truth, kernlet_error *error)
{
    return ask_truth(KERNLET_OP_ALL, kernel, args, arg_count, stream, out_truth, error);
}

static kernlet_status fill(kernlet_op op, kernlet_kernel *kernel, const kernlet_arg *args,
                           int32_t arg_count, const kernlet_arg *outputs, int32_t output_count,
                           void *stream, kernlet_error *error)
{
    const kernlet_call call = {.size = sizeof call,
                               .op = op,
                               .args = args,
                               .arg_count = arg_count,
                               .outputs = outputs,
                               .output_count = output_count,
                               .stream = stream};
    return kernlet_run(kernel, &call, error);
}

kernlet_status kernlet_map(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                           const kernlet_arg *outputs, int32_t output_count, void *stream,
                           kernlet_error *error)
{
    return fill(KERNLET_OP_MAP, kernel, args, arg_count, outputs, output_count, stream, error);
}

kernlet_status kernlet_load(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                            void *dense, void *stream, kernlet_error *error)
{
    kernlet_arg output = {.kind = KERNLET_ARG_ARRAY};
    for (int32_t i = 0; args && i < arg_count; i++)
        if (kl_is_array(&args[i]))
            output = args[i];
    output.type = KERNLET_AS_DECLARED;
    output.data = dense;
    output.strides = NULL;
    return fill(KERNLET_OP_LOAD, kernel, args, arg_count, &output, 1, stream, error);
}

kernlet_status kernlet_count(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                             void *stream, int64_t *out_count, kernlet_error *error)
{
    return ask(KERNLET_OP_COUNT, kernel, args, arg_count, stream, out_count, error);
}

static kernlet_status gather(kernlet_op op, kernlet_kernel *kernel, const kernlet_arg *args,
                             int32_t arg_count, void *vector, int64_t capacity, void *stream,
                             int64_t *out_count, kernlet_error *error)
{
    const kernlet_arg output = {.kind = KERNLET_ARG_VECTOR, .data = vector, .length = capacity};
    const kernlet_call call = {.size = sizeof call,
                               .op = op,
                               .args = args,
                               .arg_count = arg_count,
                               .outputs = &output,
                               .output_count = 1,
                               .stream = stream,
                               .answer = out_count};
    return kernlet_run(kernel, &call, error);
}

kernlet_status kernlet_where(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                             int64_t *indices, int64_t capacity, void *stream, int64_t *out_count,
                             kernlet_error *error)
{
    return gather(KERNLET_OP_WHERE, kernel, args, arg_count, indices, capacity, stream, out_count,
                  error);
}

kernlet_status kernlet_select(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                              void *values, int64_t capacity, void *stream, int64_t *out_count,
                              kernlet_error *error)
{
    return gather(KERNLET_OP_SELECT, kernel, args, arg_count, values, capacity, stream, out_count,
                  error);
}

static kernlet_status reduce(kernlet_op op, kernlet_kernel *kernel, const kernlet_arg *args,
                             int32_t arg_count, void *stream, void *total, kernlet_error *error)
{
    const kernlet_arg output = {.kind = KERNLET_ARG_ARRAY, .data = total};
    return fill(op, kernel, args, arg_count, &output, 1, stream, error);
}

kernlet_status kernlet_sum(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                           void *stream, void *out_sum, kernlet_error *error)
{
    return reduce(KERNLET_OP_SUM, kernel, args, arg_count, stream, out_sum, error);
}

kernlet_status kernlet_min(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                           void *stream, void *out_value, kernlet_error *error)
{
    return reduce(KERNLET_OP_MIN, kernel, args, arg_count, stream, out_value, error);
}

kernlet_status kernlet_max(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                           void *stream, void *out_value, kernlet_error *error)
{
    return reduce(KERNLET_OP_MAX, kernel, args, arg_count, stream, out_value, error);
}

kernlet_status kernlet_argmin(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                              void *stream, int64_t *out_index, kernlet_error *error)
{
    return reduce(KERNLET_OP_ARGMIN, kernel, args, arg_count, stream, out_index, error);
}

kernlet_status kernlet_argmax(kernlet_kernel *kernel, const kernlet_arg *args, int32_t arg_count,
                              void *stream, int64_t *out_index, kernlet_error *error)
{
    return reduce(KERNLET_OP_ARGMAX, kernel, args, arg_count, stream, out_index, error);
}
