#include "kernel.h"

#include "call.h"

static PyTypeObject *kernel_type;

kl_kernel *kl_as_kernel(PyObject *object)
{
    if (PyObject_TypeCheck(object, kernel_type))
        return (kl_kernel *)object;
    kl_refuse("%R is not a kernel", object);
    return NULL;
}

static kernlet_parameter parameter_at(const kl_kernel *self, int32_t index)
{
    kernlet_parameter parameter = {.size = sizeof parameter};
    kernlet_get_parameter(self->handle, index, &parameter, NULL);
    return parameter;
}

static bool collect_names(kl_kernel *self)
{
    const int32_t count = kernlet_parameter_count(self->handle);
    self->names = PyTuple_New(count);
    for (int32_t i = 0; self->names && i < count; i++) {
        PyObject *name = PyUnicode_InternFromString(parameter_at(self, i).name);
        if (!name || PyTuple_SetItem(self->names, i, name) < 0)
            return false;
    }
    return self->names != NULL;
}

static PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    const char *parameters, *expression;
    kernlet_kernel_options options = {.size = sizeof options};
    kernlet_context *context = kl_context();
    if (!context || !PyArg_ParseTuple(args, "szzzii", &parameters, &expression, &options.results,
                                      &options.filter, &options.math, &options.compile))
        return NULL;
    kl_kernel *self = (kl_kernel *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->share_kept = 0.2; /* Until one is known. */

    kernlet_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const kernlet_status status =
        kernlet_compile(context, parameters, expression, &options, &self->handle, &error);
    PyEval_RestoreThread(thread);

    if (!kl_succeeded(status, &error) || !collect_names(self))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void kernel_dealloc(PyObject *object)
{
    kl_kernel *self = (kl_kernel *)object;
    PyTypeObject *type = Py_TYPE(object);
    kernlet_kernel_destroy(self->handle);
    Py_XDECREF(self->names);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

static bool bind(const kl_kernel *self, kl_call *call, int32_t index, PyObject *value)
{
    kl_operand *operand = &call->inputs.items[index];
    PyObject *name = PyTuple_GetItem(self->names, index);
    if (operand->name)
        return kl_refuse("'%U' is given twice", name);
    if (!kl_operand_read(operand, name, value))
        return false;
    if (kl_operand_is_host_element(operand) && !parameter_at(self, index).is_array)
        operand->arg->kind = KERNLET_ARG_SCALAR;
    return true;
}

static bool bind_keyword(const kl_kernel *self, kl_call *call, PyObject *name, PyObject *value)
{
    const kl_option option = kl_option_named(name, call->operation.options & KL_CALL_OPTIONS);
    if (option != KL_OPTION_COUNT) {
        call->options[option] = value;
        return true;
    }
    for (int32_t i = 0; i < call->inputs.count; i++) {
        if (PyUnicode_Compare(name, PyTuple_GetItem(self->names, i)) == 0)
            return bind(self, call, i, value);
    }
    if (kl_option_named(name, call->operation.options) != KL_OPTION_COUNT)
        return kl_refuse("'%U' is fixed when a kernel is made: pass it to kernlet.compile()", name);
    return kl_refuse("'%U' is not among the kernel's parameters, %R", name, self->names);
}

/* A parameter left without a value is for the library to accept, if it is unused, or to refuse. */
static bool bind_all(const kl_kernel *self, kl_call *call, PyObject *const *values,
                     Py_ssize_t count, PyObject *keywords)
{
    if (!kl_operands_resize(&call->inputs, PyTuple_Size(self->names)))
        return false;
    if (count > call->inputs.count)
        return kl_refuse("%zd operands are too many for the parameters %R", count, self->names);

    for (int32_t i = 0; i < count; i++) {
        if (!bind(self, call, i, values[i]))
            return false;
    }
    const Py_ssize_t keyword_count = keywords ? PyTuple_Size(keywords) : 0;
    for (Py_ssize_t i = 0; i < keyword_count; i++) {
        if (!bind_keyword(self, call, PyTuple_GetItem(keywords, i), values[count + i]))
            return false;
    }
    return kl_outputs_read(&call->outputs, call->options[KL_OPTION_out]);
}

static PyObject *call_kernel(kl_operation operation, kl_kernel *self, PyObject *const *values,
                             Py_ssize_t count, PyObject *keywords)
{
    kl_call call;
    kl_call_init(&call, operation);
    PyObject *result =
        bind_all(self, &call, values, count, keywords) ? kl_call_run(&call, self) : NULL;
    kl_call_release(&call);
    return result;
}

#define DEFINE_METHOD(name, op, gives, options, summary)                                           \
    static PyObject *kernel_##name(PyObject *self, PyObject *const *values, Py_ssize_t count,      \
                                   PyObject *keywords)                                             \
    {                                                                                              \
        return call_kernel(KL_OPERATION(op, gives, options), (kl_kernel *)self, values, count,     \
                           keywords);                                                              \
    }
KL_OPERATIONS(DEFINE_METHOD)

static PyObject *kernel_prepare(PyObject *self, PyObject *op)
{
    kernlet_target target = {.size = sizeof target};
    if (!PyArg_Parse(op, "i", &target.op))
        return NULL;

    kernlet_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const kernlet_status status = kernlet_prepare(((kl_kernel *)self)->handle, &target, &error);
    PyEval_RestoreThread(thread);
    return kl_succeeded(status, &error) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *kernel_precompile(PyObject *self, PyObject *args)
{
    kernlet_target target = {.size = sizeof target};
    const char *folder;
    if (!PyArg_ParseTuple(args, "izz", &target.op, &target.arch, &folder))
        return NULL;

    int32_t compiled;
    kernlet_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const kernlet_status status =
        kernlet_precompile(((kl_kernel *)self)->handle, &target, folder, &compiled, &error);
    PyEval_RestoreThread(thread);
    return kl_succeeded(status, &error) ? PyLong_FromLong(compiled) : NULL;
}

#define METHOD_ROW(name, op, gives, options, summary)                                              \
    {#name, KL_METHOD(kernel_##name), METH_FASTCALL | METH_KEYWORDS,                               \
     #name "($self, /, *operands, **named)\n--\n\n" summary},

static PyMethodDef methods[] = {
    KL_OPERATIONS(METHOD_ROW){"_prepare", kernel_prepare, METH_O, NULL},
    {"_precompile", kernel_precompile, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)kernel_new},
    {Py_tp_dealloc, (void *)kernel_dealloc},
    {Py_tp_methods, methods},
    {0},
};

static PyType_Spec specification = {
    .name = "kernlet._core.Kernel",
    .basicsize = sizeof(kl_kernel),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots = slots,
};

bool kl_add_kernel_type(PyObject *module)
{
    kernel_type = (PyTypeObject *)PyType_FromSpec(&specification);
    return kernel_type && PyModule_AddType(module, kernel_type) == 0;
}
