#ifndef KL_API_KERNEL_H
#define KL_API_KERNEL_H

#include "api/context.h"
#include "api/operations.h"
#include "cuda/code.h"

/* The expression as a family of operations needs it, for one purpose and one typing of numbers. */
typedef struct kl_form {
    struct kl_form *next;
    kl_purpose purpose;
    kl_program *program;
    kl_buffer numbers; /* The values that it was built with, as the recipe states them. */
    _Atomic(kl_cpu_code *) cpu;
    kl_cuda_code cuda;
} kl_form;

struct kernlet_kernel {
    atomic_int references;
    kernlet_context *context;
    kl_expression *expression;
    const kl_signature *signature;
    int32_t compile; /* KERNLET_COMPILE_*, but not DEFAULT. */
    kl_buffer texts;
    kl_recipe recipe;                          /* Its strings lie in `texts`. */
    _Atomic(kl_form *) forms[KL_FAMILY_COUNT]; /* They only grow, so a call needs no lock. */
};

/* Adds a reference, which kernlet_kernel_destroy() drops. */
kernlet_kernel *kl_kernel_retain(kernlet_kernel *kernel);

/* Finds or builds the form for these scalars, and computes its KL_MAX_UNIFORMS `uniforms`. */
kernlet_status kl_kernel_form(kernlet_kernel *kernel, kernlet_op op, const kl_scalar *scalars,
                              uint64_t *uniforms, kl_form **out_form, kernlet_error *error);

/* The same, where nothing will run: of `args`, only the numbers are read, if there are any. */
kernlet_status kl_kernel_sample_form(kernlet_kernel *kernel, kernlet_op op, const kernlet_arg *args,
                                     int32_t arg_count, kl_form **out_form, kernlet_error *error);

kernlet_status kl_form_cpu_code(kl_form *form, kl_cpu_code **out_code, kernlet_error *error);

#endif
