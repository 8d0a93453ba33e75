/* A call, from the caller's description to a plan. */
#include "api/dispatch.h"
#include "api/operands.h"
#include "api/sized.h"

#include <string.h>

static kernlet_status check_load(const kernlet_call *call, kernlet_error *error)
{
    int32_t arrays = 0;
    for (int32_t i = 0; i < call->arg_count; i++)
        arrays +=
            call->args[i].kind == KERNLET_ARG_VECTOR || call->args[i].kind == KERNLET_ARG_ARRAY;
    if (arrays != 1)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "load reads one array, but got %d: use map instead", arrays);
    return KERNLET_OK;
}

static kernlet_status check_answer(const kernlet_call *call, kernlet_error *error)
{
    if (call->output_count != 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%s writes no outputs, but got %d",
                       kernlet_op_name(call->op), call->output_count);
    if (call->answer_place != KERNLET_ANSWER_HOST && call->answer_place != KERNLET_ANSWER_DEVICE)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_ANSWER_* place",
                       call->answer_place);
    if (!call->answer || (uintptr_t)call->answer % sizeof(int64_t) != 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "the place for the answer is %s",
                       call->answer ? "not aligned" : "NULL");
    return KERNLET_OK;
}

kernlet_status kernlet_run(kernlet_kernel *kernel, const kernlet_call *call, kernlet_error *error)
{
    KL_REQUIRE(kernel, error);
    KL_REQUIRE(call, error);
    kernlet_call known;
    KL_TRY(kl_sized_read(&known, sizeof known, call, "kernlet_call", error));

    /* These are large, and are filled only as far as the call needs. */
    kl_scalar scalars[KERNLET_MAX_PARAMETERS];
    kl_shape shape;
    kl_task task;
    task.context = kernel->context;
    task.call = &known;
    KL_TRY(kl_operation_of(known.op, &task.operation, error));
    KL_TRY(kl_read_args(kernel->signature, known.args, known.arg_count, scalars, &shape, error));
    KL_TRY(kl_kernel_form(kernel, known.op, scalars, task.uniforms, &task.form, error));

    const kl_program *program = task.form->program;
    int32_t operand_count = program->input_count;
    kl_describe_inputs(kernel->signature, program, known.args, task.operands);
    if (known.op == KERNLET_OP_LOAD)
        KL_TRY(check_load(&known, error));
    if (task.operation->family == KL_FAMILY_MAP) {
        KL_TRY(kl_read_outputs(program, known.outputs, known.output_count,
                               task.operands + operand_count, &shape, error));
        operand_count += program->result_count;
    } else {
        KL_TRY(check_answer(&known, error));
    }
    KL_TRY(kl_plan_build(&shape, task.operands, operand_count, task.operation->may_reorder,
                         &task.plan, error));
    return kl_dispatch(&task, error);
}

kernlet_status kernlet_get_results(kernlet_kernel *kernel, const kernlet_call *call,
                                   kernlet_results *results, kernlet_error *error)
{
    const kernlet_arg *args = call->args;
    const int32_t arg_count = call->arg_count;
    KL_REQUIRE(kernel, error);
    kl_shape shape = {0};
    kl_form *form = NULL;
    if (args) {
        kl_scalar scalars[KERNLET_MAX_PARAMETERS];
        uint64_t uniforms[KL_MAX_UNIFORMS];
        KL_TRY(kl_read_args(kernel->signature, args, arg_count, scalars, &shape, error));
        KL_TRY(kl_kernel_form(kernel, KERNLET_OP_MAP, scalars, uniforms, &form, error));
    } else {
        KL_TRY(kl_kernel_sample_form(kernel, KERNLET_OP_MAP, NULL, 0, &form, error));
    }

    kernlet_results known = {.count = form->program->result_count, .rank = shape.rank};
    for (int32_t i = 0; i < known.count; i++)
        known.types[i] = form->program->results[i].declared;
    memcpy(known.shape, shape.extents, sizeof known.shape);
    return kl_sized_write(results, &known, sizeof known, "kernlet_results", error);
}
