/* _core.Kernel: a compiled expression, called with its parameters by position or by name. */
#ifndef KL_PYTHON_KERNEL_H
#define KL_PYTHON_KERNEL_H

#include "module.h"

typedef struct kl_kernel {
    PyObject base;
    kernlet_kernel *handle;
    PyObject *names;   /* Of the parameters: a tuple. */
    double share_kept; /* By the latest where or select. */
} kl_kernel;

bool kl_add_kernel_type(PyObject *module);

/* Refuses an object of another type. */
kl_kernel *kl_as_kernel(PyObject *object);

#endif
