#include "compiler/nvrtc_places.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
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

static bool visit_matches(const char *root, size_t root_length, const char *folders,
                          const char *file, kl_nvrtc_visitor *visit, void *user)
{
    kl_buffer pattern = {0};
    for (size_t i = 0; i < root_length; i++)
        kl_buffer_print(&pattern, "%s%c", strchr("*?[]{},\\", root[i]) ? "\\" : "", root[i]);
    kl_buffer_print(&pattern, "%s/%s", folders, file);

    glob_t matches;
    const int outcome =
        pattern.failed ? GLOB_NOSPACE : glob(pattern.data, GLOB_BRACE, NULL, &matches);
    kl_buffer_release(&pattern);
    if (outcome != 0)
        return outcome == GLOB_NOSPACE && visit(NULL, user);
    bool has_ended = false;
    for (size_t i = 0; i < matches.gl_pathc && !has_ended; i++)
        has_ended = visit(matches.gl_pathv[i], user);
    globfree(&matches);
    return has_ended;
}

static bool visit_places(const char *file, const char *worker, kl_nvrtc_visitor *visit, void *user)
{
    bool has_ended = false;
    for (size_t i = 0; i < KL_COUNT_OF(places) && !has_ended; i++) {
        const char *pattern = places[i].pattern;
        const char *root = places[i].variable ? secure_getenv(places[i].variable) : "";
        if (places[i].root == ROOT_LOADER)
            has_ended = visit(file, user);
        else if (places[i].root != ROOT_WORKER && root)
            has_ended = visit_matches(root, strlen(root), pattern, file, visit, user);
        else if (places[i].root == ROOT_WORKER && worker)
            has_ended = visit_matches(worker, (size_t)(strrchr(worker, '/') - worker), pattern,
                                      file, visit, user);
    }
    return has_ended;
}

bool kl_nvrtc_search(int preferred_major, const char *worker, kl_nvrtc_visitor *visit, void *user)
{
    static const char *const files[] = {"libnvrtc.so.13", "libnvrtc.so.12"};
    return visit_places(files[preferred_major == 12], worker, visit, user) ||
           visit_places(files[preferred_major != 12], worker, visit, user);
}
