#include "api/operations.h"

#include "api/context.h"
#include "base/util.h"
#include "cuda/emit.h"

#define SEARCH KL_FAMILY_SEARCH, KL_PURPOSE_TEST
#define MAP KL_FAMILY_MAP, KL_PURPOSE_STORE

static const kl_operation operations[] = {
    [KERNLET_OP_FIND] = {"find", SEARCH, false, {.wanted = true}, KL_REPORT_POSITION},
    [KERNLET_OP_FIND_LAST] =
        {"find_last", SEARCH, false, {.wanted = true, .backward = true}, KL_REPORT_POSITION},
    [KERNLET_OP_ANY] = {"any", SEARCH, true, {.wanted = true}, KL_REPORT_FOUND},
    [KERNLET_OP_ALL] = {"all", SEARCH, true, {.wanted = false}, KL_REPORT_NOT_FOUND},
    [KERNLET_OP_MAP] = {"map", MAP, .may_reorder = true},
    [KERNLET_OP_LOAD] = {"load", MAP, .may_reorder = true},
};

const char *kernlet_op_name(kernlet_op op)
{
    return (size_t)op < KL_COUNT_OF(operations) ? operations[op].name : NULL;
}

const char *kernlet_variant_name(kernlet_op op, int32_t index)
{
    return kernlet_op_name(op) && index >= 0 && index < KL_VARIANT_COUNT ? kl_variant_names[index]
                                                                         : NULL;
}

kernlet_status kl_operation_of(kernlet_op op, const kl_operation **out_operation,
                               kernlet_error *error)
{
    if (!kernlet_op_name(op))
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_OP_* operation", op);
    *out_operation = &operations[op];
    return KERNLET_OK;
}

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
        if (args[i].kind == KERNLET_ARG_VECTOR || args[i].kind == KERNLET_ARG_ARRAY)
            output = args[i];
    output.type = KERNLET_AS_DECLARED;
    output.data = dense;
    output.strides = NULL;
    return fill(KERNLET_OP_LOAD, kernel, args, arg_count, &output, 1, stream, error);
}
