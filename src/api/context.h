#ifndef KL_API_CONTEXT_H
#define KL_API_CONTEXT_H

#include "cpu/cpu.h"
#include "cuda/code.h"

typedef enum kl_domain { KL_DOMAIN_AUTO, KL_DOMAIN_CPU, KL_DOMAIN_CUDA } kl_domain;

struct kernlet_context {
    atomic_int references; /* The caller's, and one for each kernel. */
    kl_domain domain;
    int device; /* Or KL_ANY_DEVICE. */
    int32_t math;
    int32_t compile;
    kl_cpu *cpu;
    kl_supply *supply;
    kl_depot depot;
    kl_sites sites;
};

/* Refuses a NULL pointer, by the name that kernlet.h gives it. */
#define KL_REQUIRE(pointer, error)                                                                 \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return KL_FAIL((error), KERNLET_ERROR_ARGUMENT, "'%s' is NULL", #pointer);             \
    } while (0)

/* Replaces KERNLET_MATH_DEFAULT by `fallback`, and refuses what is no mode. */
kernlet_status kl_resolve_math(int32_t *math, int32_t fallback, kernlet_error *error);

/* The same for KERNLET_COMPILE_DEFAULT. */
kernlet_status kl_resolve_compile(int32_t *compile, int32_t fallback, kernlet_error *error);

/* Enters the context's own GPU, for work that has no array to say where it belongs. */
kernlet_status kl_context_enter(kernlet_context *context, void *stream, kl_visit *visit,
                                kernlet_error *error);

#endif
