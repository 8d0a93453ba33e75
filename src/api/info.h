#ifndef KL_API_INFO_H
#define KL_API_INFO_H

#include "api/context.h"

/* The architecture of the context's own GPU. */
kernlet_status kl_context_arch(kernlet_context *context, kl_arch *out_arch, kernlet_error *error);

/* Gives the buffer's text to the caller if `status` is KERNLET_OK, and otherwise releases it. */
kernlet_status kl_hand_over(kernlet_status status, kl_buffer *text, char **out_text,
                            kernlet_error *error);

#endif
