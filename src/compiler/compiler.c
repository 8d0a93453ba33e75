#include "compiler/compiler.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/util.h"
#include "compiler/exchange.h"
#include "compiler/nvrtc_places.h"
#include "compiler/survey.h"

enum { DEFAULT_TIMEOUT_MS = 120000 };

struct kl_compiler {
    kl_terms terms;
    char nvrtc[KL_PATH_SIZE];  /* "" for a search. */
    char worker[KL_PATH_SIZE]; /* "" for a search from `home`. */
    char home[KL_PATH_SIZE];   /* The folder of the library or program that holds this code. */
};

/* From the home folder: side by side; a build tree or a plain prefix; the configured prefix. */
static const char *const worker_folders[] = {"", "../libexec/kernlet/", KL_WORKER_FROM_LIBDIR "/"};

static void find_home(char home[KL_PATH_SIZE])
{
    Dl_info info;
    struct link_map *object = NULL;
    const bool is_library =
        dladdr1(worker_folders, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0];
    /* Background threads outlive a context, so dlclose() must not unmap a plug-in that links the
     * static library. */
    if (is_library)
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (realpath(is_library ? object->l_name : "/proc/self/exe", home))
        *strrchr(home, '/') = '\0';
    else
        home[0] = '\0';
}

static kernlet_status copy_path(char path[KL_PATH_SIZE], const char *text, const char *whose,
                                kernlet_error *error)
{
    if (snprintf(path, KL_PATH_SIZE, "%s", text ? text : "") >= KL_PATH_SIZE)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "the path of %s is longer than %d bytes",
                       whose, KL_PATH_SIZE - 1);
    return KERNLET_OK;
}

kernlet_status kl_compiler_open(const kernlet_context_options *options, kl_compiler **out_compiler,
                                kernlet_error *error)
{
    *out_compiler = NULL;
    kl_compiler *compiler = calloc(1, sizeof *compiler);
    if (!compiler)
        return KL_OUT_OF_MEMORY(error);
    compiler->terms.timeout_ms =
        options->compile_timeout_ms > 0 ? options->compile_timeout_ms : DEFAULT_TIMEOUT_MS;
    find_home(compiler->home);

    const char *nvrtc = options->nvrtc ? options->nvrtc : secure_getenv("KERNLET_NVRTC");
    kernlet_status status = copy_path(compiler->nvrtc, nvrtc, "NVRTC", error);
    if (status == KERNLET_OK)
        status = copy_path(compiler->worker, options->worker, "the worker", error);
    if (status == KERNLET_OK)
        *out_compiler = compiler;
    else
        free(compiler);
    return status;
}

void kl_compiler_close(kl_compiler *compiler) { free(compiler); }

/* The application may call setenv() at any time, so the environment follows the copy in one block.
 */
kl_compiler *kl_compiler_for_background(const kl_compiler *compiler,
                                        const atomic_bool *is_cancelled)
{
    size_t count = 0;
    size_t text_bytes = 0;
    for (; environ && environ[count]; count++)
        text_bytes += strlen(environ[count]) + 1;
    kl_compiler *copy = malloc(sizeof *copy + (count + 1) * sizeof(char *) + text_bytes);
    if (!copy)
        return NULL;

    char **variables = (char **)(copy + 1);
    char *next = (char *)(variables + count + 1);
    for (size_t i = 0; i < count; i++) {
        variables[i] = next;
        next = stpcpy(next, environ[i]) + 1;
    }
    variables[count] = NULL;
    *copy = *compiler;
    copy->terms.environment = variables;
    copy->terms.is_cancelled = is_cancelled;
    return copy;
}

static bool resolve(const char *folder, const char *below, const char *name,
                    char path[KL_PATH_SIZE])
{
    char candidate[KL_PATH_SIZE];
    return folder[0] &&
           snprintf(candidate, sizeof candidate, "%s/%s%s", folder, below, name) < KL_PATH_SIZE &&
           realpath(candidate, path);
}

const char *kl_compiler_bundled_cache(const kl_compiler *compiler, char path[KL_PATH_SIZE])
{
    char named[KL_PATH_SIZE];
    bool found = false;
    if (realpath(compiler->worker, named)) {
        *strrchr(named, '/') = '\0';
        found = resolve(named, "", "cache", path);
    } else {
        /* Backwards, since a folder of this name beside a program may well be the program's own. */
        for (size_t i = KL_COUNT_OF(worker_folders); i-- > 0 && !found;)
            found = resolve(compiler->home, worker_folders[i], "cache", path);
    }
    if (!found)
        path[0] = '\0';
    return path;
}

