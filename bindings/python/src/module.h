/*
 * kernlet._core: everything between a Python call and kernlet_run(), on the stable ABI.
 *
 * Throughout, a function that returns false or NULL has raised an exception.
 */
#ifndef KL_PYTHON_MODULE_H
#define KL_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "kernlet.h"

#include <stdbool.h>

/* What the Python half of the package lends to this one, through _hooks.py. */
/* clang-format off */
#define KL_HOOKS(X)                                                                                \
    X(allocate) X(as_totals) X(blame) X(element_type) X(error_for) X(kernel_for) X(library_for)    \
    X(trim)

/* Attribute names, interned once. */
#define KL_NAMES(X)                                                                                \
    X(check_gradients) X(data) X(device_id) X(dtype) X(export) X(out) X(ptr) X(raw)                \
    X(requires_grad) X(shape) X(strides) X(_c_contiguous) X(_type)
/* clang-format on */

#define KL_OBJECT_FIELD(name) PyObject *name;
extern struct kl_hooks {
    KL_HOOKS(KL_OBJECT_FIELD)
} kl_hooks;
extern struct kl_names {
    KL_NAMES(KL_OBJECT_FIELD)
} kl_names;

#define KL_CALL(callable, ...) PyObject_CallFunctionObjArgs((callable), __VA_ARGS__, NULL)

/* A method table wants every function in one type. */
#define KL_METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* The process's one context, opened on first use so that it sees a late change of environment. */
kernlet_context *kl_context(void);

/* Raises the package's exception for `error` unless `status` is KERNLET_OK. */
bool kl_succeeded(kernlet_status status, const kernlet_error *error);

/* Raises kernlet.ArgumentError, with a format of PyUnicode_FromFormat(). Returns false. */
bool kl_refuse(const char *format, ...);

/* Each takes the result of a call that may have failed, and releases it. */
bool kl_take_integer(PyObject *object, int64_t *out);
bool kl_take_pointer(PyObject *object, void **out);
bool kl_take_truth(PyObject *object, bool *out);
bool kl_take_nothing(PyObject *object);

/* A tuple of the values. */
PyObject *kl_tuple_of(const int64_t *values, Py_ssize_t count);

#endif
