/* Running an operation on operands that have been read. */
#ifndef KL_PYTHON_CALL_H
#define KL_PYTHON_CALL_H

#include "operands.h"

typedef struct kl_call {
    kernlet_op op;
    PyObject *out; /* The option, borrowed; None if the results need new arrays. */
    kl_operands inputs;
    kl_operands outputs;
} kl_call;

void kl_call_init(kl_call *call, kernlet_op op);
void kl_call_release(kl_call *call);

/* Returns what the operation gives to Python: an index or None, a truth, or the outputs. */
PyObject *kl_call_run(kl_call *call, kernlet_kernel *kernel);

#endif
