#include "cuda/shelf.h"

#include <stdlib.h>

/* Threads that race here add equal items, which share their module. */
kernlet_status kl_shelf_add(kl_shelf *shelf, kl_modules *modules, int label, kl_buffer *source,
                            const kl_demand *demand, kl_shelved **out_item, kernlet_error *error)
{
    kl_module *module = NULL;
    KL_TRY(kl_module_take(modules, demand->site, source, demand->recipe, &module, error));
    kl_shelved *item = malloc(sizeof *item);
    if (!item) {
        kl_module_return(modules, module);
        return KL_OUT_OF_MEMORY(error);
    }
    *item = (kl_shelved){.site = demand->site, .label = label, .module = module};
    while (!atomic_compare_exchange_weak(shelf, &item->next, item)) {
    }
    *out_item = item;
    return KERNLET_OK;
}

kernlet_status kl_shelved_load(kl_shelved *item, kl_modules *modules, const kl_demand *demand,
                               kernlet_error *error)
{
    if (item->function)
        return KERNLET_OK;
    bool is_loaded = false;
    KL_TRY(kl_module_load(modules, item->module, demand, &is_loaded, error));
    cu_function function = NULL;
    if (is_loaded) {
        KL_TRY(kl_checked(kl_module_function(item->module, demand->entry, &function),
                          "loading a kernel", error));
        item->function = function;
    }
    return KERNLET_OK;
}

void kl_shelf_release(kl_shelf *shelf, kl_modules *modules)
{
    for (kl_shelved *item = *shelf, *next; item; item = next) {
        next = item->next;
        kl_module_return(modules, item->module);
        free(item);
    }
}
