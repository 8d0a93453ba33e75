#include "call.h"

#include "autograd.h"
#include "streams.h"

void kl_call_init(kl_call *call, kl_operation operation)
{
    call->operation = operation;
    for (int i = 0; i < KL_OPTION_COUNT; i++)
        call->options[i] = Py_None;
    kl_operands_init(&call->inputs);
    kl_operands_init(&call->outputs);
}

void kl_call_release(kl_call *call)
{
    kl_operands_release(&call->outputs);
    kl_operands_release(&call->inputs);
}

/* One call on its way to the library. */
typedef struct task {
    kl_call *call;
    kl_kernel *kernel;
    kernlet_call request;
    int64_t answer;
    kernlet_arg answer_as_output;
} task;

static bool read_axis(PyObject *axis, kernlet_call *request)
{
    if (axis == Py_None)
        return true;
    int overflow = 0;
    const bool is_integer = PyIndex_Check(axis) && !PyBool_Check(axis);
    const long value = is_integer ? PyLong_AsLongAndOverflow(axis, &overflow) : 0;
    if (value == -1 && PyErr_Occurred())
        return false;
    if (!is_integer || overflow || value != (int32_t)value)
        return kl_refuse("'axis' must be the number of one axis, not %R", axis);
    request->has_axis = true;
    request->axis = (int32_t)value;
    return true;
}

/* Any call may compile or wait, so the GIL is always released. */
static bool run(task *work)
{
    const kl_call *call = work->call;
    kl_streams streams;
    if (!kl_streams_enter(&streams, &call->inputs, &call->outputs))
        return false;
    work->request.stream = streams.stream;

    kernlet_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const kernlet_status status = kernlet_run(work->kernel->handle, &work->request, &error);
    PyEval_RestoreThread(thread);

    return kl_succeeded(status, &error) && (call->outputs.count == 0 || kl_streams_leave(&streams));
}

static PyObject *give_number(task *work)
{
    const kl_gives gives = work->call->operation.gives;
    if (gives == KL_GIVES_POSITION) {
        work->answer_as_output = (kernlet_arg)KERNLET_SCALAR(&work->answer);
        work->request.outputs = &work->answer_as_output;
        work->request.output_count = 1;
    } else {
        work->request.answer = &work->answer;
    }
    if (!run(work))
        return NULL;
    if (gives == KL_GIVES_TRUTH)
        return PyBool_FromLong(work->answer != 0);
    return work->answer < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(work->answer);
}

static bool write_outputs(task *work)
{
    const kl_call *call = work->call;
    work->request.outputs = call->outputs.args;
    work->request.output_count = call->outputs.count;
    return kl_check_gradients(&call->inputs, &call->outputs) && run(work);
}

/* ---- Into the caller's arrays ---------------------------------------------------------------- */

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

static PyObject *fill_given(task *work)
{
    const kl_call *call = work->call;
    const bool is_selection = call->operation.gives == KL_GIVES_SELECTION;
    work->request.answer = is_selection ? &work->answer : NULL;
    if (!check_writable(&call->outputs) || !write_outputs(work) || !kl_mark_written(&call->outputs))
        return NULL;
    return is_selection ? PyLong_FromLongLong(work->answer)
                        : Py_NewRef(call->options[KL_OPTION_out]);
}

/* ---- Into new arrays ------------------------------------------------------------------------- */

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

static bool describe_outputs(const task *work, kernlet_results *results)
{
    kernlet_error error;
    results->size = sizeof *results;
    return kl_succeeded(kernlet_get_results(work->kernel->handle, &work->request, results, &error),
                        &error);
}

static PyObject *library_of(const kl_operand *model)
{
    return model ? model->route.library : Py_None;
}

static PyObject *allocate(const kl_operand *model, const kernlet_results *results)
{
    int64_t types[KERNLET_MAX_ARRAYS];
    for (int32_t i = 0; i < results->count; i++)
        types[i] = results->types[i];
    return PyObject_CallFunction(
        kl_hooks.allocate, "OONN", library_of(model), model ? model->array : Py_None,
        kl_tuple_of(results->shape, results->rank), kl_tuple_of(types, results->count));
}

