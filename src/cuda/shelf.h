/* The kernels that one owner has met, for each CUDA context. Finding a ready one needs no lock. */
#ifndef KL_CUDA_SHELF_H
#define KL_CUDA_SHELF_H

#include "cuda/modules.h"

typedef struct kl_shelved {
    struct kl_shelved *next;
    const kl_site *site;
    int label;
    kl_module *module;
    _Atomic(cu_function) function; /* NULL until it is ready. */
    atomic_int blocks;             /* That a multiprocessor holds; 0 until a launch has asked. */
} kl_shelved;

/* It only grows. Start from NULL. */
typedef _Atomic(kl_shelved *) kl_shelf;

static inline kl_shelved *kl_shelf_find(kl_shelf *shelf, const kl_site *site, int label)
{
    kl_shelved *item = *shelf;
    while (item && (item->label != label || item->site != site))
        item = item->next;
    return item;
}

/* Adds the module for a source, which is released even after failure. */
kernlet_status kl_shelf_add(kl_shelf *shelf, kl_modules *modules, int label, kl_buffer *source,
                            const kl_demand *demand, kl_shelved **out_item, kernlet_error *error);

/* Makes the item ready, if the demand's haste allows. */
kernlet_status kl_shelved_load(kl_shelved *item, kl_modules *modules, const kl_demand *demand,
                               kernlet_error *error);

void kl_shelf_release(kl_shelf *shelf, kl_modules *modules);

#endif
