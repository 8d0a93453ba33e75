#include "compiler/nvrtc_loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/nvrtc_places.h"

#define HOW_TO_GET_NVRTC                                                                           \
    "install the CUDA toolkit, conda's cuda-nvrtc, or pip's nvidia-cuda-nvrtc (for CUDA 12, "      \
    "nvidia-cuda-nvrtc-cu12), or set KERNLET_NVRTC to the library's path"

/* NVRTC opens its builtins by bare name, which misses a sibling that is off the loader's path. */
static bool load_builtins(const kl_nvrtc *nvrtc, int major, int minor, kl_buffer *problem)
{
    char name[64];
    snprintf(name, sizeof name, "libnvrtc-builtins.so.%d.%d", major, minor);

    const char *slash = strrchr(nvrtc->path, '/');
    char sibling[PATH_MAX + sizeof name];
    snprintf(sibling, sizeof sibling, "%.*s%s", slash ? (int)(slash + 1 - nvrtc->path) : 0,
             nvrtc->path, name);
    if (dlopen(sibling, RTLD_LAZY) || dlopen(name, RTLD_LAZY))
        return true;
    kl_buffer_print(problem, "%s needs %s beside it", nvrtc->path, name);
    return false;
}

static bool bind_functions(void *library, const char *path, kl_nvrtc *nvrtc, kl_buffer *problem)
{
#define KL_BIND(result, name, parameters)                                                          \
    if (!(nvrtc->name = dlsym(library, #name))) {                                                  \
        kl_buffer_print(problem, "%s is not NVRTC: it has no " #name, path);                       \
        return false;                                                                              \
    }
    KL_NVRTC_FUNCTIONS(KL_BIND)
#undef KL_BIND
    return true;
}

/* Takes a library that dlopen() gave, and closes it if it cannot be used. */
static bool adopt(void *library, const char *path, kl_nvrtc *nvrtc, kl_buffer *problem)
{
    kl_buffer_release(problem);
    if (bind_functions(library, path, nvrtc, problem)) {
        Dl_info info;
        nvrtc->path = dladdr(nvrtc->nvrtcVersion, &info) ? info.dli_fname : "NVRTC";

        int major = 0;
        int minor = 0;
        nvrtc->nvrtcVersion(&major, &minor);
        nvrtc->version = major * 1000 + minor * 10;
        if (major < 12)
            kl_buffer_print(problem, "%s is version %d.%d, and kernlet needs 12 or later", path,
                            major, minor);
        else if (load_builtins(nvrtc, major, minor, problem))
            return true;
    }
    dlclose(library);
    return false;
}

typedef struct attempt {
    kl_nvrtc *nvrtc;
    kl_buffer *problem;
} attempt;

static bool try_path(const char *path, void *user)
{
    const attempt *work = user;
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    return library && adopt(library, path, work->nvrtc, work->problem);
}

bool kl_nvrtc_load(const char *named, int preferred_major, kl_nvrtc *nvrtc, kl_buffer *problem)
{
    if (*named) {
        void *library = dlopen(named, RTLD_LAZY);
        if (!library)
            kl_buffer_print(problem, "cannot load NVRTC: %s", dlerror());
        else if (adopt(library, named, nvrtc, problem))
            return true;
    } else {
        char worker[PATH_MAX];
        if (kl_nvrtc_search(preferred_major, realpath("/proc/self/exe", worker), try_path,
                            &(attempt){nvrtc, problem}))
            return true;
        if (problem->length == 0)
            kl_buffer_print(problem, "NVRTC (libnvrtc.so.13 or libnvrtc.so.12) was not found");
    }
    kl_buffer_print(problem, "; " HOW_TO_GET_NVRTC);
    return false;
}
