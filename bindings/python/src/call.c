#include "call.h"

#include "streams.h"

void kl_call_init(kl_call *call, kernlet_op op)
{
    call->op = op;
    call->out = Py_None;
    kl_operands_init(&call->inputs);
    kl_operands_init(&call->outputs);
}

void kl_call_release(kl_call *call)
{
    kl_operands_release(&call->outputs);
    kl_operands_release(&call->inputs);
}

/* Any call may compile or wait, so the GIL is always released. `answer` is NULL for a map. */
static bool run(const kl_call *call, kernlet_kernel *kernel, int64_t *answer)
{
    kl_streams streams;
    if (!kl_streams_enter(&streams, &call->inputs, &call->outputs))
        return false;

    const kernlet_call request = {
        .size = sizeof request,
        .op = call->op,
        .args = call->inputs.args,
        .arg_count = call->inputs.count,
        .outputs = answer ? NULL : call->outputs.args,
        .output_count = call->outputs.count,
        .stream = streams.stream,
        .answer = answer,
    };
    kernlet_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const kernlet_status status = kernlet_run(kernel, &request, &error);
    PyEval_RestoreThread(thread);

    return kl_succeeded(status, &error) && (answer || kl_streams_leave(&streams));
}

static PyObject *search(const kl_call *call, kernlet_kernel *kernel)
{
    int64_t answer;
    if (!run(call, kernel, &answer))
        return NULL;
    if (call->op == KERNLET_OP_ANY || call->op == KERNLET_OP_ALL)
        return PyBool_FromLong(answer != 0);
    return answer < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(answer);
}

/* New arrays are like the first input on a GPU, or else the first array. */
static const kl_operand *model_for_outputs(const kl_operands *inputs)
{
    const kl_operand *model = kl_first_on_gpu(inputs);
    for (int32_t i = 0; !model && i < inputs->count; i++) {
        if (inputs->args[i].kind == KERNLET_ARG_ARRAY)
            model = &inputs->items[i];
    }
    return model;
}

static PyObject *allocate_outputs(const kl_operands *inputs, kernlet_kernel *kernel)
{
    const kernlet_call call = {.size = sizeof call,
                               .op = KERNLET_OP_MAP,
                               .args = inputs->args,
                               .arg_count = inputs->count};
    kernlet_results results = {.size = sizeof results};
    kernlet_error error;
    if (!kl_succeeded(kernlet_get_results(kernel, &call, &results, &error), &error))
        return NULL;

    int64_t types[KERNLET_MAX_ARRAYS];
    for (int32_t i = 0; i < results.count; i++)
        types[i] = results.types[i];

    const kl_operand *model = model_for_outputs(inputs);
    return PyObject_CallFunction(kl_hooks.allocate, "OONN", model ? model->route.library : Py_None,
                                 model ? model->array : Py_None,
                                 kl_tuple_of(results.shape, results.rank),
                                 kl_tuple_of(types, results.count));
}

static bool check_writable(const kl_operands *outputs)
{
    for (int32_t i = 0; i < outputs->count; i++) {
        if (outputs->items[i].route.is_immutable)
            return kl_refuse("'out': this library's arrays are immutable; use the returned array");
        if (outputs->items[i].is_read_only)
            return kl_refuse("'out': the array is read-only");
    }
    return true;
}

/* Autograd follows no integer or truth, so it loses nothing when all results are such. */
static bool has_real_result(const kl_operands *outputs)
{
    for (int32_t i = 0; i < outputs->count; i++) {
        const kernlet_type type = outputs->args[i].type;
        if (type < KERNLET_BOOL || type > KERNLET_U64)
            return true;
    }
    return false;
}

static bool check_gradients(const kl_operands *list)
{
    for (int32_t i = 0; i < list->count; i++) {
        const kl_operand *operand = &list->items[i];
        bool is_tracked = false;
        if (operand->route.has_autograd &&
            !kl_take_truth(PyObject_GetAttr(operand->array, kl_names.requires_grad), &is_tracked))
            return false;
        if (is_tracked && !kl_take_nothing(PyObject_CallMethodObjArgs(
                              operand->route.library, kl_names.check_gradients, NULL)))
            return kl_operand_blame(operand);
    }
    return true;
}

/* Lets autograd notice that a tensor which it saved has changed. */
static bool mark_written(const kl_operands *outputs)
{
    for (int32_t i = 0; i < outputs->count; i++) {
        const kl_operand *output = &outputs->items[i];
        if (output->route.has_autograd &&
            !kl_take_nothing(PyObject_CallMethodObjArgs(
                output->route.library, kl_names.mark_written, output->array, NULL)))
            return false;
    }
    return true;
}

static bool write_outputs(const kl_call *call, kernlet_kernel *kernel)
{
    if (has_real_result(&call->outputs) &&
        !(check_gradients(&call->inputs) && check_gradients(&call->outputs)))
        return false;
    return run(call, kernel, NULL);
}

PyObject *kl_call_run(kl_call *call, kernlet_kernel *kernel)
{
    if (!kl_op_writes(call->op))
        return search(call, kernel);

    if (call->out != Py_None) {
        const bool ok = check_writable(&call->outputs) && write_outputs(call, kernel) &&
                        mark_written(&call->outputs);
        return ok ? Py_NewRef(call->out) : NULL;
    }

    /* Nobody else has seen these arrays yet, so even immutable ones may be filled. */
    PyObject *fresh = allocate_outputs(&call->inputs, kernel);
    if (fresh && !(kl_outputs_read(&call->outputs, fresh) && write_outputs(call, kernel)))
        Py_CLEAR(fresh);
    return fresh;
}
