/* kernlet.find() and its kin, which declare an expression's parameters from its operands. */
#ifndef KL_PYTHON_FUNCTIONS_H
#define KL_PYTHON_FUNCTIONS_H

#include "module.h"

extern PyMethodDef kl_functions[];

#endif
