/* Describing an array of any library, without copying it. */
#ifndef KL_PYTHON_ARRAYS_H
#define KL_PYTHON_ARRAYS_H

#include "operands.h"

/* Fills in an operand that has its `array` and its `route`. */
bool kl_array_read(kl_operand *operand);

/* The stream on which an operand on a GPU is ready. NULL is the legacy default stream. */
bool kl_array_stream(const kl_operand *operand, void **out_stream);

#endif