static kernlet_status find_worker(const kl_compiler *compiler, char path[KL_PATH_SIZE],
                                  kernlet_error *error)
{
    if (compiler->worker[0]) {
        if (!realpath(compiler->worker, path) || access(path, X_OK) != 0)
            return KL_FAIL(error, KERNLET_ERROR_COMPILE, "cannot start the worker %s: %s",
                           compiler->worker, strerror(errno));
        return KERNLET_OK;
    }
    for (size_t i = 0; i < KL_COUNT_OF(worker_folders); i++)
        if (resolve(compiler->home, worker_folders[i], "kernlet-worker", path))
            return KERNLET_OK;
    return KL_FAIL(error, KERNLET_ERROR_COMPILE,
                   "the program kernlet-worker is in neither %s nor %s/" KL_WORKER_FROM_LIBDIR
                   "; install it there, or name it in the context option 'worker'",
                   compiler->home, compiler->home);
}

static void print_archs(const kl_reply *reply, kl_buffer *text)
{
    for (int32_t i = 0; i < reply->arch_count; i++)
        kl_buffer_print(text, "%ssm_%d", i > 0 ? "," : "", reply->archs[i]);
}

static kernlet_status judge(const kl_request *request, const kl_reply *reply, kl_buffer *payload,
                            kernlet_error *error)
{
    switch (reply->outcome) {
    case KL_OUTCOME_NO_NVRTC:
        return KL_FAIL(error, KERNLET_ERROR_NOT_CACHED, "%s", payload->data);
    case KL_OUTCOME_UNKNOWN_ARCH:
        print_archs(reply, payload);
        return KL_FAIL(error, KERNLET_ERROR_COMPILE,
                       "NVRTC %d.%d cannot compile kernels for %s; it can for %s",
                       KL_VERSION_PARTS(reply->version), request->target, payload->data);
    case KL_OUTCOME_FAILED:
        return KL_FAIL(error, KERNLET_ERROR_COMPILE, "NVRTC %d.%d failed to compile for %s: %s",
                       KL_VERSION_PARTS(reply->version), request->target, payload->data);
    default:
        break;
    }
    const bool is_sound = request->is_ptx ? strstr(payload->data, ".version") != NULL
                                          : strncmp(payload->data, ELFMAG, SELFMAG) == 0;
    if (request->source_length > 0 && !is_sound)
        return KL_FAIL(error, KERNLET_ERROR_COMPILE, "the worker's answer is not code for %s",
                       request->target);
    return KERNLET_OK;
}

/* A task for a worker, and what came of it. */
typedef struct task {
    const kl_buffer *source; /* NULL only asks about NVRTC. */
    kl_arch arch;
    int32_t math;
    int32_t preferred_major;
    bool is_urgent;
    kl_reply reply;
} task;

int32_t kl_preferred_nvrtc(int32_t driver_version)
{
    return driver_version > 0 && driver_version < 13000 ? 12 : 13;
}

/* KERNLET_ERROR_NOT_CACHED means that the worker or NVRTC is missing. */
static kernlet_status run(const kl_compiler *compiler, task *work, kl_buffer *result,
                          kernlet_error *error)
{
    char worker[KL_PATH_SIZE];
    if (find_worker(compiler, worker, error) != KERNLET_OK)
        return KERNLET_ERROR_NOT_CACHED;
    if (work->source && work->source->failed)
        return KL_OUT_OF_MEMORY(error);

    kl_request request = {.greeting = KL_GREETING,
                          .source_length = work->source ? (int32_t)work->source->length : 0,
                          .preferred_major = work->preferred_major,
                          .arch = work->arch.number,
                          .is_ptx = work->arch.is_ptx};
    kl_arch_name(work->arch, request.target);
    snprintf(request.options, sizeof request.options, "%s", kl_math_options(work->math));
    memcpy(request.nvrtc, compiler->nvrtc, sizeof request.nvrtc);

    kl_terms terms = compiler->terms;
    terms.is_urgent = work->is_urgent;
    kl_buffer payload = {0};
    kernlet_status status =
        kl_exchange(worker, &terms, &request, work->source ? work->source->data : NULL,
                    &work->reply, &payload, error);
    if (status == KERNLET_OK)
        status = judge(&request, &work->reply, &payload, error);
    else
        work->reply.outcome = KL_OUTCOME_FAILED;
    if (status == KERNLET_OK) {
        kl_buffer_append(result, payload.data, payload.length);
        if (result->failed)
            status = KL_OUT_OF_MEMORY(error);
    }
    kl_buffer_release(&payload);
    return status;
}

/* For callers that asked for the compiler itself, a missing one is a failure like any other. */
static kernlet_status run_or_fail(const kl_compiler *compiler, task *work, kl_buffer *result,
                                  kernlet_error *error)
{
    kernlet_status status = run(compiler, work, result, error);
    if (status == KERNLET_ERROR_NOT_CACHED) {
        status = KERNLET_ERROR_COMPILE;
        if (error)
            error->status = status;
    }
    return status;
}

