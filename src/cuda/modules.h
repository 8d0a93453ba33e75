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
    cu_library library; /* NULL while the code is pending. */
    int32_t compiler_version;
    int64_t bytes;
    int32_t holders;
    atomic_int graphs; /* Twice their number, plus 1 while the cache has the module. */

    /* These serve it while it is pending. */
    kl_buffer source;
    struct kl_errand *errand;
    atomic_bool was_wanted; /* A call has run without it. */
    bool is_busy;           /* A thread is loading it, */
    bool is_awaited;        /* and will wait for the compiler. */
    bool was_sought;        /* In the cache folders. */
    bool has_failed;        /* In the background. */
    int64_t failures;       /* Of compiles that were waited for, */
    kernlet_error failure;  /* and the latest of them. */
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

/* Finds the module for a source, or adds it as pending. Releases `source`, even after failure. */
kernlet_status kl_module_take(kl_modules *modules, const kl_site *site, kl_buffer *source,
                              const kl_recipe *recipe, kl_module **out_module,
                              kernlet_error *error);

typedef enum kl_haste {
    KL_IF_AT_HAND,    /* From a cache folder, or a background compile that has ended. */
    KL_IN_BACKGROUND, /* Failing that, begin such a compile. */
    KL_AT_ANY_COST    /* Or wait for one, unless the policy is KERNLET_COMPILE_NEVER. */
} kl_haste;

typedef struct kl_demand {
    const kl_site *site; /* Whose context must be current. */
    const kl_recipe *recipe;
    const char *entry; /* A kernel by which to try the image. */
    int32_t compile;   /* KERNLET_COMPILE_*. */
    kl_haste haste;
} kl_demand;

/* Threads that demand the same code share one compile, and its failure. */
kernlet_status kl_module_load(kl_modules *modules, kl_module *module, const kl_demand *demand,
                              bool *out_is_loaded, kernlet_error *error);

/* Of a loaded module, for the current context. */
cu_result kl_module_function(const kl_module *module, const char *entry, cu_function *out_function);

void kl_module_return(kl_modules *modules, kl_module *module);

/* Keeps the module loaded for as long as the graph under capture lives. */
kernlet_status kl_module_lend_to_graph(kl_module *module, const kl_visit *visit,
                                       kernlet_error *error);

#endif
