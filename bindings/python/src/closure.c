#include "closure.h"

#include "kernel.h"

static const char capsule_name[] = "kernlet_closure";

static void destroy_closure(PyObject *capsule)
{
    kernlet_closure_destroy(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject *make_closure(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *kernel, *stream_number;
    kernlet_op op;
    void *stream;
    if (!PyArg_ParseTuple(args, "OiO", &kernel, &op, &stream_number) ||
        !kl_take_pointer(Py_NewRef(stream_number), &stream))
        return NULL;

    const kl_kernel *source = kl_as_kernel(kernel);
    kernlet_closure *closure;
    kernlet_error error;
    if (!source ||
        !kl_succeeded(kernlet_function(source->handle, op, stream, &closure, &error), &error))
        return NULL;

    PyObject *owner = PyCapsule_New(closure, capsule_name, destroy_closure);
    if (!owner) {
        kernlet_closure_destroy(closure);
        return NULL;
    }
    return Py_BuildValue("NKs", owner, (unsigned long long)kernlet_closure_address(closure),
                         kernlet_closure_prototype(closure));
}

static PyObject *raise_closure_error(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    const kernlet_error *error = kernlet_closure_error();
    return kl_succeeded(error->status, error) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef kl_closure_functions[] = {
    {"make_closure", make_closure, METH_VARARGS, NULL},
    {"raise_closure_error", raise_closure_error, METH_NOARGS, NULL},
    {0},
};
