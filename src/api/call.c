/* A call, from the caller's description to a plan. */
#include "api/dispatch.h"
#include "api/operands.h"
#include "api/outputs.h"
#include "api/sized.h"

#include <string.h>

static kernlet_status check_load(const kernlet_call *call, kernlet_error *error)
{
    int32_t arrays = 0;
    for (int32_t i = 0; i < call->arg_count; i++)
        arrays += kl_is_array(&call->args[i]);
    if (arrays != 1)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "load reads one array, but got %d: use map instead", arrays);
    return KERNLET_OK;
}

/* Fills in what does not depend on the operands. `known` receives the task's copy of the call. */
static kernlet_status begin(kernlet_kernel *kernel, const kernlet_call *call, kernlet_call *known,
                            kl_task *task, kernlet_error *error)
{
    KL_REQUIRE(kernel, error);
    KL_REQUIRE(call, error);
    KL_TRY(kl_sized_read(known, sizeof *known, call, "kernlet_call", error));
    KL_TRY(kl_operation_of(known->op, &task->operation, error));
    if (known->has_axis && !kl_is_reduction(task->operation))
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%s takes no axis", task->operation->name);
    task->context = kernel->context;
    task->call = known;
    task->yield = known->has_axis ? KL_YIELDS_ARRAYS : task->operation->yield;
    return KERNLET_OK;
}

/* Gives the task its form and uniforms, and resolves the call's axis. */
static kernlet_status bind(kernlet_kernel *kernel, kernlet_call *call, kl_task *task,
                           kl_shape *shape, kernlet_error *error)
{
    kl_scalar scalars[KERNLET_MAX_PARAMETERS];
    KL_TRY(kl_read_args(kernel->signature, call->args, call->arg_count, scalars, shape, error));
    if (call->has_axis)
        KL_TRY(kl_shape_axis(shape, &call->axis, error));
    return kl_kernel_form(kernel, call->op, scalars, task->uniforms, &task->form, error);
}

static kernlet_status plan(kl_task *task, const kl_shape *shape, kernlet_error *error)
{
    const kernlet_call *call = task->call;
    if (call->has_axis)
        KL_TRY(kl_plan_lines(shape, call->axis, task->operands, task->operand_count, &task->plan,
                             error));
    else
        KL_TRY(kl_plan_build(shape, task->operands, task->operand_count,
                             task->operation->may_reorder, &task->plan, error));

    if (task->operation->family == KL_FAMILY_GREATEST &&
        (call->has_axis ? shape->extents[call->axis] : task->plan.count) == 0)
        return KL_FAIL(error, KERNLET_ERROR_EMPTY, "there is no %s of no elements: %s",
                       task->operation->name,
                       call->has_axis ? "the axis has length 0" : "the arrays are empty");

    /* What is kept moves to another position, which may not have been read yet. */
    for (int32_t k = 0; task->yield == KL_YIELDS_VECTORS && k < task->span_count; k++) {
        for (int32_t i = 0; i < task->plan.view_count; i++) {
            kl_view *view = &task->plan.views[i];
            view->needs_snapshot |=
                kl_spans_meet(task->spans[k], (kl_span){.low = view->low, .high = view->high});
        }
    }
    return KERNLET_OK;
}

kernlet_status kernlet_run(kernlet_kernel *kernel, const kernlet_call *call, kernlet_error *error)
{
    kernlet_call known;
    kl_shape shape;
    kl_task task;
    KL_TRY(begin(kernel, call, &known, &task, error));
    KL_TRY(bind(kernel, &known, &task, &shape, error));
    if (known.op == KERNLET_OP_LOAD)
        KL_TRY(check_load(&known, error));

    kl_describe_inputs(kernel->signature, task.form->program, known.args, task.operands);
    task.operand_count = task.form->program->input_count;
    KL_TRY(kl_read_outputs(&task, &shape, error));
    KL_TRY(plan(&task, &shape, error));
    return kl_dispatch(&task, error);
}

/* Turns the broadcast shape into that of the outputs. */
static kernlet_status shape_outputs(const kl_task *task, kl_shape *shape, kernlet_error *error)
{
    if (task->call->has_axis) {
        *shape = kl_shape_without(shape, task->call->axis);
    } else if (task->yield == KL_YIELDS_TOTALS) {
        shape->rank = 0;
    } else if (task->yield == KL_YIELDS_VECTORS) {
        KL_TRY(kl_shape_count(shape, &shape->extents[0], error));
        shape->rank = 1;
    }
    return KERNLET_OK;
}

kernlet_status kernlet_get_results(kernlet_kernel *kernel, const kernlet_call *call,
                                   kernlet_results *results, kernlet_error *error)
{
    kernlet_call known;
    kl_shape shape = {0};
    kl_task task;
    KL_TRY(begin(kernel, call, &known, &task, error));
    if (known.args) {
        KL_TRY(bind(kernel, &known, &task, &shape, error));
        KL_TRY(shape_outputs(&task, &shape, error));
    } else {
        KL_TRY(kl_kernel_sample_form(kernel, known.op, NULL, 0, &task.form, error));
    }

    kernlet_results found = {.rank = shape.rank};
    found.count = kl_output_types(&task, found.types);
    memcpy(found.shape, shape.extents, (size_t)shape.rank * sizeof *found.shape);
    return kl_sized_write(results, &found, sizeof found, "kernlet_results", error);
}
