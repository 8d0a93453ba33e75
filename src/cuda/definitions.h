/* The rows of ops.h as CUDA source, so that a kernel need define only those that it calls. */
#ifndef KL_CUDA_DEFINITIONS_H
#define KL_CUDA_DEFINITIONS_H

#include "expr/opcodes.h"

/* Each follows ops_base.h, and any helper that it calls. The three leaves have none. */
extern const char *const kl_row_definitions[KL_OPCODE_COUNT];

#endif
