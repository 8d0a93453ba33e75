/* The module's set-up, its context and its exceptions. */
#include "module.h"

#include "closure.h"
#include "functions.h"
#include "kernel.h"
#include "operations.h"
#include "route.h"

struct kl_hooks kl_hooks;
struct kl_names kl_names;

kernlet_context *kl_context(void)
{
    static kernlet_context *context;
    kernlet_error error;
    if (!context && !kl_succeeded(kernlet_open("auto", NULL, &context, &error), &error))
        return NULL;
    return context;
}

/* Takes over `message`, which may be NULL. */
static bool raise_error(kernlet_status status, PyObject *message, int line, int column)
{
    PyObject *exception =
        PyObject_CallFunction(kl_hooks.error_for, "iNii", status, message, line, column);
    if (exception) {
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
        Py_DECREF(exception);
    }
    return false;
}

bool kl_succeeded(kernlet_status status, const kernlet_error *error)
{
    if (status == KERNLET_OK)
        return true;
    /* Ctrl-C ends the compiler's worker too, and then the interrupt is the news. */
    return PyErr_CheckSignals() == 0 &&
           raise_error(status, PyUnicode_FromFormat("%s", error->message), error->line,
                       error->column);
}

bool kl_refuse(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *message = PyUnicode_FromFormatV(format, values);
    va_end(values);
    return raise_error(KERNLET_ERROR_ARGUMENT, message, 0, 0);
}

bool kl_take_integer(PyObject *object, int64_t *out)
{
    if (!object)
        return false;
    *out = PyLong_AsLongLong(object);
    Py_DECREF(object);
    return *out != -1 || !PyErr_Occurred();
}

bool kl_take_pointer(PyObject *object, void **out)
{
    if (!object)
        return false;
    *out = PyLong_AsVoidPtr(object);
    Py_DECREF(object);
    return *out || !PyErr_Occurred();
}

bool kl_take_truth(PyObject *object, bool *out)
{
    if (!object)
        return false;
    const int truth = PyObject_IsTrue(object);
    Py_DECREF(object);
    *out = truth > 0;
    return truth >= 0;
}

bool kl_take_nothing(PyObject *object)
{
    Py_XDECREF(object);
    return object != NULL;
}

PyObject *kl_tuple_of(const int64_t *values, Py_ssize_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (!item || PyTuple_SetItem(tuple, i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *connect_hooks(PyObject *Py_UNUSED(module), PyObject *hooks)
{
#define FETCH(name) (kl_hooks.name = PyObject_GetAttrString(hooks, #name)) &&
    return KL_HOOKS(FETCH) true ? Py_NewRef(Py_None) : NULL;
}

static PyObject *type_parse(PyObject *Py_UNUSED(module), PyObject *text)
{
    const char *spelling;
    kernlet_type type;
    kernlet_error error;
    if (!PyArg_Parse(text, "s", &spelling) ||
        !kl_succeeded(kernlet_type_parse(spelling, &type, &error), &error))
        return NULL;
    return PyLong_FromLong(type);
}

static PyObject *type_name(PyObject *Py_UNUSED(module), PyObject *number)
{
    kernlet_type type;
    char name[KERNLET_TYPE_NAME_SIZE];
    return PyArg_Parse(number, "i", &type) ? PyUnicode_FromString(kernlet_type_name(type, name))
                                           : NULL;
}

static PyObject *type_storage(PyObject *Py_UNUSED(module), PyObject *number)
{
    kernlet_type type;
    return PyArg_Parse(number, "i", &type) ? PyLong_FromLong(kernlet_type_storage(type)) : NULL;
}

static PyObject *op_name(PyObject *Py_UNUSED(module), PyObject *number)
{
    kernlet_op op;
    return PyArg_Parse(number, "i", &op) ? Py_BuildValue("z", kernlet_op_name(op)) : NULL;
}

static PyObject *last_path(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromLong(kernlet_last_path());
}

/*
 * A child can be told that it has lost the GPU only if a context was opened before the fork. This
 * one is not kept, so that the child's own reads the child's environment and cores.
 */
static PyObject *before_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    kernlet_context *context = NULL;
    kernlet_open("cpu", NULL, &context, NULL);
    kernlet_close(context);
    return Py_NewRef(Py_None);
}

static PyMethodDef helpers[] = {
    {"before_fork", before_fork, METH_NOARGS, NULL},
    {"last_path", last_path, METH_NOARGS, NULL},
    {"op_name", op_name, METH_O, NULL},
    {"connect", connect_hooks, METH_O, NULL},
    {"type_parse", type_parse, METH_O, NULL},
    {"type_name", type_name, METH_O, NULL},
    {"type_storage", type_storage, METH_O, NULL},
    {0},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "kernlet._core",
                                        .m_size = -1, .m_methods = helpers};

PyMODINIT_FUNC PyInit__core(void)
{
#define INTERN(name) (kl_names.name = PyUnicode_InternFromString(#name)) &&
    PyObject *module = KL_NAMES(INTERN) kl_options_init() ? PyModule_Create(&definition) : NULL;
    if (module && !(PyModule_AddStringConstant(module, "version", kernlet_version()) == 0 &&
                    PyModule_AddFunctions(module, kl_functions) == 0 &&
                    PyModule_AddFunctions(module, kl_closure_functions) == 0 &&
                    kl_add_routes(module) && kl_add_kernel_type(module)))
        Py_CLEAR(module);
    return module;
}
