/* What a context can tell: about the installation, its statistics and its cache folders. */
#include "api/info.h"

#include "api/sized.h"

#include <stdlib.h>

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
