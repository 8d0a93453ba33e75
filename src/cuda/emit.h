/* Turns a program into CUDA source. None of the user's text is in it. */
#ifndef KL_CUDA_EMIT_H
#define KL_CUDA_EMIT_H

#include "base/buffer.h"
#include "cuda/tuning.h"

extern const char *const kl_variant_names[KL_VARIANT_COUNT];

/* Appends kl_evaluate(), for one element. It is plain C that needs only ops.h and KL_BODY. */
void kl_emit_body(const kl_program *program, kl_buffer *source);

/* Appends a whole translation unit, whose entry point is KL_ENTRY_POINT. */
void kl_emit_kernel(const kl_program *program, kl_family family, kl_variant variant,
                    kl_buffer *source);

#define KL_ENTRY_POINT "kernlet_kernel"

#endif
