#include "api/context.h"

#include "api/sized.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MEMORY_CACHE_BYTES = 64 << 20 };

const char *kernlet_version(void) { return KL_VERSION; }

void kernlet_text_free(char *text) { free(text); }

kernlet_status kl_hand_over(kernlet_status status, kl_buffer *text, char **out_text,
                            kernlet_error *error)
{
    if (status == KERNLET_OK && !kl_buffer_extend(text, 0))
        status = KL_OUT_OF_MEMORY(error);
    if (status != KERNLET_OK)
        kl_buffer_release(text);
    *out_text = text->data;
    return status;
}

kernlet_status kl_resolve_math(int32_t *math, int32_t fallback, kernlet_error *error)
{
    if (*math < KERNLET_MATH_DEFAULT || *math > KERNLET_MATH_FAST)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_MATH_* mode", *math);
    if (*math == KERNLET_MATH_DEFAULT)
        *math = fallback;
    return KERNLET_OK;
}

kernlet_status kl_resolve_compile(int32_t *compile, int32_t fallback, kernlet_error *error)
{
    if (*compile < KERNLET_COMPILE_DEFAULT || *compile > KERNLET_COMPILE_BACKGROUND)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_COMPILE_* policy",
                       *compile);
    if (*compile == KERNLET_COMPILE_DEFAULT)
        *compile = fallback;
    return KERNLET_OK;
}

static kernlet_status choose_device(kernlet_context *context, const char *name,
                                    kernlet_error *error)
{
    context->device = KL_ANY_DEVICE;
    if (strcmp(name, "auto") == 0 || strcmp(name, "cpu") == 0) {
        context->domain = name[0] == 'a' ? KL_DOMAIN_AUTO : KL_DOMAIN_CPU;
        return KERNLET_OK;
    }

    const char *number = strncmp(name, "cuda:", 5) == 0 ? name + 5 : "";
    const size_t digits = strspn(number, "0123456789");
    if (digits > 0 && digits < 6 && number[digits] == '\0')
        context->device = (int)strtol(number, NULL, 10);
    else if (strcmp(name, "cuda") != 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "unknown device '%s': use auto, cpu, cuda or cuda:N", name);

    context->domain = KL_DOMAIN_CUDA;
    int count = 0;
    KL_TRY(kl_driver_start(error));
    KL_TRY(kl_checked(kl_cu.cuDeviceGetCount(&count), "counting the GPUs", error));
    if (context->device >= count)
        return KL_FAIL(error, KERNLET_ERROR_DEVICE, "there is no GPU %d: this machine has %d",
                       context->device, count);
    return KERNLET_OK;
}

static kernlet_status configure(kernlet_context *context, const char *device,
                                const kernlet_context_options *options, kernlet_error *error)
{
    context->compile = options->compile;
    KL_TRY(kl_resolve_compile(&context->compile, KERNLET_COMPILE_BACKGROUND, error));
    if (options->threads < 0 || options->disk_cache_bytes < 0 || options->memory_cache_bytes < 0 ||
        options->compile_timeout_ms < 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "a thread count, cache size or timeout in the options is negative");
    context->math = options->math;
    KL_TRY(kl_resolve_math(&context->math, KERNLET_MATH_IEEE, error));
    KL_TRY(choose_device(context, device ? device : "auto", error));
    KL_TRY(kl_cpu_open(options->threads, &context->cpu, error));
    KL_TRY(kl_supply_open(options, &context->supply, error));
    kl_modules_open(&context->depot.modules, context->supply,
                    options->memory_cache_bytes ? options->memory_cache_bytes
                                                : DEFAULT_MEMORY_CACHE_BYTES);
    /* Loaded now, the driver notices a later fork even if CUDA is first used by someone else. */
    kl_driver_load();
    return KERNLET_OK;
}

kernlet_status kernlet_open(const char *device, const kernlet_context_options *options,
                            kernlet_context **out_context, kernlet_error *error)
{
    KL_REQUIRE(out_context, error);
    *out_context = NULL;
    kernlet_context_options known;
    KL_TRY(kl_sized_read(&known, sizeof known, options, "kernlet_context_options", error));

    kernlet_context *context = calloc(1, sizeof *context);
    if (!context)
        return KL_OUT_OF_MEMORY(error);
    context->references = 1;
    const kernlet_status status = configure(context, device, &known, error);
    if (status == KERNLET_OK)
        *out_context = context;
    else
        kernlet_close(context);
    return status;
}

