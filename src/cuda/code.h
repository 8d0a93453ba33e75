/* One program's GPU code: the variants that have been loaded so far, and their launch. */
#ifndef KL_CUDA_CODE_H
#define KL_CUDA_CODE_H

#include "cuda/modules.h"
#include "cuda/route.h"

typedef struct kl_cuda_code {
    kl_modules *modules;
    const kl_program *program;
    kl_family family;
    int32_t compile;  /* KERNLET_COMPILE_*, but not DEFAULT. */
    kl_recipe recipe; /* Its variant is not filled. */
    kl_geometry geometries[KL_VARIANT_COUNT];
    _Atomic(struct kl_loaded *) loaded; /* Only grows, so a launch needs no lock. */
} kl_cuda_code;

/* Everything that it is given must outlive the code. */
void kl_cuda_code_open(kl_cuda_code *code, kl_modules *modules, const kl_program *program,
                       kl_family family, int32_t compile, const kl_recipe *recipe);
void kl_cuda_code_close(kl_cuda_code *code);

/* Emits a variant into `source`, which the order refers to. Release it after failure too. */
kernlet_status kl_cuda_code_order(const kl_cuda_code *code, kl_variant variant, kl_buffer *source,
                                  kl_order *order, kernlet_error *error);

kernlet_status kl_cuda_code_load(kl_cuda_code *code, const kl_site *site, kl_variant variant,
                                 kl_module **out_module, kernlet_error *error);

typedef struct kl_launch {
    kl_module *module;
    const kl_route *route;
    const uint64_t *uniforms;
    const void *extra; /* The family's own argument, if it has one. */
    int64_t blocks;
} kl_launch;

kernlet_status kl_cuda_code_launch(const kl_cuda_code *code, const kl_visit *visit,
                                   const kl_launch *launch, kernlet_error *error);

#endif
