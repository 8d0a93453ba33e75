#include "cuda/modules.h"

#include "cuda/emit.h"

#include <stdlib.h>
#include <string.h>

enum { CACHED = 1, PER_GRAPH = 2 };

void kl_modules_open(kl_modules *modules, kl_supply *supply, int64_t max_idle_bytes)
{
    *modules = (kl_modules){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .loaded = PTHREAD_COND_INITIALIZER,
                            .supply = supply,
                            .max_idle_bytes = max_idle_bytes};
}

/* The driver lets queued launches finish first. Code that a graph still holds stays loaded. */
static void unload_all(kl_module *module)
{
    for (kl_module *next; module; module = next) {
        next = module->next;
        if (atomic_fetch_sub(&module->graphs, CACHED) != CACHED)
            continue;
        if (!kl_driver_is_inherited()) {
            const unsigned mode = kl_capture_relax();
            kl_cu.cuLibraryUnload(module->library);
            kl_capture_restore(mode);
        }
        free(module);
    }
}

void kl_modules_close(kl_modules *modules)
{
    unload_all(modules->newest);
    modules->newest = NULL;
}

typedef struct loading {
    kl_module *module;
    int32_t threads;
} loading;

static kernlet_status load_image(void *user, const kl_code *code, kernlet_error *error)
{
    const kl_buffer *image = &code->image;
    const loading *task = user;
    kl_module *module = task->module;
    cu_function function = NULL;
    const unsigned mode = kl_capture_relax();
    cu_result result =
        kl_cu.cuLibraryLoadData(&module->library, image->data, NULL, NULL, 0, NULL, NULL, 0);
    if (result == KL_CUDA_SUCCESS) {
        result = kl_cu.cuLibraryGetKernel(&module->kernel, module->library, KL_ENTRY_POINT);
        /* Loading is lazy: only this shows whether the driver accepts the image. */
        if (result == KL_CUDA_SUCCESS)
            result = kl_cu.cuKernelGetFunction(&function, module->kernel);
        if (result == KL_CUDA_SUCCESS)
            result = kl_cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &module->blocks_per_multiprocessor, function, task->threads, 0);
        if (result != KL_CUDA_SUCCESS)
            kl_cu.cuLibraryUnload(module->library);
    }
    kl_capture_restore(mode);
    module->bytes = (int64_t)image->length;

    const kernlet_status status = kl_checked(result, "loading a kernel", error);
    /* The codes from 700 up concern the context; those below, the image. */
    const bool is_refused =
        status == KERNLET_ERROR_DEVICE && result < KL_CUDA_ERROR_ILLEGAL_ADDRESS;
    return is_refused ? KERNLET_ERROR_COMPILE : status;
}

static kernlet_status load(kl_modules *modules, const kl_site *site, const kl_order *order,
                           loading task, kernlet_error *error)
{
    kl_consumer consumer = {.arch = site->arch, .load = load_image, .user = &task};
    KL_TRY(kl_checked(kl_cu.cuDriverGetVersion(&consumer.driver_version), "giving its version",
                      error));
    return kl_supply_deliver(modules->supply, order, &consumer, error);
}

/* The link that points to the module with this key, or the NULL one at the end. */
static kl_module **link_to(kl_modules *modules, const kl_key *key)
{
    kl_module **link = &modules->newest;
    while (*link && memcmp(&(*link)->key, key, sizeof *key) != 0)
        link = &(*link)->next;
    return link;
}

static void put_first(kl_modules *modules, kl_module *module)
{
    module->next = modules->newest;
    modules->newest = module;
}

kernlet_status kl_module_take(kl_modules *modules, const kl_site *site, const kl_order *order,
                              int32_t threads, kl_module **out_module, kernlet_error *error)
{
    const kl_key key = kl_order_key(order, (kl_arch){site->arch, false});
    pthread_mutex_lock(&modules->lock);
    kl_module *module = *link_to(modules, &key);
    while (module && module->is_loading) {
        pthread_cond_wait(&modules->loaded, &modules->lock);
        module = *link_to(modules, &key);
    }

    kernlet_status status = KERNLET_OK;
    if (module) {
        module->holders++;
        modules->hits++;
    } else if (!(module = malloc(sizeof *module))) {
        status = KL_OUT_OF_MEMORY(error);
    } else {
        *module = (kl_module){.key = key, .holders = 1, .graphs = CACHED, .is_loading = true};
        put_first(modules, module);
        pthread_mutex_unlock(&modules->lock);
        status = load(modules, site, order, (loading){module, threads}, error);
        pthread_mutex_lock(&modules->lock);
        module->is_loading = false;
        if (status != KERNLET_OK) {
            *link_to(modules, &key) = module->next;
            free(module);
            module = NULL;
        }
        pthread_cond_broadcast(&modules->loaded);
    }
    pthread_mutex_unlock(&modules->lock);
    *out_module = module;
    return status;
}

/* Takes the idle modules past the cap off the list, and returns them as a list of their own. */
static kl_module *evict(kl_modules *modules)
{
    kl_module *evicted = NULL;
    int64_t idle_bytes = 0;
    for (kl_module **link = &modules->newest, *module; (module = *link);) {
        const bool is_idle = module->holders == 0 && module->graphs == CACHED;
        idle_bytes += is_idle ? module->bytes : 0;
        if (is_idle && idle_bytes > modules->max_idle_bytes) {
            *link = module->next;
            module->next = evicted;
            evicted = module;
        } else {
            link = &module->next;
        }
    }
    return evicted;
}

void kl_module_return(kl_modules *modules, kl_module *module)
{
    /* A thread that did not survive the fork may hold the lock. */
    if (kl_driver_is_inherited())
        return;
    pthread_mutex_lock(&modules->lock);
    module->holders--;
    *link_to(modules, &module->key) = module->next;
    put_first(modules, module);
    kl_module *evicted = evict(modules);
    pthread_mutex_unlock(&modules->lock);
    unload_all(evicted);
}

static void on_graph_destroyed(void *object)
{
    kl_module *module = object;
    if (atomic_fetch_sub(&module->graphs, PER_GRAPH) == PER_GRAPH)
        free(module);
}

kernlet_status kl_module_lend_to_graph(kl_module *module, const kl_visit *visit,
                                       kernlet_error *error)
{
    module->graphs += PER_GRAPH;
    return kl_graph_hold(visit, module, on_graph_destroyed, error);
}
