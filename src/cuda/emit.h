/* Turns a program into CUDA source. None of the user's text is in it. */
#ifndef KL_CUDA_EMIT_H
#define KL_CUDA_EMIT_H

#include "base/buffer.h"
#include "cuda/tuning.h"

#include <string.h>

static inline void kl_put_text(kl_buffer *source, const char *text)
{
    kl_buffer_append(source, text, strlen(text));
}

/* Appends kl_evaluate(), for one element. It is plain C that needs only ops.h and KL_BODY. */
void kl_emit_body(const kl_program *program, kl_buffer *source);

/* Appends the macros through which the templates learn the program's inputs and results. */
void kl_emit_lists(const kl_program *program, kl_family family, kl_buffer *source);

#endif
