/* One program's GPU code: the variants that have been compiled for it, or are to be. */
#ifndef KL_CUDA_CODE_H
#define KL_CUDA_CODE_H

#include "cuda/shelf.h"

/* What the kernels of a context share. */
typedef struct kl_depot {
    kl_modules modules;
    kl_shelf evaluator;
} kl_depot;

typedef struct kl_cuda_code {
    kl_depot *depot;
    const kl_program *program;
    kl_family family;
    int32_t compile;  /* KERNLET_COMPILE_*, but not DEFAULT. */
    kl_recipe recipe; /* Its variant is not filled. */
    kl_geometry geometries[KL_VARIANT_COUNT];
    kl_shelf variants;
} kl_cuda_code;

/* Everything that it is given must outlive the code. */
void kl_cuda_code_open(kl_cuda_code *code, kl_depot *depot, const kl_program *program,
                       kl_family family, int32_t compile, const kl_recipe *recipe);
void kl_cuda_code_close(kl_cuda_code *code);

/* Emits a variant into `source`, which the order refers to. Release it after failure too. */
kernlet_status kl_cuda_code_order(const kl_cuda_code *code, kl_variant variant, kl_buffer *source,
                                  kl_order *order, kernlet_error *error);

/* The item is ready afterwards if the haste was enough. */
kernlet_status kl_cuda_code_load(kl_cuda_code *code, const kl_site *site, kl_variant variant,
                                 kl_haste haste, kl_shelved **out_item, kernlet_error *error);

#endif
