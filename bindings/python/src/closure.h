/* kernlet_function(), for _function.py to wrap in ctypes. */
#ifndef KL_PYTHON_CLOSURE_H
#define KL_PYTHON_CLOSURE_H

#include "module.h"

extern PyMethodDef kl_closure_functions[];

#endif
