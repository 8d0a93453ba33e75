/* Keeps a call from dropping a tensor out of autograd, or overwriting one behind its back. */
#ifndef KL_PYTHON_AUTOGRAD_H
#define KL_PYTHON_AUTOGRAD_H

#include "operands.h"

/* Refuses a call whose results autograd would have to follow. */
bool kl_check_gradients(const kl_operands *inputs, const kl_operands *outputs);

/* Lets autograd notice that a tensor which it saved has changed. */
bool kl_mark_written(const kl_operands *outputs);

#endif
