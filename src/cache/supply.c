#include "cache/supply.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/util.h"
#include "cache/locations.h"
#include "cache/missing.h"
#include "cache/upkeep.h"

enum { DEFAULT_CAP_BYTES = 1 << 30 };

struct kl_supply {
    kl_compiler *compiler;
    kl_locations locations;
    int64_t cap_bytes;
    bool may_compile;
    _Atomic int64_t disk_hits;
    _Atomic int64_t misses;
    _Atomic int64_t compiles;
    _Atomic int64_t compile_nanoseconds;
};

kernlet_status kl_supply_open(const kernlet_context_options *options, kl_supply **out_supply,
                              kernlet_error *error)
{
    *out_supply = NULL;
    kl_supply *supply = calloc(1, sizeof *supply);
    if (!supply)
        return KL_OUT_OF_MEMORY(error);
    supply->cap_bytes =
        options->disk_cache_bytes > 0 ? options->disk_cache_bytes : DEFAULT_CAP_BYTES;
    supply->may_compile = options->compile != KERNLET_COMPILE_NEVER;

    const kernlet_status status = kl_locations_find(options, &supply->locations)
                                      ? kl_compiler_open(options, &supply->compiler, error)
                                      : KL_OUT_OF_MEMORY(error);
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

static void count_compile(kl_supply *supply, int64_t started)
{
    supply->compiles++;
    supply->compile_nanoseconds += kl_nanoseconds() - started;
}

/* Opens `path`, or the writable cache if that is NULL. */
static kernlet_status open_folder(const kl_supply *supply, const char *path, kl_if_absent if_absent,
                                  kl_folder *folder, kernlet_error *error)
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
    KL_TRY(open_folder(supply, path, path ? KL_ABSENT_FAILS : KL_ABSENT_IS_MADE, &folder, error));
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

/* ---- Delivering code to a GPU ---------------------------------------------------------------- */

typedef struct delivery {
    kl_supply *supply;
    const kl_order *order;
    const kl_consumer *consumer;
    kl_key_stem stem;
    kl_folder *folders;     /* One for each of the supply's locations. */
    kernlet_error obstacle; /* The latest unusable folder or refused entry. */
} delivery;

/* Where the driver refuses the code, returns KERNLET_ERROR_COMPILE and names both versions. */
static kernlet_status offer(const kl_consumer *consumer, const kl_code *code, kernlet_error *error)
{
    kernlet_error refusal = {0};
    const kernlet_status status = consumer->load(consumer->user, &code->image, &refusal);
    if (status == KERNLET_OK)
        return status;
    if (status != KERNLET_ERROR_COMPILE)
        return KL_FAIL(error, status, "%s", refusal.message);

    char arch[KL_ARCH_NAME_SIZE];
    const bool driver_is_older = consumer->driver_version < code->compiler_version;
    return KL_FAIL(error, status,
                   "the driver, for CUDA %d.%d on sm_%d, refused code that NVRTC %d.%d made for "
                   "%s: %s%s",
                   KL_VERSION_PARTS(consumer->driver_version), consumer->arch,
                   KL_VERSION_PARTS(code->compiler_version), kl_arch_name(code->arch, arch),
                   refusal.message,
                   driver_is_older ? "; update the driver, or use an NVRTC that is no newer" : "");
}

/* This and the next two return KERNLET_ERROR_NOT_CACHED, with no message, if nothing loads. */
static kernlet_status try_target(delivery *work, kl_arch arch, kernlet_error *error)
{
    const kl_key key = kl_key_finish(&work->stem, arch);
    kl_buffer file = {0};
    kernlet_status status = KERNLET_ERROR_NOT_CACHED;

    for (size_t i = 0; i < work->supply->locations.count && status == KERNLET_ERROR_NOT_CACHED;
         i++) {
        const kl_folder *folder = &work->folders[i];
        kl_entry entry;
        if (!kl_folder_read(folder, &key, &file, &entry))
            continue;
        status = offer(work->consumer, &entry.code, &work->obstacle);
        if (status == KERNLET_ERROR_COMPILE)
            status = KERNLET_ERROR_NOT_CACHED;
        else if (status != KERNLET_OK)
            kl_describe(error, status, "%s", work->obstacle.message);
        else if (folder->audience == KL_FOR_THIS_USER)
            kl_folder_touch(folder, &key);
    }
    kl_buffer_release(&file);
    return status;
}

/* Saves a miss most of its look-ups, which are slow on a network file system. */
static bool could_be_an_arch(int32_t number)
{
    const int32_t minor = number % 10;
    return minor <= 3 || number == 75 || (number >= 86 && number <= 89) || number > 121;
}

static kernlet_status try_targets(delivery *work, bool is_ptx, int32_t oldest, kernlet_error *error)
{
    const int32_t gpu = work->consumer->arch;
    kernlet_status status = KERNLET_ERROR_NOT_CACHED;
    for (int32_t number = gpu; number >= oldest && status == KERNLET_ERROR_NOT_CACHED; number--)
        if (number == gpu || could_be_an_arch(number))
            status = try_target(work, (kl_arch){number, is_ptx}, error);
    return status;
}

static kernlet_status search(delivery *work, kernlet_error *error)
{
    enum { OLDEST_PTX = 50 };
    const kl_locations *locations = &work->supply->locations;
    work->folders = calloc(locations->count + 1, sizeof *work->folders);
    if (!work->folders)
        return KL_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < locations->count; i++)
        open_folder(work->supply, i < locations->read_only_count ? locations->paths[i] : NULL,
                    KL_ABSENT_FAILS, &work->folders[i], &work->obstacle);

    /* A cubin runs on later GPUs of its own family, and PTX on all later ones. */
    kernlet_status status = try_targets(work, false, work->consumer->arch / 10 * 10, error);
    if (status == KERNLET_ERROR_NOT_CACHED)
        status = try_targets(work, true, OLDEST_PTX, error);

    for (size_t i = 0; i < locations->count; i++)
        kl_folder_close(&work->folders[i]);
    free(work->folders);
    return status;
}

