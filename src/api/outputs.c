#include "api/outputs.h"

#include "api/operands.h"

#include <inttypes.h>

#define OUTPUT_NAMES(tens)                                                                         \
    "output " #tens "0", "output " #tens "1", "output " #tens "2", "output " #tens "3",            \
        "output " #tens "4", "output " #tens "5", "output " #tens "6", "output " #tens "7",        \
        "output " #tens "8", "output " #tens "9"

/* By number, from 1. A table, since a call has no time to format names that it seldom shows. */
static const char *const output_names[] = {OUTPUT_NAMES(), OUTPUT_NAMES(1), OUTPUT_NAMES(2),
                                           OUTPUT_NAMES(3)};

int32_t kl_output_types(const kl_task *task, kernlet_type *types)
{
    const kl_operation *operation = task->operation;
    const kl_program *program = task->form->program;
    if (task->yield == KL_YIELDS_ANSWER)
        return 0;
    if (operation->family == KL_FAMILY_SELECT && operation->purpose == KL_PURPOSE_TEST) {
        types[0] = KERNLET_I64;
        return 1;
    }
    const int32_t count = kl_output_count(program, operation->family);
    for (int32_t i = 0; i < count; i++) {
        types[i] = program->results[i].declared;
        if (kl_is_reduction(operation))
            types[i] = kl_reduced_type(&operation->reduction, types[i]);
    }
    return count;
}

static kernlet_status check_answer(const kernlet_call *call, kernlet_error *error)
{
    if (call->answer_place != KERNLET_ANSWER_HOST && call->answer_place != KERNLET_ANSWER_DEVICE)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_ANSWER_* place",
                       call->answer_place);
    if (!call->answer || (uintptr_t)call->answer % sizeof(int64_t) != 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "the place for the answer is %s",
                       call->answer ? "not aligned" : "NULL");
    return KERNLET_OK;
}

static kernlet_status check_count(const kl_task *task, int32_t count, kernlet_error *error)
{
    const kernlet_call *call = task->call;
    if (count == 0 && call->output_count != 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%s writes no outputs, but got %d",
                       task->operation->name, call->output_count);
    if (call->output_count != count || (count > 0 && !call->outputs))
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the kernel needs %d output%s, one for each result, but got %d", count,
                       count == 1 ? "" : "s", call->outputs ? call->output_count : 0);
    return KERNLET_OK;
}

static kernlet_status check_vector(kl_task *task, const kl_operand *output, int64_t length,
                                   kernlet_error *error)
{
    if (output->rank != 1 ||
        (length > 1 && output->strides && output->strides[0] != output->element_size))
        return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                       "'%s' must be a dense vector, since %s packs what it keeps", output->name,
                       task->operation->name);
    if (task->span_count > 0 && length != task->capacity)
        return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                       "'%s' has length %" PRId64 ", but the outputs before it have %" PRId64,
                       output->name, length, task->capacity);
    task->capacity = length;
    return KERNLET_OK;
}

static kernlet_status check_apart(kl_span span, kl_span other, kernlet_error *error)
{
    if (kl_spans_meet(span, other))
        return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                       "'%s' overlaps '%s': each output needs memory of its own", span.name,
                       other.name);
    return KERNLET_OK;
}

static kernlet_status add_span(kl_task *task, const kl_operand *output, const kl_shape *shape,
                               kernlet_error *error)
{
    int64_t length = 0;
    KL_TRY(kl_shape_count(shape, &length, error));
    if (task->yield == KL_YIELDS_VECTORS)
        KL_TRY(check_vector(task, output, length, error));
    else if (length != 1)
        return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                       "'%s' has %" PRId64 " elements, but %s gives one: name an axis for more",
                       output->name, length, task->operation->name);

    kl_span span = {.name = output->name};
    if (length > 0) {
        const kl_operand dense = {output->name, .element_size = output->element_size, .rank = 1,
                                  .data = output->data, .shape = &length};
        KL_TRY(kl_bytes_of(&dense, &span.low, &span.high, error));
    }
    for (int32_t i = 0; i < task->span_count; i++)
        KL_TRY(check_apart(span, task->spans[i], error));
    if (kl_has_answer(task))
        KL_TRY(check_apart(span, kl_answer_span(task->call), error));
    task->spans[task->span_count++] = span;
    return KERNLET_OK;
}

/* Whether the caller could have the output's type changed, by naming another. */
static bool keeps_result_type(const kl_operation *operation)
{
    return operation->purpose == KL_PURPOSE_STORE || operation->purpose == KL_PURPOSE_KEEP ||
           (operation->family == KL_FAMILY_GREATEST && !operation->reduction.gives_position);
}

kernlet_status kl_read_outputs(kl_task *task, kl_shape *shape, kernlet_error *error)
{
    kernlet_type types[KERNLET_MAX_ARRAYS];
    const int32_t count = kl_output_types(task, types);
    KL_TRY(check_count(task, count, error));
    if (kl_has_answer(task))
        KL_TRY(check_answer(task->call, error));

    task->span_count = 0;
    for (int32_t i = 0; i < count; i++) {
        const kernlet_arg *given = &task->call->outputs[i];
        const kernlet_arg element = {KERNLET_ARG_ARRAY, given->type, .data = given->data};
        if (task->yield == KL_YIELDS_TOTALS && given->kind == KERNLET_ARG_SCALAR)
            given = &element;
        kl_operand output;
        kl_shape own;
        own.rank = 0;
        KL_TRY(kl_read_array(
            count == 1 ? "output" : output_names[i + 1], KL_ROLE_OUTPUT, types[i],
            keeps_result_type(task->operation) ? ": name that type as the kernel's result" : "",
            given, &output, task->operation->family == KL_FAMILY_MAP ? shape : &own, error));
        if (task->yield == KL_YIELDS_ARRAYS)
            task->operands[task->operand_count++] = output;
        else
            KL_TRY(add_span(task, &output, &own, error));
    }
    return KERNLET_OK;
}