kernlet_status kl_compile(kl_compiler *compiler, const kl_buffer *source, kl_arch arch,
                          int32_t math, kl_buffer *image, int32_t *out_version,
                          kernlet_error *error)
{
    task work = {
        .source = source, .arch = arch, .math = math, .preferred_major = kl_preferred_nvrtc(0)};
    KL_TRY(run_or_fail(compiler, &work, image, error));
    if (out_version)
        *out_version = work.reply.version;
    return KERNLET_OK;
}

/* For a GPU that NVRTC does not know: its family's first cubin, else the latest earlier PTX. */
static bool choose_substitute(const kl_reply *reply, int32_t gpu, kl_arch *out_arch)
{
    bool found = false;
    for (int32_t i = 0; i < reply->arch_count && reply->archs[i] < gpu; i++) {
        *out_arch = (kl_arch){reply->archs[i], .is_ptx = reply->archs[i] / 10 != gpu / 10};
        found = true;
        if (!out_arch->is_ptx)
            break;
    }
    return found;
}

kernlet_status kl_compile_for_gpu(kl_compiler *compiler, const kl_buffer *source, int32_t gpu,
                                  int32_t driver_version, int32_t math, kl_code *code,
                                  kernlet_error *error)
{
    if (gpu < KL_OLDEST_ARCH)
        return KL_FAIL(error, KERNLET_ERROR_COMPILE,
                       "this GPU (sm_%d) is too old: kernlet needs sm_%d or later", gpu,
                       KL_OLDEST_ARCH);
    task work = {.source = source,
                 .arch = {gpu, false},
                 .math = math,
                 .preferred_major = kl_preferred_nvrtc(driver_version),
                 .is_urgent = true};
    kernlet_status status = run(compiler, &work, &code->image, error);
    if (work.reply.outcome == KL_OUTCOME_UNKNOWN_ARCH) {
        if (!choose_substitute(&work.reply, gpu, &work.arch))
            return KL_FAIL(error, KERNLET_ERROR_COMPILE,
                           "this GPU (sm_%d, with a driver for CUDA %d.%d) is too old for NVRTC "
                           "%d.%d, which begins at sm_%d; set KERNLET_NVRTC to an older NVRTC",
                           gpu, KL_VERSION_PARTS(driver_version),
                           KL_VERSION_PARTS(work.reply.version), work.reply.archs[0]);
        status = run(compiler, &work, &code->image, error);
    }
    code->arch = work.arch;
    code->compiler_version = work.reply.version;
    return status;
}

kernlet_status kl_compiler_identify(const kl_compiler *compiler, int32_t preferred_major,
                                    int32_t *out_version, char path[KL_PATH_SIZE])
{
    task work = {.preferred_major = preferred_major};
    kl_buffer loaded = {0};
    const kernlet_status status = run(compiler, &work, &loaded, NULL);
    if (status == KERNLET_OK)
        snprintf(path, KL_PATH_SIZE, "%s", loaded.data);
    *out_version = work.reply.version;
    kl_buffer_release(&loaded);
    return status;
}

static bool survey_candidate(const char *path, void *user)
{
    kl_buffer *facts = user;
    if (path)
        kl_survey_library(path, facts);
    else
        facts->failed = true;
    return facts->failed;
}

void kl_compiler_survey(const kl_compiler *compiler, int32_t preferred_major, const char *loaded,
                        kl_buffer *facts)
{
    char worker[KL_PATH_SIZE];
    if (find_worker(compiler, worker, NULL) != KERNLET_OK)
        return;
    if (compiler->nvrtc[0])
        kl_survey_library(compiler->nvrtc, facts);
    else
        kl_nvrtc_search(preferred_major, worker, survey_candidate, facts);
    kl_survey_library(loaded, facts);
}

kernlet_status kl_compiler_describe(kl_compiler *compiler, int32_t topic, kl_buffer *text,
                                    kernlet_error *error)
{
    if (topic == KERNLET_INFO_WORKER) {
        char worker[KL_PATH_SIZE];
        KL_TRY(find_worker(compiler, worker, error));
        kl_buffer_print(text, "%s", worker);
    } else {
        task work = {.preferred_major = kl_preferred_nvrtc(0)};
        kl_buffer path = {0};
        KL_TRY(run_or_fail(compiler, &work, &path, error));
        if (topic == KERNLET_INFO_NVRTC)
            kl_buffer_print(text, "%d.%d (%s)", KL_VERSION_PARTS(work.reply.version), path.data);
        else
            print_archs(&work.reply, text);
        kl_buffer_release(&path);
    }
    return text->failed ? KL_OUT_OF_MEMORY(error) : KERNLET_OK;
}
