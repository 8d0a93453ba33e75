/* The memory cache: loaded GPU code, by key. Code that nothing holds is kept up to a cap. */
#ifndef KL_CUDA_MODULES_H
#define KL_CUDA_MODULES_H

#include "cache/supply.h"
#include "cuda/site.h"

#include <pthread.h>

/* It is loaded as a CUDA library, so it serves every context on one architecture. */
typedef struct kl_module {
    struct kl_module *next; /* From the most recently used to the least. */
    kl_key key;
    cu_library library;
    cu_kernel kernel;
    int blocks_per_multiprocessor;
    int64_t bytes;
    int32_t holders;
    atomic_int graphs; /* Twice their number, plus 1 while the cache has the module. */
    bool is_loading;
} kl_module;

typedef struct kl_modules {
    pthread_mutex_t lock;
    pthread_cond_t loaded;
    kl_module *newest;
    kl_supply *supply;
    int64_t max_idle_bytes;
    _Atomic(int64_t) hits;
} kl_modules;

void kl_modules_open(kl_modules *modules, kl_supply *supply, int64_t max_idle_bytes);
void kl_modules_close(kl_modules *modules);

/* Threads that ask for the same code wait for one compile. The site's context must be current. */
kernlet_status kl_module_take(kl_modules *modules, const kl_site *site, const kl_order *order,
                              int32_t threads, kl_module **out_module, kernlet_error *error);
void kl_module_return(kl_modules *modules, kl_module *module);

/* Keeps the module loaded for as long as the graph under capture lives. */
kernlet_status kl_module_lend_to_graph(kl_module *module, const kl_visit *visit,
                                       kernlet_error *error);

#endif