/*
 * Takes over `fresh`, which may be NULL, and returns it filled. Nobody else has seen these arrays
 * yet, so even immutable ones may be written.
 */
static PyObject *fill_fresh(task *work, PyObject *fresh)
{
    kl_operands *outputs = &work->call->outputs;
    if (fresh && !(kl_outputs_read(outputs, fresh) && write_outputs(work)))
        Py_CLEAR(fresh);
    kl_operands_release(outputs);
    return fresh;
}

static PyObject *give_arrays(task *work)
{
    kernlet_results results;
    if (!describe_outputs(work, &results))
        return NULL;
    PyObject *arrays = fill_fresh(work, allocate(model_for_outputs(&work->call->inputs), &results));
    if (!arrays || results.rank > 0 || work->call->operation.gives == KL_GIVES_ARRAYS)
        return arrays;
    return PyObject_CallFunction(kl_hooks.as_totals, "(N)", arrays);
}

static double largest_element_count(const kl_operands *inputs)
{
    double largest = 0;
    for (int32_t i = 0; i < inputs->count; i++) {
        double count = 1;
        for (int32_t axis = 0; axis < inputs->args[i].rank; axis++)
            count *= (double)inputs->args[i].shape[axis];
        largest = count > largest ? count : largest;
    }
    return largest;
}

/*
 * Room for somewhat more than the share that this kernel kept last time, so that one pass usually
 * does. Broadcasting can make `most` vast, so a guess never outgrows the inputs.
 */
static int64_t guess_capacity(const task *work, int64_t most)
{
    enum { ALWAYS_AFFORDABLE = 1 << 16 };
    const double expected = 1.25 * work->kernel->share_kept * (double)most;
    const double limit = largest_element_count(&work->call->inputs);
    const double guess = ALWAYS_AFFORDABLE + (expected < limit ? expected : limit);
    return guess < (double)most ? (int64_t)guess : most;
}

/* Returns vectors of the length that `results` is left with. */
static PyObject *allocate_by_guess(const task *work, const kl_operand *model,
                                   kernlet_results *results)
{
    if (model && model->route.can_trim) {
        results->shape[0] = guess_capacity(work, results->shape[0]);
        PyObject *vectors = allocate(model, results);
        if (vectors || !PyErr_ExceptionMatches(PyExc_Exception))
            return vectors;
        PyErr_Clear(); /* Memory may be short of the guess and still hold the matches. */
    }
    results->shape[0] = 0;
    return allocate(model, results);
}

/* A pass with too little room still counts every match, so the next has just enough. */
static PyObject *give_selection(task *work)
{
    kernlet_results results;
    if (!describe_outputs(work, &results))
        return NULL;
    const kl_operand *model = model_for_outputs(&work->call->inputs);
    const int64_t most = results.shape[0];
    work->request.answer = &work->answer;

    PyObject *vectors = fill_fresh(work, allocate_by_guess(work, model, &results));
    while (vectors && work->answer > results.shape[0]) {
        Py_DECREF(vectors);
        results.shape[0] = work->answer;
        vectors = fill_fresh(work, allocate(model, &results));
    }
    if (vectors && most > 0)
        work->kernel->share_kept = (double)work->answer / (double)most;
    if (!vectors || work->answer == results.shape[0])
        return vectors;
    return PyObject_CallFunction(kl_hooks.trim, "ONL", library_of(model), vectors,
                                 (long long)work->answer);
}

PyObject *kl_call_run(kl_call *call, kl_kernel *kernel)
{
    const kl_gives gives = call->operation.gives;
    task work = {.call = call,
                 .kernel = kernel,
                 .request = {.size = sizeof work.request,
                             .op = call->operation.op,
                             .args = call->inputs.args,
                             .arg_count = call->inputs.count}};
    if (!read_axis(call->options[KL_OPTION_axis], &work.request))
        return NULL;

    if (call->outputs.count > 0)
        return fill_given(&work);
    if (gives == KL_GIVES_SELECTION)
        return give_selection(&work);
    if (gives == KL_GIVES_TOTALS || gives == KL_GIVES_ARRAYS || work.request.has_axis)
        return give_arrays(&work);
    return give_number(&work);
}