void kernlet_close(kernlet_context *context)
{
    if (!context || atomic_fetch_sub(&context->references, 1) > 1)
        return;
    kl_sites_release(&context->sites);
    kl_shelf_release(&context->depot.evaluator, &context->depot.modules);
    kl_modules_close(&context->depot.modules);
    if (context->supply)
        kl_supply_close(context->supply);
    if (context->cpu)
        kl_cpu_close(context->cpu);
    free(context);
}

kernlet_status kl_context_enter(kernlet_context *context, void *stream, kl_visit *visit,
                                kernlet_error *error)
{
    if (context->domain == KL_DOMAIN_CPU)
        return KL_FAIL(error, KERNLET_ERROR_DEVICE, "the context was opened for the CPU alone");
    KL_TRY(kl_driver_start(error));
    return kl_enter(&context->sites, context->device, NULL, stream, visit, error);
}

static kernlet_status find_own_site(kernlet_context *context, const kl_site **out_site,
                                    kernlet_error *error)
{
    kl_visit visit;
    KL_TRY(kl_context_enter(context, KL_IDLE_STREAM, &visit, error));
    *out_site = visit.site;
    kl_leave(&visit);
    return KERNLET_OK;
}

kernlet_status kl_context_arch(kernlet_context *context, kl_arch *out_arch, kernlet_error *error)
{
    const kl_site *site = NULL;
    KL_TRY(find_own_site(context, &site, error));
    *out_arch = (kl_arch){site->arch, false};
    return KERNLET_OK;
}

static kernlet_status describe_gpu(kernlet_context *context, int32_t topic, kl_buffer *text,
                                   kernlet_error *error)
{
    static const char doing[] = "describing the GPU";
    const kl_site *site = NULL;
    KL_TRY(find_own_site(context, &site, error));
    if (topic == KERNLET_INFO_GPU) {
        char name[256];
        KL_TRY(kl_checked(kl_cu.cuDeviceGetName(name, sizeof name, site->device), doing, error));
        kl_buffer_print(text, "%s", name);
    } else if (topic == KERNLET_INFO_ARCH) {
        char name[KL_ARCH_NAME_SIZE];
        kl_buffer_print(text, "%s", kl_arch_name((kl_arch){site->arch, false}, name));
    } else {
        kl_buffer_print(text, "%d.%d", KL_VERSION_PARTS(site->driver_version));
    }
    return KERNLET_OK;
}

static kernlet_status describe(kernlet_context *context, int32_t topic, kl_buffer *text,
                               kernlet_error *error)
{
    KL_REQUIRE(context, error);
    switch (topic) {
    case KERNLET_INFO_CPU:
        kl_cpu_describe(context->cpu, text);
        return KERNLET_OK;
    case KERNLET_INFO_GPU:
    case KERNLET_INFO_ARCH:
    case KERNLET_INFO_DRIVER:
        return describe_gpu(context, topic, text, error);
    case KERNLET_INFO_NVRTC:
    case KERNLET_INFO_ARCHITECTURES:
    case KERNLET_INFO_WORKER:
        return kl_compiler_describe(kl_supply_compiler(context->supply), topic, text, error);
    case KERNLET_INFO_CACHE_DIR:
    case KERNLET_INFO_CACHE_PATH:
        return kl_supply_describe(context->supply, topic, text, error);
    default:
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_INFO_* topic", topic);
    }
}

kernlet_status kernlet_info(kernlet_context *context, int32_t topic, char **out_text,
                            kernlet_error *error)
{
    KL_REQUIRE(out_text, error);
    kl_buffer text = {0};
    return kl_hand_over(describe(context, topic, &text, error), &text, out_text, error);
}

kernlet_status kernlet_get_stats(kernlet_context *context, kernlet_stats *stats,
                                 kernlet_error *error)
{
    KL_REQUIRE(context, error);
    kernlet_stats known = {0};
    kl_supply_stats(context->supply, &known);
    known.memory_hits = context->depot.modules.hits;
    return kl_sized_write(stats, &known, sizeof known, "kernlet_stats", error);
}

kernlet_status kernlet_cache_list(kernlet_context *context, const char *folder,
                                  kernlet_cache_visitor visit, void *user, kernlet_error *error)
{
    KL_REQUIRE(context, error);
    KL_REQUIRE(visit, error);
    return kl_supply_list(context->supply, folder, visit, user, error);
}

kernlet_status kernlet_cache_prune(kernlet_context *context, const char *folder, int64_t max_bytes,
                                   int64_t *out_removed, kernlet_error *error)
{
    KL_REQUIRE(context, error);
    int64_t removed = 0;
    return kl_supply_prune(context->supply, folder, max_bytes, out_removed ? out_removed : &removed,
                           error);
}
