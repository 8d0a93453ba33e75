#include "functions.h"

#include "call.h"

/* The arguments of one function call. All but `items` are borrowed. */
typedef struct call_site {
    PyObject *expression;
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
        const kl_option option = kl_option_named(keyword, call->operation.options);
        if (option != KL_OPTION_COUNT)
            call->options[option] = site->keyword_values[i];
        else if (!kl_operand_read(next++, keyword, site->keyword_values[i]))
            return false;
    }
    call->inputs.count = (int32_t)(next - call->inputs.items);
    return kl_outputs_read(&call->outputs, call->options[KL_OPTION_out]);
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

/* A mask is the likely mistake, and as a key it would only be called unhashable. */
static bool check_filter(PyObject *filter)
{
    return filter == Py_None || PyUnicode_Check(filter) ||
           kl_refuse(
               "'filter' is an expression as a str; for a mask, write filter=\"keep\", keep=mask");
}

/*
 * The hook is a functools.lru_cache, whose key is the tuple built here: a kernel that it holds is
 * found without running any Python code.
 */
static PyObject *find_kernel(const call_site *site, const kl_call *call)
{
    const kl_operands *inputs = &call->inputs;
    const int32_t typed_outputs =
        call->operation.options & KL_TAKES(dtype) ? call->outputs.count : 0;
    PyObject *key = PyTuple_New(3 + KL_OPTION_axis + typed_outputs + 2 * (Py_ssize_t)inputs->count);
    Py_ssize_t at = 0;
    bool ok = key && put(key, &at, Py_NewRef(site->expression));
    for (int i = 0; ok && i < KL_OPTION_axis; i++) {
        PyObject *option = call->options[i];
        ok = put(key, &at, PyList_CheckExact(option) ? PyList_AsTuple(option) : Py_NewRef(option));
    }
    ok = ok && put(key, &at, Py_NewRef(site->keywords ? site->keywords : Py_None)) &&
         put(key, &at, PyLong_FromLong(typed_outputs));
    for (int32_t i = 0; ok && i < typed_outputs; i++)
        ok = put(key, &at, PyLong_FromLong(call->outputs.args[i].type));
    for (int32_t i = 0; ok && i < inputs->count; i++)
        ok = put(key, &at, Py_NewRef(inputs->items[i].name)) &&
             put(key, &at, PyLong_FromLong(declaration_code(&inputs->items[i])));

    PyObject *kernel = ok ? PyObject_Call(kl_hooks.kernel_for, key, NULL) : NULL;
    Py_XDECREF(key);
    return kernel;
}

static PyObject *call_function(kl_operation operation, PyObject *const *values, Py_ssize_t count,
                               PyObject *keywords)
{
    call_site site = {
        .expression = Py_None,
        .keywords = keywords,
        .keyword_values = keywords ? values + count : NULL,
        .keyword_count = keywords ? PyTuple_Size(keywords) : 0,
    };
    kl_call call;
    kl_call_init(&call, operation);

    PyObject *kernel = NULL;
    if (read_positional(&site, operation.op, values, count) && read_operands(&site, &call) &&
        check_filter(call.options[KL_OPTION_filter])) {
        pass_host_elements_by_value(&call);
        kernel = find_kernel(&site, &call);
    }
    PyObject *result =
        kernel && kl_as_kernel(kernel) ? kl_call_run(&call, (kl_kernel *)kernel) : NULL;

    kl_call_release(&call);
    Py_XDECREF(kernel);
    Py_XDECREF(site.items);
    return result;
}

#define DEFINE_FUNCTION(name, op, gives, options, summary)                                         \
    static PyObject *function_##name(PyObject *Py_UNUSED(module), PyObject *const *values,         \
                                     Py_ssize_t count, PyObject *keywords)                         \
    {                                                                                              \
        return call_function(KL_OPERATION(op, gives, options), values, count, keywords);           \
    }
KL_OPERATIONS(DEFINE_FUNCTION)

#define FUNCTION_ROW(name, op, gives, options, summary)                                            \
    {#name, KL_METHOD(function_##name), METH_FASTCALL | METH_KEYWORDS,                             \
     #name "(expression, operands={}, /, **named)\n--\n\n" summary},

PyMethodDef kl_functions[] = {KL_OPERATIONS(FUNCTION_ROW){0}};
