/* Running an operation on operands that have been read. */
#ifndef KL_PYTHON_CALL_H
#define KL_PYTHON_CALL_H

#include "kernel.h"
#include "operands.h"
#include "operations.h"

typedef struct kl_call {
    kl_operation operation;
    PyObject *options[KL_OPTION_COUNT]; /* Borrowed; None unless given. */
    kl_operands inputs;
    kl_operands outputs; /* Those of the option `out`, or else new arrays. */
} kl_call;

void kl_call_init(kl_call *call, kl_operation operation);
void kl_call_release(kl_call *call);

/* Returns what the operation gives to Python. */
PyObject *kl_call_run(kl_call *call, kl_kernel *kernel);

#endif
