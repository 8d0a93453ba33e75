#include "compiler/nvrtc_places.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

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

static void add_matches(const char *root, size_t root_length, const char *folders, const char *file,
                        kl_buffer *paths)
{
    kl_buffer pattern = {0};
    for (size_t i = 0; i < root_length; i++)
        kl_buffer_print(&pattern, "%s%c", strchr("*?[]{},\\", root[i]) ? "\\" : "", root[i]);
    kl_buffer_print(&pattern, "%s/%s", folders, file);

    glob_t matches;
    const int outcome =
        pattern.failed ? GLOB_NOSPACE : glob(pattern.data, GLOB_BRACE, NULL, &matches);
    if (outcome == 0) {
        for (size_t i = 0; i < matches.gl_pathc; i++)
            kl_buffer_append(paths, matches.gl_pathv[i], strlen(matches.gl_pathv[i]) + 1);
        globfree(&matches);
    }
    paths->failed |= outcome == GLOB_NOSPACE;
    kl_buffer_release(&pattern);
}

static void add_places(const char *file, const char *worker, kl_buffer *paths)
{
    for (size_t i = 0; i < KL_COUNT_OF(places); i++) {
        const char *pattern = places[i].pattern;
        const char *root = places[i].variable ? secure_getenv(places[i].variable) : "";
        if (places[i].root == ROOT_LOADER)
            kl_buffer_append(paths, file, strlen(file) + 1);
        else if (places[i].root != ROOT_WORKER && root)
            add_matches(root, strlen(root), pattern, file, paths);
        else if (places[i].root == ROOT_WORKER && worker)
            add_matches(worker, (size_t)(strrchr(worker, '/') - worker), pattern, file, paths);
    }
}

void kl_nvrtc_candidates(int preferred_major, const char *worker, kl_buffer *paths)
{
    static const char *const files[] = {"libnvrtc.so.13", "libnvrtc.so.12"};
    add_places(files[preferred_major == 12], worker, paths);
    add_places(files[preferred_major != 12], worker, paths);
}
