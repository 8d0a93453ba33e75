/* A plug-in that holds its own copy of the cache, as one that links the static library does. */
#include "cache/errand.h"

KERNLET_API bool begin_an_errand(const char *worker, const kl_order *order);

/* The supply is left open, so that the errand is still running when the plug-in is closed. */
bool begin_an_errand(const char *worker, const kl_order *order)
{
    static kl_supply *supply;
    const kernlet_context_options options = {.worker = worker, .cache_dir = "cache"};
    if (kl_supply_open(&options, &supply, NULL) != KERNLET_OK)
        return false;
    kl_errand *errand = kl_supply_begin(supply, order, &(kl_consumer){.arch = 90});
    kl_errand_abandon(errand);
    return errand != NULL;
}
