/* _core.Kernel: a compiled expression, called with its parameters by position or by name. */
#ifndef KL_PYTHON_KERNEL_H
#define KL_PYTHON_KERNEL_H

#include "module.h"

bool kl_add_kernel_type(PyObject *module);

/* The handle inside a Kernel, which lives as long as that object. */
kernlet_kernel *kl_kernel_handle(PyObject *object);

#endif
