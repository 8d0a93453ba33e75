/* Puts templates and a body together into a translation unit. */
#ifndef KL_CUDA_SPLICE_H
#define KL_CUDA_SPLICE_H

#include "base/buffer.h"
#include "cuda/tuning.h"
#include "launch.h"

kl_entry_point kl_entry_point_of(kl_family family, kl_variant variant);
const char *kl_entry_point_name(kl_entry_point entry);

void kl_splice_kernel(const kl_program *program, kl_family family, kl_variant variant,
                      kl_buffer *source);
void kl_splice_evaluator(kl_buffer *source);

#endif
