#include "cuda/modules.h"

#include "cache/errand.h"

#include <stdlib.h>
#include <string.h>

enum { CACHED = 1, PER_GRAPH = 2 };

/* Enough to notice an expression that comes again, and few enough to search. */
enum { MAX_IDLE_PENDING = 64 };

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
        kl_errand_abandon(module->errand);
        kl_buffer_release(&module->source);
        if (atomic_fetch_sub(&module->graphs, CACHED) != CACHED)
            continue;
        if (module->library && !kl_driver_is_inherited()) {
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

cu_result kl_module_function(const kl_module *module, const char *entry, cu_function *out_function)
{
    cu_kernel kernel = NULL;
    const unsigned mode = kl_capture_relax();
    cu_result result = kl_cu.cuLibraryGetKernel(&kernel, module->library, entry);
    if (result == KL_CUDA_SUCCESS)
        result = kl_cu.cuKernelGetFunction(out_function, kernel);
    kl_capture_restore(mode);
    return result;
}

/* What one thread works on while a module is busy. Others see it only afterwards. */
typedef struct loading {
    kl_module draft;
    const char *entry;
} loading;

static kernlet_status load_image(void *user, const kl_code *code, kernlet_error *error)
{
    loading *task = user;
    kl_module *draft = &task->draft;
    cu_function function = NULL;
    const unsigned mode = kl_capture_relax();
    cu_result result =
        kl_cu.cuLibraryLoadData(&draft->library, code->image.data, NULL, NULL, 0, NULL, NULL, 0);
    /* Loading is lazy: only a function shows whether the driver accepts the image. */
    if (result == KL_CUDA_SUCCESS &&
        (result = kl_module_function(draft, task->entry, &function)) != KL_CUDA_SUCCESS)
        kl_cu.cuLibraryUnload(draft->library);
    kl_capture_restore(mode);
    if (result != KL_CUDA_SUCCESS)
        draft->library = NULL;
    draft->bytes = (int64_t)code->image.length;
    draft->compiler_version = code->compiler_version;

    const kernlet_status status = kl_checked(result, "loading a kernel", error);
    /* The codes from 700 up concern the context; those below, the image. */
    const bool is_refused =
        status == KERNLET_ERROR_DEVICE && result < KL_CUDA_ERROR_ILLEGAL_ADDRESS;
    return is_refused ? KERNLET_ERROR_COMPILE : status;
}

static bool has_anything_to_do(const kl_module *module, kl_haste haste)
{
    if (module->library)
        return false;
    if (haste == KL_AT_ANY_COST || !module->was_sought)
        return true;
    return module->errand ? kl_errand_is_done(module->errand)
                          : haste == KL_IN_BACKGROUND && !module->has_failed;
}

static kernlet_status advance(kl_supply *supply, const kl_module *module, const kl_demand *demand,
                              loading *task, kernlet_error *error)
{
    /* A key is the digest but for the target, which each look-up writes over. */
    const kl_order order = {&module->source, *demand->recipe, module->key};
    const kl_consumer consumer = {.arch = demand->site->arch,
                                  .driver_version = demand->site->driver_version,
                                  .load = load_image,
                                  .user = task,
                                  .never_compiles = demand->compile == KERNLET_COMPILE_NEVER};
    const bool must_succeed = demand->haste == KL_AT_ANY_COST;
    if (module->errand) {
        /* A background compile that failed troubles no call that can do without it. */
        const kernlet_status status =
            kl_errand_finish(module->errand, &consumer, must_succeed ? error : NULL);
        task->draft.has_failed = status != KERNLET_OK;
        return must_succeed ? status : KERNLET_OK;
    }
    if (must_succeed)
        return kl_supply_deliver(supply, &order, &consumer, error);

    bool is_found = false;
    if (!module->was_sought)
        KL_TRY(kl_supply_find(supply, &order, &consumer, &is_found, error));
    if (!is_found && demand->haste == KL_IN_BACKGROUND)
        task->draft.errand = kl_supply_begin(supply, &order, &consumer);
    return KERNLET_OK;
}

/* Threads share a compile's failure. Trying in turn would outlast Ctrl-C, and the timeout too. */
static kernlet_status await_turn(kl_modules *modules, const kl_module *module, kl_haste haste,
                                 kernlet_error *error)
{
    const int64_t failures = module->failures;
    /* Reading a cache is worth waiting for; another thread's compile is not. */
    while (module->is_busy && (haste == KL_AT_ANY_COST || !module->is_awaited)) {
        pthread_cond_wait(&modules->loaded, &modules->lock);
        if (haste == KL_AT_ANY_COST && module->failures != failures && !module->library)
            return KL_FAIL(error, KERNLET_ERROR_COMPILE, "%s", module->failure.message);
    }
    return KERNLET_OK;
}

kernlet_status kl_module_load(kl_modules *modules, kl_module *module, const kl_demand *demand,
                              bool *out_is_loaded, kernlet_error *error)
{
    pthread_mutex_lock(&modules->lock);
    kernlet_status status = await_turn(modules, module, demand->haste, error);
    if (status == KERNLET_OK && !module->is_busy && has_anything_to_do(module, demand->haste)) {
        kernlet_error failure;
        loading task = {.entry = demand->entry};
        module->is_busy = true;
        module->is_awaited = demand->haste == KL_AT_ANY_COST;
        pthread_mutex_unlock(&modules->lock);
        status = advance(modules->supply, module, demand, &task, &failure);
        if (status != KERNLET_OK && error)
            *error = failure;
        pthread_mutex_lock(&modules->lock);
        if (status == KERNLET_ERROR_COMPILE) {
            module->failures++;
            module->failure = failure;
        }
        module->library = task.draft.library;
        module->bytes = task.draft.bytes;
        module->compiler_version = task.draft.compiler_version;
        module->errand = task.draft.errand;
        module->has_failed |= task.draft.has_failed;
        module->was_sought |= status == KERNLET_OK;
        module->is_busy = false;
        if (module->library)
            kl_buffer_release(&module->source);
        pthread_cond_broadcast(&modules->loaded);
    }
    *out_is_loaded = module->library;
    pthread_mutex_unlock(&modules->lock);
    return status;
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

kernlet_status kl_module_take(kl_modules *modules, const kl_site *site, kl_buffer *source,
                              const kl_recipe *recipe, kl_module **out_module, kernlet_error *error)
{
    kl_module *module = NULL;
    if (!source->failed) {
        const kl_order order = kl_order_of(source, recipe);
        const kl_key key = kl_order_key(&order, (kl_arch){site->arch, false});
        pthread_mutex_lock(&modules->lock);
        module = *link_to(modules, &key);
        if (module) {
            module->holders++;
            modules->hits += module->library || module->is_busy;
        } else if ((module = malloc(sizeof *module))) {
            *module = (kl_module){.key = key, .holders = 1, .graphs = CACHED, .source = *source};
            *source = (kl_buffer){0};
            put_first(modules, module);
        }
        pthread_mutex_unlock(&modules->lock);
    }
    kl_buffer_release(source);
    *out_module = module;
    return module ? KERNLET_OK : KL_OUT_OF_MEMORY(error);
}

/* Takes the idle modules past the caps off the list, and returns them as a list of their own. */
static kl_module *evict(kl_modules *modules)
{
    kl_module *evicted = NULL;
    int64_t idle_bytes = 0;
    int64_t idle_pending = 0;
    for (kl_module **link = &modules->newest, *module; (module = *link);) {
        const bool is_idle = module->holders == 0 && module->graphs == CACHED;
        if (is_idle && (module->library ? (idle_bytes += module->bytes) > modules->max_idle_bytes
                                        : ++idle_pending > MAX_IDLE_PENDING)) {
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
