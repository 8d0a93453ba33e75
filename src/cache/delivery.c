/* Getting code to a GPU: searching the cache folders, and compiling what none of them holds. */
#include <stdlib.h>

#include "base/error.h"
#include "base/util.h"
#include "cache/missing.h"
#include "cache/supply_state.h"
#include "cache/upkeep.h"

typedef struct search {
    const kl_order *order;
    const kl_consumer *consumer;
    kl_folder *folders; /* Those that hold the source for some target. */
    size_t folder_count;
    kernlet_error *refusal; /* Why the latest entry did not load. */
} search;

kernlet_status kl_offer(const kl_consumer *consumer, const kl_code *code, kernlet_error *error)
{
    kernlet_error refusal = {0};
    const kernlet_status status = consumer->load(consumer->user, code, &refusal);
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

/* This and the next two return KERNLET_ERROR_NOT_CACHED if nothing loads. */
static kernlet_status try_target(const search *work, kl_arch arch)
{
    const kl_key key = kl_order_key(work->order, arch);
    kl_buffer file = {0};
    kernlet_status status = KERNLET_ERROR_NOT_CACHED;

    for (size_t i = 0; i < work->folder_count && status == KERNLET_ERROR_NOT_CACHED; i++) {
        const kl_folder *folder = &work->folders[i];
        kl_entry entry;
        if (kl_folder_read(folder, &key, &file, &entry))
            status = kl_offer(work->consumer, &entry.code, work->refusal);
        else if (file.failed)
            status = KL_OUT_OF_MEMORY(work->refusal);
        if (status == KERNLET_ERROR_COMPILE)
            status = KERNLET_ERROR_NOT_CACHED;
        if (status == KERNLET_OK && folder->audience == KL_FOR_THIS_USER)
            kl_folder_touch(folder, &key);
    }
    kl_buffer_release(&file);
    return status;
}

/* Saves a search most of its look-ups, which are slow on a network file system. */
static bool could_be_an_arch(int32_t number)
{
    const int32_t minor = number % 10;
    return minor <= 3 || number == 75 || (number >= 86 && number <= 89) || number > 121;
}

static kernlet_status try_targets(const search *work, bool is_ptx, int32_t oldest)
{
    const int32_t gpu = work->consumer->arch;
    kernlet_status status = KERNLET_ERROR_NOT_CACHED;
    for (int32_t number = gpu; number >= oldest && status == KERNLET_ERROR_NOT_CACHED; number--)
        if (number == gpu || could_be_an_arch(number))
            status = try_target(work, (kl_arch){number, is_ptx});
    return status;
}

static kernlet_status open_location(const kl_supply *supply, size_t index, kl_folder *folder,
                                    kernlet_error *error)
{
    const kl_locations *locations = &supply->locations;
    return kl_supply_open_folder(
        supply, index < locations->read_only_count ? locations->paths[index] : NULL,
        KL_ABSENT_FAILS, folder, error);
}

static kernlet_status try_folders(const kl_supply *supply, search *work)
{
    enum { OLDEST_PTX = 50 };
    const kl_locations *locations = &supply->locations;
    work->folders = calloc(locations->count + 1, sizeof *work->folders);
    if (!work->folders)
        return KL_OUT_OF_MEMORY(work->refusal);
    for (size_t i = 0; i < locations->count; i++)
        if (kl_folder_has_shelf(locations->paths[i], &work->order->digest))
            open_location(supply, i, &work->folders[work->folder_count++], NULL);

    /* A cubin runs on later GPUs of its own family, and PTX on all later ones. */
    kernlet_status status = try_targets(work, false, work->consumer->arch / 10 * 10);
    if (status == KERNLET_ERROR_NOT_CACHED)
        status = try_targets(work, true, OLDEST_PTX);

    for (size_t i = 0; i < work->folder_count; i++)
        kl_folder_close(&work->folders[i]);
    free(work->folders);
    return status;
}

/* On a miss, leaves in `refusal` why an entry did not load, or "". */
static kernlet_status find(kl_supply *supply, const kl_order *order, const kl_consumer *consumer,
                           bool *out_found, kernlet_error *refusal, kernlet_error *error)
{
    refusal->message[0] = '\0';
    const kernlet_status status =
        try_folders(supply, &(search){.order = order, .consumer = consumer, .refusal = refusal});
    *out_found = status == KERNLET_OK;
    if (status == KERNLET_OK)
        supply->disk_hits++;
    else if (status == KERNLET_ERROR_NOT_CACHED)
        supply->misses++;
    else
        return KL_FAIL(error, status, "%s", refusal->message);
    return KERNLET_OK;
}

kernlet_status kl_supply_find(kl_supply *supply, const kl_order *order, const kl_consumer *consumer,
                              bool *out_found, kernlet_error *error)
{
    kernlet_error refusal;
    return find(supply, order, consumer, out_found, &refusal, error);
}

/* A folder that cannot be used may be the reason that a kernel is missing. */
static const char *find_obstacle(const kl_supply *supply, kernlet_error *obstacle)
{
    obstacle->message[0] = '\0';
    for (size_t i = 0; i < supply->locations.count; i++) {
        kl_folder folder;
        open_location(supply, i, &folder, obstacle);
        kl_folder_close(&folder);
    }
    return obstacle->message;
}

kernlet_status kl_supply_compile(kl_supply *supply, kl_compiler *compiler, const kl_order *order,
                                 const kl_consumer *consumer, const char *refusal, kl_code *code,
                                 kernlet_error *error)
{
    kernlet_error cause = {.message = "the option 'compile' is KERNLET_COMPILE_NEVER"};
    const int64_t started = kl_nanoseconds();
    const kernlet_status status =
        compiler ? kl_compile_for_gpu(compiler, order->source, consumer->arch,
                                      consumer->driver_version, order->recipe.math, code, &cause)
                 : KERNLET_ERROR_NOT_CACHED;
    if (status == KERNLET_ERROR_NOT_CACHED) {
        kernlet_error obstacle;
        return kl_fail_as_missing(&order->recipe, consumer->arch, cause.message,
                                  *refusal ? refusal : find_obstacle(supply, &obstacle), error);
    }
    kl_supply_count_compile(supply, started);
    return status == KERNLET_OK ? status : KL_FAIL(error, status, "%s", cause.message);
}

void kl_supply_store(const kl_supply *supply, const kl_order *order, const kl_code *code)
{
    kl_folder folder;
    if (kl_supply_open_folder(supply, NULL, KL_ABSENT_IS_MADE, &folder, NULL) != KERNLET_OK)
        return;
    const kl_entry entry = {kl_order_key(order, code->arch), *code, order->recipe};
    int64_t bytes = 0;
    if (kl_folder_publish(&folder, &entry, &bytes, NULL) == KERNLET_OK)
        kl_folder_account(&folder, bytes, supply->cap_bytes);
    kl_folder_close(&folder);
}

kernlet_status kl_supply_deliver(kl_supply *supply, const kl_order *order,
                                 const kl_consumer *consumer, kernlet_error *error)
{
    bool found = false;
    kernlet_error refusal;
    KL_TRY(find(supply, order, consumer, &found, &refusal, error));
    if (found)
        return KERNLET_OK;

    kl_compiler *compiler = consumer->never_compiles ? NULL : supply->compiler;
    kl_code code = {0};
    kernlet_status status =
        kl_supply_compile(supply, compiler, order, consumer, refusal.message, &code, error);
    if (status == KERNLET_OK)
        status = kl_offer(consumer, &code, error);
    if (status == KERNLET_OK)
        kl_supply_store(supply, order, &code);
    kl_buffer_release(&code.image);
    return status;
}
