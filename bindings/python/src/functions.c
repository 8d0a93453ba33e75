#include "functions.h"

#include "call.h"
#include "kernel.h"

/* The arguments of one function call. All but `items` are borrowed. */
typedef struct call_site {
    PyObject *expression;
    PyObject *math;
    PyObject *dtype;
    PyObject *items; /* Of the dictionary of operands: a list that keeps its names alive. */
    PyObject *keywords;
    PyObject *const *keyword_values;
    Py_ssize_t keyword_count;
} call_site;

static bool read_positional(call_site *site, kernlet_op op, PyObject *const *values,
                            Py_ssize_t count)
{
    if (count > 0)
        site->expression = values[0];
    const bool is_plain_load = op == KERNLET_OP_LOAD && site->expression == Py_None;
    if ((!PyUnicode_Check(site->expression) && !is_plain_load) || count > 2 ||
        (count == 2 && !PyDict_Check(values[1])))
        return kl_refuse("%s() takes an expression as a str, then operands as keywords or in a "
                         "dict, as in %s(\"x > 0\", x=x)",
                         kernlet_op_name(op), kernlet_op_name(op));

    site->items = count == 2 ? PyDict_Items(values[1]) : NULL;
    return count < 2 || site->items;
}

/* Where the value of an option goes; NULL if the keyword names an operand. */
static PyObject **option_for(call_site *site, kl_call *call, PyObject *keyword)
{
    if (kl_is_name(keyword, kl_names.math))
        return &site->math;
    if (kl_op_writes(call->op) && kl_is_name(keyword, kl_names.out))
        return &call->out;
    if (kl_op_writes(call->op) && kl_is_name(keyword, kl_names.dtype))
        return &site->dtype;
    return NULL;
}

static bool read_operands(call_site *site, kl_call *call)
{
    const Py_ssize_t item_count = site->items ? PyList_Size(site->items) : 0;
    if (!kl_operands_resize(&call->inputs, item_count + site->keyword_count))
        return false;

    kl_operand *next = call->inputs.items;
    for (Py_ssize_t i = 0; i < item_count; i++) {
        PyObject *item = PyList_GetItem(site->items, i);
        if (!kl_operand_read(next++, PyTuple_GetItem(item, 0), PyTuple_GetItem(item, 1)))
            return false;
    }
    for (Py_ssize_t i = 0; i < site->keyword_count; i++) {
        PyObject *keyword = PyTuple_GetItem(site->keywords, i);
        PyObject **option = option_for(site, call, keyword);
        if (option)
            *option = site->keyword_values[i];
        else if (!kl_operand_read(next++, keyword, site->keyword_values[i]))
            return false;
    }
    call->inputs.count = (int32_t)(next - call->inputs.items);
    return kl_outputs_read(&call->outputs, call->out);
}

/* Beside arrays on a GPU, a host array of rank 0 can only be meant as a scalar. */
static void pass_host_elements_by_value(kl_call *call)
{
    if (!kl_first_on_gpu(&call->inputs) && !kl_first_on_gpu(&call->outputs))
        return;
    for (int32_t i = 0; i < call->inputs.count; i++) {
        if (kl_operand_is_host_element(&call->inputs.items[i]))
            call->inputs.args[i].kind = KERNLET_ARG_SCALAR;
    }
}

/* Twice the type to declare, plus 1 for an array. Python's own numbers are typed by value. */
static long declaration_code(const kl_operand *operand)
{
    const kernlet_type type = operand->array ? operand->arg->type : KERNLET_NUMBER;
    return 2L * type + (operand->arg->kind == KERNLET_ARG_ARRAY);
}

/* Takes over `item`, which may be NULL. */
static bool put(PyObject *tuple, Py_ssize_t *position, PyObject *item)
{
    return item && PyTuple_SetItem(tuple, (*position)++, item) == 0;
}

/*
 * The hook is a functools.lru_cache, whose key is the tuple built here: a kernel that it holds is
 * found without running any Python code.
 */
static PyObject *find_kernel(const call_site *site, const kl_call *call)
{
    const kl_operands *inputs = &call->inputs, *outputs = &call->outputs;
    PyObject *key = PyTuple_New(5 + outputs->count + 2 * (Py_ssize_t)inputs->count);
    Py_ssize_t at = 0;
    bool ok =
        key && put(key, &at, Py_NewRef(site->expression)) && put(key, &at, Py_NewRef(site->math)) &&
        put(key, &at,
            PyList_Check(site->dtype) ? PyList_AsTuple(site->dtype) : Py_NewRef(site->dtype)) &&
        put(key, &at, Py_NewRef(site->keywords ? site->keywords : Py_None)) &&
        put(key, &at, PyLong_FromLong(outputs->count));
    for (int32_t i = 0; ok && i < outputs->count; i++)
        ok = put(key, &at, PyLong_FromLong(outputs->args[i].type));
    for (int32_t i = 0; ok && i < inputs->count; i++)
        ok = put(key, &at, Py_NewRef(inputs->items[i].name)) &&
             put(key, &at, PyLong_FromLong(declaration_code(&inputs->items[i])));

    PyObject *kernel = ok ? PyObject_Call(kl_hooks.kernel_for, key, NULL) : NULL;
    Py_XDECREF(key);
    return kernel;
}

static PyObject *call_function(kernlet_op op, PyObject *const *values, Py_ssize_t count,
                               PyObject *keywords)
{
    call_site site = {
        .expression = Py_None,
        .math = Py_None,
        .dtype = Py_None,
        .keywords = keywords,
        .keyword_values = keywords ? values + count : NULL,
        .keyword_count = keywords ? PyTuple_Size(keywords) : 0,
    };
    kl_call call;
    kl_call_init(&call, op);

    PyObject *kernel = NULL;
    if (read_positional(&site, op, values, count) && read_operands(&site, &call)) {
        pass_host_elements_by_value(&call);
        kernel = find_kernel(&site, &call);
    }
    kernlet_kernel *handle = kernel ? kl_kernel_handle(kernel) : NULL;
    PyObject *result = handle ? kl_call_run(&call, handle) : NULL;

    kl_call_release(&call);
    Py_XDECREF(kernel);
    Py_XDECREF(site.items);
    return result;
}

#define DEFINE_FUNCTION(name, op, summary)                                                         \
    static PyObject *function_##name(PyObject *Py_UNUSED(module), PyObject *const *values,         \
                                     Py_ssize_t count, PyObject *keywords)                         \
    {                                                                                              \
        return call_function(op, values, count, keywords);                                         \
    }
KL_OPERATIONS(DEFINE_FUNCTION)

#define FUNCTION_ROW(name, op, summary)                                                            \
    {#name, KL_METHOD(function_##name), METH_FASTCALL | METH_KEYWORDS,                             \
     #name "(expression, operands={}, /, **named)\n--\n\n" summary},

PyMethodDef kl_functions[] = {KL_OPERATIONS(FUNCTION_ROW){0}};
