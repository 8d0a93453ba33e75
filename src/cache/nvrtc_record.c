/*
 * Which NVRTC would compile. Only a worker can say, which takes milliseconds, so its answer is kept
 * in the writable cache, sealed with the identity of every file that it might have loaded.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cache/supply_state.h"

typedef struct record {
    kl_key seal; /* It covers the rest too, so the file needs no atomic write. */
    int32_t version;
    char path[PATH_MAX];
} record;

static bool seal(const kl_supply *supply, int32_t major, const record *known, kl_key *out_seal)
{
    kl_buffer facts = {0};
    kl_buffer_print(&facts, "%d\n", known->version);
    kl_compiler_survey(supply->compiler, major, known->path, &facts);
    *out_seal = kl_hash(facts.data, facts.length);
    const bool is_whole = !facts.failed;
    kl_buffer_release(&facts);
    return is_whole;
}

static bool recall(const kl_supply *supply, int32_t major, const kl_folder *folder, record *known)
{
    kl_buffer file = {0};
    const bool is_read =
        kl_folder_read_file(folder, KL_NVRTC_RECORD_NAME, &file) && file.length == sizeof *known;
    if (is_read)
        memcpy(known, file.data, sizeof *known);
    kl_buffer_release(&file);
    known->path[PATH_MAX - 1] = '\0';
    kl_key expected;
    return is_read && seal(supply, major, known, &expected) &&
           memcmp(&expected, &known->seal, sizeof expected) == 0;
}

static void remember(const kl_supply *supply, int32_t major, const kl_folder *folder, record *known)
{
    if (folder->descriptor < 0 || !seal(supply, major, known, &known->seal))
        return;
    const int file =
        openat(folder->descriptor, KL_NVRTC_RECORD_NAME,
               O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
    if (file < 0)
        return;
    kl_write_all(file, (const char *)known, sizeof *known, sizeof *known);
    close(file);
}

static int32_t learn_version(const kl_supply *supply, int32_t major)
{
    kl_folder folder;
    kl_supply_open_folder(supply, NULL, KL_ABSENT_IS_MADE, &folder, NULL);
    record known = {0};
    if (!recall(supply, major, &folder, &known)) {
        known = (record){0};
        const kernlet_status status =
            kl_compiler_identify(supply->compiler, major, &known.version, known.path);
        if (status == KERNLET_OK)
            remember(supply, major, &folder, &known);
        else
            known.version = status == KERNLET_ERROR_NOT_CACHED ? KL_NO_NVRTC : KL_UNKNOWN_NVRTC;
    }
    kl_folder_close(&folder);
    return known.version;
}

int32_t kl_supply_nvrtc_version(kl_supply *supply, const kl_consumer *consumer)
{
    const int32_t major = kl_preferred_nvrtc(consumer->driver_version);
    _Atomic int32_t *version = &supply->nvrtc_versions[major != 13];
    if (*version == KL_UNKNOWN_NVRTC)
        *version = learn_version(supply, major);
    return *version;
}
