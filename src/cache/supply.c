#include "cache/supply.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/util.h"
#include "cache/supply_state.h"
#include "cache/upkeep.h"

enum { DEFAULT_CAP_BYTES = 1 << 30 };

kernlet_status kl_supply_open(const kernlet_context_options *options, kl_supply **out_supply,
                              kernlet_error *error)
{
    *out_supply = NULL;
    kl_supply *supply = calloc(1, sizeof *supply);
    if (!supply)
        return KL_OUT_OF_MEMORY(error);
    supply->cap_bytes =
        options->disk_cache_bytes > 0 ? options->disk_cache_bytes : DEFAULT_CAP_BYTES;
    supply->references = 1;
    supply->nvrtc_versions[0] = supply->nvrtc_versions[1] = KL_UNKNOWN_NVRTC;

    char bundled[PATH_MAX];
    kernlet_status status = kl_compiler_open(options, &supply->compiler, error);
    if (status == KERNLET_OK &&
        !kl_locations_find(options, kl_compiler_bundled_cache(supply->compiler, bundled),
                           &supply->locations))
        status = KL_OUT_OF_MEMORY(error);
    if (status == KERNLET_OK)
        *out_supply = supply;
    else
        kl_supply_close(supply);
    return status;
}

void kl_supply_close(kl_supply *supply)
{
    if (!supply)
        return;
    supply->is_closed = true;
    kl_supply_release(supply);
}

void kl_supply_release(kl_supply *supply)
{
    if (atomic_fetch_sub(&supply->references, 1) > 1)
        return;
    kl_compiler_close(supply->compiler);
    kl_locations_release(&supply->locations);
    free(supply);
}

kl_compiler *kl_supply_compiler(kl_supply *supply) { return supply->compiler; }

void kl_supply_stats(const kl_supply *supply, kernlet_stats *stats)
{
    stats->reserved = 0;
    stats->disk_hits = supply->disk_hits;
    stats->misses = supply->misses;
    stats->compiles = supply->compiles;
    stats->compile_nanoseconds = supply->compile_nanoseconds;
}

void kl_supply_count_compile(kl_supply *supply, int64_t started)
{
    supply->compiles++;
    supply->compile_nanoseconds += kl_nanoseconds() - started;
}

kernlet_status kl_supply_open_folder(const kl_supply *supply, const char *path,
                                     kl_if_absent if_absent, kl_folder *folder,
                                     kernlet_error *error)
{
    if (path)
        return kl_folder_open(path, KL_FOR_EVERYONE, if_absent, folder, error);
    *folder = (kl_folder){.descriptor = -1};
    const char *writable = kl_writable_folder(&supply->locations);
    if (!writable)
        return KL_FAIL(error, KERNLET_ERROR_FILE,
                       "there is no writable cache folder; KERNLET_CACHE_DIR names one");
    /* It is made by the first store, so until then it is only empty. */
    return kl_folder_open(writable, KL_FOR_THIS_USER,
                          if_absent == KL_ABSENT_FAILS ? KL_ABSENT_IS_EMPTY : if_absent, folder,
                          error);
}

static kernlet_status describe_folder(const kl_supply *supply, const char *path, kl_buffer *text,
                                      kernlet_error *error)
{
    kl_folder folder;
    /* Only making the writable cache shows whether it can be made. */
    KL_TRY(kl_supply_open_folder(supply, path, path ? KL_ABSENT_FAILS : KL_ABSENT_IS_MADE, &folder,
                                 error));
    kl_folder_close(&folder);
    if (!path && access(folder.path, W_OK) != 0)
        return KL_FAIL(error, KERNLET_ERROR_FILE, "cannot write to the cache folder %s: %s",
                       folder.path, strerror(errno));
    kl_buffer_print(text, "%s", folder.path);
    return KERNLET_OK;
}

