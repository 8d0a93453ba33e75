#include "compiler/nvrtc_loader.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define HOW_TO_GET_NVRTC                                                                           \
    "install the CUDA toolkit, conda's cuda-nvrtc, or pip's nvidia-cuda-nvrtc (for CUDA 12, "      \
    "nvidia-cuda-nvrtc-cu12), or set KERNLET_NVRTC to the library's path"

#define WHEEL "/nvidia/{cu13,cuda_nvrtc}/lib"
#define PYTHON_WHEEL "/lib/python3*/{site,dist}-packages" WHEEL

typedef enum place_root { ROOT_LOADER, ROOT_WORKER, ROOT_VARIABLE, ROOT_SYSTEM } place_root;

/* In order of preference. A wheel beside kernlet's own was installed for it, so it comes first. */
static const struct {
    place_root root;
    const char *variable;
    const char *pattern;
} places[] = {
    {ROOT_WORKER, NULL, "/{..,../..}" WHEEL},
    {ROOT_LOADER, NULL, NULL},
    {ROOT_VARIABLE, "CUDA_HOME", "/{lib64,lib}"},
    {ROOT_VARIABLE, "CUDA_PATH", "/{lib64,lib}"},
    {ROOT_VARIABLE, "VIRTUAL_ENV", PYTHON_WHEEL},
    {ROOT_VARIABLE, "CONDA_PREFIX", "{/lib," PYTHON_WHEEL "}"},
    {ROOT_WORKER, NULL, "/../../lib"},
    {ROOT_SYSTEM, NULL, "/{usr/local/cuda,usr/local/cuda-*,opt/cuda}/lib64"},
    {ROOT_VARIABLE, "HOME", "/.local" PYTHON_WHEEL},
    {ROOT_SYSTEM, NULL, "/usr/local" PYTHON_WHEEL},
};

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

static bool try_path(const char *path, kl_nvrtc *nvrtc, kl_buffer *problem)
{
    void *library = dlopen(path, RTLD_LAZY);
    return library && adopt(library, path, nvrtc, problem);
}

static bool try_pattern(const char *root, const char *folders, const char *file, kl_nvrtc *nvrtc,
                        kl_buffer *problem)
{
    kl_buffer pattern = {0};
    for (; *root; root++)
        kl_buffer_print(&pattern, "%s%c", strchr("*?[]{},\\", *root) ? "\\" : "", *root);
    kl_buffer_print(&pattern, "%s/%s", folders, file);

    bool loaded = false;
    glob_t matches;
    if (!pattern.failed && glob(pattern.data, GLOB_BRACE, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc && !loaded; i++)
            loaded = try_path(matches.gl_pathv[i], nvrtc, problem);
        globfree(&matches);
    }
    kl_buffer_release(&pattern);
    return loaded;
}

static bool search(int major, kl_nvrtc *nvrtc, kl_buffer *problem)
{
    char file[32];
    snprintf(file, sizeof file, "libnvrtc.so.%d", major);

    char worker[PATH_MAX];
    const char *worker_folder = realpath("/proc/self/exe", worker);
    if (worker_folder)
        *strrchr(worker, '/') = '\0';

    for (size_t i = 0; i < KL_COUNT_OF(places); i++) {
        const char *root = NULL;
        switch (places[i].root) {
        case ROOT_LOADER:
            if (try_path(file, nvrtc, problem))
                return true;
            break;
        case ROOT_WORKER:
            root = worker_folder;
            break;
        case ROOT_VARIABLE:
            root = secure_getenv(places[i].variable);
            break;
        case ROOT_SYSTEM:
            root = "";
            break;
        }
        if (root && try_pattern(root, places[i].pattern, file, nvrtc, problem))
            return true;
    }
    return false;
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
        if (search(preferred_major, nvrtc, problem) ||
            search(preferred_major == 12 ? 13 : 12, nvrtc, problem))
            return true;
        if (problem->length == 0)
            kl_buffer_print(problem, "NVRTC (libnvrtc.so.13 or libnvrtc.so.12) was not found");
    }
    kl_buffer_print(problem, "; " HOW_TO_GET_NVRTC);
    return false;
}