/* Best effort: a full disk must not fail a kernel that works. */
static void store(const kl_supply *supply, const kl_entry *entry)
{
    kl_folder folder;
    if (open_folder(supply, NULL, KL_ABSENT_IS_MADE, &folder, NULL) != KERNLET_OK)
        return;
    int64_t bytes = 0;
    if (kl_folder_publish(&folder, entry, &bytes, NULL) == KERNLET_OK)
        kl_folder_account(&folder, bytes, supply->cap_bytes);
    kl_folder_close(&folder);
}

static kernlet_status compile_and_store(delivery *work, kernlet_error *error)
{
    const kl_consumer *consumer = work->consumer;
    const kl_order *order = work->order;
    kl_entry entry = {.recipe = order->recipe};
    kernlet_error cause = {.message = "the context's option 'compile' is KERNLET_COMPILE_NEVER"};

    const int64_t started = kl_nanoseconds();
    kernlet_status status =
        work->supply->may_compile
            ? kl_compile_for_gpu(work->supply->compiler, order->source, consumer->arch,
                                 consumer->driver_version, order->recipe.math, &entry.code, &cause)
            : KERNLET_ERROR_NOT_CACHED;
    if (status == KERNLET_ERROR_NOT_CACHED)
        return kl_fail_as_missing(&order->recipe, consumer->arch, cause.message,
                                  work->obstacle.message, error);
    count_compile(work->supply, started);

    if (status == KERNLET_OK)
        status = offer(consumer, &entry.code, &cause);
    if (status == KERNLET_OK) {
        entry.key = kl_key_finish(&work->stem, entry.code.arch);
        store(work->supply, &entry);
    } else {
        kl_describe(error, status, "%s", cause.message);
    }
    kl_buffer_release(&entry.code.image);
    return status;
}

kernlet_status kl_supply_deliver(kl_supply *supply, const kl_order *order,
                                 const kl_consumer *consumer, kernlet_error *error)
{
    delivery work = {
        .supply = supply, .order = order, .consumer = consumer, .stem = kl_key_begin(order)};
    const kernlet_status status = search(&work, error);
    if (status == KERNLET_OK)
        supply->disk_hits++;
    if (status != KERNLET_ERROR_NOT_CACHED)
        return status;
    supply->misses++;
    return compile_and_store(&work, error);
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
    KL_TRY(open_folder(supply, path, KL_ABSENT_IS_EMPTY, &folder, error));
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
    KL_TRY(open_folder(supply, path, KL_ABSENT_IS_MADE, &folder, error));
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
    count_compile(supply, started);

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
    KL_TRY(open_folder(supply, path, KL_ABSENT_FAILS, &folder, error));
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
    KL_TRY(open_folder(supply, path, KL_ABSENT_FAILS, &folder, error));
    int64_t removed = 0;
    const kernlet_status status =
        kl_folder_prune(&folder, max_bytes < 0 ? supply->cap_bytes : max_bytes, &removed, error);
    kl_folder_close(&folder);
    if (out_removed)
        *out_removed = removed;
    return status;
}