kernlet_status kl_supply_describe(kl_supply *supply, int32_t topic, kl_buffer *text,
                                  kernlet_error *error)
{
    kl_buffer_extend(text, 0);
    if (topic == KERNLET_INFO_CACHE_DIR)
        KL_TRY(describe_folder(supply, NULL, text, error));
    else
        for (size_t i = 0; i < supply->locations.read_only_count; i++) {
            kl_buffer_print(text, "%s", i > 0 ? ":" : "");
            KL_TRY(describe_folder(supply, supply->locations.paths[i], text, error));
        }
    return text->failed ? KL_OUT_OF_MEMORY(error) : KERNLET_OK;
}

/* ---- Work on one folder ---------------------------------------------------------------------- */

static kernlet_status check_entry(const kl_folder *folder, const kl_key *key, bool *out_holds,
                                  kernlet_error *error)
{
    kl_buffer file = {0};
    kl_entry entry;
    *out_holds = kl_folder_read(folder, key, &file, &entry);
    const kernlet_status status = file.failed ? KL_OUT_OF_MEMORY(error) : KERNLET_OK;
    kl_buffer_release(&file);
    return status;
}

kernlet_status kl_supply_holds(kl_supply *supply, const kl_order *order, kl_arch arch,
                               const char *path, bool *out_holds, kernlet_error *error)
{
    kl_folder folder;
    KL_TRY(kl_supply_open_folder(supply, path, KL_ABSENT_IS_EMPTY, &folder, error));
    const kl_key key = kl_order_key(order, arch);
    const kernlet_status status = check_entry(&folder, &key, out_holds, error);
    kl_folder_close(&folder);
    return status;
}

kernlet_status kl_supply_stock(kl_supply *supply, const kl_order *order, kl_arch arch,
                               const char *path, bool *out_compiled, kernlet_error *error)
{
    *out_compiled = false;
    kl_folder folder;
    KL_TRY(kl_supply_open_folder(supply, path, KL_ABSENT_IS_MADE, &folder, error));
    kl_entry entry = {.key = kl_order_key(order, arch), .code.arch = arch, .recipe = order->recipe};

    bool holds = false;
    kernlet_status status = check_entry(&folder, &entry.key, &holds, error);
    if (status != KERNLET_OK || holds)
        goto cleanup;

    const int64_t started = kl_nanoseconds();
    status = kl_compile(supply->compiler, order->source, arch, order->recipe.math,
                        &entry.code.image, &entry.code.compiler_version, error);
    if (status != KERNLET_OK)
        goto cleanup;
    kl_supply_count_compile(supply, started);

    int64_t bytes = 0;
    status = kl_folder_publish(&folder, &entry, &bytes, error);
    *out_compiled = status == KERNLET_OK;
    /* Nothing is evicted here, and no tally is left to spoil a reproducible folder. */
    kl_folder_forget_usage(&folder);

cleanup:
    kl_buffer_release(&entry.code.image);
    kl_folder_close(&folder);
    return status;
}

kernlet_status kl_supply_list(kl_supply *supply, const char *path, kernlet_cache_visitor visit,
                              void *user, kernlet_error *error)
{
    kl_folder folder;
    KL_TRY(kl_supply_open_folder(supply, path, KL_ABSENT_FAILS, &folder, error));
    const kernlet_status status = kl_folder_list(&folder, visit, user, error);
    kl_folder_close(&folder);
    return status;
}

kernlet_status kl_supply_prune(kl_supply *supply, const char *path, int64_t max_bytes,
                               int64_t *out_removed, kernlet_error *error)
{
    if (max_bytes < -1)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "max_bytes must be a size, or -1 for the context's cap");
    kl_folder folder;
    KL_TRY(kl_supply_open_folder(supply, path, KL_ABSENT_FAILS, &folder, error));
    int64_t removed = 0;
    const kernlet_status status =
        kl_folder_prune(&folder, max_bytes < 0 ? supply->cap_bytes : max_bytes, &removed, error);
    kl_folder_close(&folder);
    if (out_removed)
        *out_removed = removed;
    return status;
}
