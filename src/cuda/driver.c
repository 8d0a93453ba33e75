#include "cuda/driver.h"

#include "base/util.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* Asking for a fixed version keeps every prototype the same under newer drivers. */
enum { API_VERSION = 12000 };

kl_driver kl_cu;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static const char *load_failure;
static atomic_bool was_started_at_fork;
static bool is_inherited;

static void before_fork(void)
{
    cu_context current;
    was_started_at_fork = is_inherited || kl_cu.cuCtxGetCurrent(&current) == KL_CUDA_SUCCESS;
}

static void in_child(void) { is_inherited = was_started_at_fork; }

static const char *find_functions(void)
{
#define ENTRY(name, version, parameters) {#name, offsetof(kl_driver, name)},
    static const struct {
        const char *name;
        size_t offset;
    } entries[] = {KL_CUDA_FUNCTIONS(ENTRY)};
    static const char too_old[] = "the NVIDIA driver is too old or is a stub: CUDA 12 needs "
                                  "driver 525 or later";

    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return "no NVIDIA driver was found (libcuda.so.1): install driver 525 or later";

    cu_result (*find)(const char *, void **, int, uint64_t, unsigned *);
    void *symbol = dlsym(library, "cuGetProcAddress_v2");
    if (!symbol)
        return too_old;
    memcpy(&find, &symbol, sizeof find);

    for (size_t i = 0; i < KL_COUNT_OF(entries); i++) {
        if (find(entries[i].name, &symbol, API_VERSION, 0, NULL) != KL_CUDA_SUCCESS || !symbol)
            return too_old;
        memcpy((char *)&kl_cu + entries[i].offset, &symbol, sizeof symbol);
    }
    return pthread_atfork(before_fork, NULL, in_child) ? "out of host memory" : NULL;
}

static void load(void) { load_failure = find_functions(); }

bool kl_driver_load(void)
{
    pthread_once(&once, load);
    return !load_failure;
}

bool kl_driver_is_inherited(void) { return is_inherited; }

kernlet_status kl_driver_start(kernlet_error *error)
{
    if (!kl_driver_load())
        return KL_FAIL(error, KERNLET_ERROR_DEVICE, "%s", load_failure);
    if (is_inherited)
        return KL_FAIL(error, KERNLET_ERROR_DEVICE,
                       "the GPU cannot be used after fork, because the parent had already "
                       "initialised CUDA: start a fresh process, or fork before any GPU work");
    return kl_checked(kl_cu.cuInit(0), "starting", error);
}

void kl_driver_describe(cu_result result, const char *doing, kernlet_error *error)
{
    const char *reason = NULL;
    kl_cu.cuGetErrorString(result, &reason);
    kl_describe(
        error, result == KL_CUDA_ERROR_OUT_OF_MEMORY ? KERNLET_ERROR_MEMORY : KERNLET_ERROR_DEVICE,
        "CUDA failed while %s: %s (error %u)", doing, reason ? reason : "unknown error", result);
}

unsigned kl_capture_relax(void)
{
    unsigned mode = KL_CU_STREAM_CAPTURE_MODE_RELAXED;
    kl_cu.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void kl_capture_restore(unsigned mode) { kl_cu.cuThreadExchangeStreamCaptureMode(&mode); }
