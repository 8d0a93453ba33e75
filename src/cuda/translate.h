/* From a program to the evaluator's script. */
#ifndef KL_CUDA_TRANSLATE_H
#define KL_CUDA_TRANSLATE_H

#include "cuda/tuning.h"
#include "script.h"

/* False if the program has more arrays, constants, steps or live values than a script holds. */
bool kl_script_write(const kl_program *program, kl_family family, const uint64_t *uniforms,
                     kl_script *script);

/* Which of KL_SCRIPT_REDUCERS takes a value of such a script. */
int kl_script_reducer(const kl_program *program, kl_family family, int32_t chosen);

#endif
