#include "cache/upkeep.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/util.h"

/*
 * The tally spares a store from measuring the folder. Its length is the folder's size in KiB, so
 * processes add to it by appending, with no lock and nothing to parse. Empty means unknown.
 */
#define TALLY_NAME ".kernlet-tally"

enum { TALLY_UNIT = 1024, ABANDONED_AFTER_SECONDS = 600 };

typedef struct item {
    kl_key key;
    int64_t bytes;
    struct timespec last_used;
} item;

typedef struct inventory {
    kl_buffer storage;
    item *items;
    size_t count;
    int64_t bytes;
} inventory;

typedef enum sweep { KEEP_TEMPORARIES, SWEEP_ABANDONED, SWEEP_ALL } sweep;

static void note_entry(const kl_folder *folder, const char *shelf, const char *file,
                       inventory *found)
{
    item next;
    char name[KL_ENTRY_NAME_SIZE];
    struct stat about;
    if (!kl_entry_name_parse(shelf, file, &next.key) ||
        fstatat(folder->descriptor, kl_entry_name(&next.key, name), &about, 0) != 0 ||
        S_ISDIR(about.st_mode))
        return;
    next.bytes = about.st_size;
    next.last_used = about.st_mtim;
    kl_buffer_append(&found->storage, &next, sizeof next);
    found->bytes += next.bytes;
}

/* Returns how many entries are on the shelf. */
static size_t note_shelf(const kl_folder *folder, const char *shelf, inventory *found)
{
    const size_t before = found->storage.length;
    struct dirent **files = NULL;
    const int count = scandirat(folder->descriptor, shelf, &files, NULL, NULL);
    found->storage.failed |= count < 0 && errno == ENOMEM;
    for (int i = 0; i < count; i++) {
        note_entry(folder, shelf, files[i]->d_name, found);
        free(files[i]);
    }
    free(files);
    return (found->storage.length - before) / sizeof(item);
}

static void note_file(const kl_folder *folder, const char *name, sweep temporaries,
                      inventory *found)
{
    const bool is_shelf = kl_is_shelf_name(name);
    const bool is_leftover =
        is_shelf ? note_shelf(folder, name, found) == 0
                 : strncmp(name, KL_TEMPORARY_PREFIX, strlen(KL_TEMPORARY_PREFIX)) == 0;
    struct stat about;
    if (is_leftover && temporaries != KEEP_TEMPORARIES &&
        fstatat(folder->descriptor, name, &about, 0) == 0 &&
        (temporaries == SWEEP_ALL || time(NULL) - about.st_mtime > ABANDONED_AFTER_SECONDS))
        unlinkat(folder->descriptor, name, is_shelf ? AT_REMOVEDIR : 0);
}

/* Finds kernlet's entries, in the order that `compare` gives. The caller releases `storage`. */
static kernlet_status take_inventory(const kl_folder *folder, sweep temporaries,
                                     int (*compare)(const void *, const void *), inventory *found,
                                     kernlet_error *error)
{
    *found = (inventory){0};
    if (folder->descriptor < 0)
        return KERNLET_OK;

    struct dirent **files = NULL;
    const int count = scandirat(folder->descriptor, ".", &files, NULL, NULL);
    if (count < 0 && errno == ENOMEM)
        return KL_OUT_OF_MEMORY(error);
    if (count < 0)
        return KL_FAIL(error, KERNLET_ERROR_FILE, "cannot read the cache folder %s: %s",
                       folder->path, strerror(errno));
    for (int i = 0; i < count; i++) {
        note_file(folder, files[i]->d_name, temporaries, found);
        free(files[i]);
    }
    free(files);
    if (found->storage.failed)
        return KL_OUT_OF_MEMORY(error);

    found->items = (item *)found->storage.data;
    found->count = found->storage.length / sizeof(item);
    if (found->count > 0)
        qsort(found->items, found->count, sizeof(item), compare);
    return KERNLET_OK;
}

/* By shelf, and then from the oldest architecture to the newest, with PTX last. */
static int by_key(const void *left, const void *right)
{
    return memcmp(&((const item *)left)->key, &((const item *)right)->key, sizeof(kl_key));
}

static int by_last_use(const void *left, const void *right)
{
    const struct timespec *a = &((const item *)left)->last_used;
    const struct timespec *b = &((const item *)right)->last_used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (int)(a->tv_nsec - b->tv_nsec);
}

/* Running out of memory says nothing about the entry, so it is an error and not damage. */
static kernlet_status report(const kl_folder *folder, const item *listed,
                             kernlet_cache_visitor visit, void *user, kernlet_error *error)
{
    char name[KL_ENTRY_NAME_SIZE];
    char arch[KL_ARCH_NAME_SIZE];
    char compiler[32];
    kl_buffer file = {0};
    kl_entry entry;
    kernlet_cache_entry shown = {.size = sizeof shown,
                                 .is_damaged = !kl_folder_read(folder, &listed->key, &file, &entry),
                                 .file = kl_entry_name(&listed->key, name),
                                 .bytes = listed->bytes};
    if (file.failed)
        return KL_OUT_OF_MEMORY(error);
    if (!shown.is_damaged) {
        snprintf(compiler, sizeof compiler, "%d.%d", KL_VERSION_PARTS(entry.code.compiler_version));
        shown.last_used = listed->last_used.tv_sec;
        shown.arch = kl_arch_name(entry.code.arch, arch);
        shown.compiler = compiler;
        shown.variant = entry.recipe.variant;
        shown.op = entry.recipe.op;
        shown.math = entry.recipe.math;
        shown.parameters = entry.recipe.parameters;
        shown.expression = entry.recipe.expression;
        shown.results = entry.recipe.results;
        shown.numbers = entry.recipe.numbers;
        shown.filter = entry.recipe.filter;
    }
    /* An entry that another process has just evicted is not a damaged one. */
    struct stat about;
    if (!shown.is_damaged || fstatat(folder->descriptor, name, &about, 0) == 0)
        visit(&shown, user);
    kl_buffer_release(&file);
    return KERNLET_OK;
}

kernlet_status kl_folder_list(const kl_folder *folder, kernlet_cache_visitor visit, void *user,
                              kernlet_error *error)
{
    inventory found;
    kernlet_status status = take_inventory(folder, KEEP_TEMPORARIES, by_key, &found, error);
    for (size_t i = 0; i < found.count && status == KERNLET_OK; i++)
        status = report(folder, &found.items[i], visit, user, error);
    kl_buffer_release(&found.storage);
    return status;
}

typedef struct removal {
    const kl_folder *folder;
    inventory found;
    int64_t count;
    int failure; /* The errno of the latest entry that would not go. */
} removal;

/* Leaves a negative size in the item, to mark it as dealt with. */
static void remove_item(removal *work, item *doomed)
{
    const int failure = kl_folder_remove(work->folder, &doomed->key);
    if (!failure || failure == ENOENT)
        work->found.bytes -= doomed->bytes;
    else
        work->failure = failure;
    work->count += !failure;
    doomed->bytes = -1;
}

static kernlet_status remove_damaged(removal *work, kernlet_error *error)
{
    for (size_t i = 0; i < work->found.count; i++) {
        kl_buffer file = {0};
        kl_entry entry;
        const bool is_sound =
            kl_folder_read(work->folder, &work->found.items[i].key, &file, &entry);
        if (file.failed)
            return KL_OUT_OF_MEMORY(error);
        kl_buffer_release(&file);
        if (!is_sound)
            remove_item(work, &work->found.items[i]);
    }
    return KERNLET_OK;
}

static void remove_oldest(removal *work, int64_t max_bytes)
{
    for (size_t i = 0; i < work->found.count; i++)
        if (work->found.items[i].bytes >= 0 && (work->found.bytes > max_bytes || max_bytes == 0))
            remove_item(work, &work->found.items[i]);
}

kernlet_status kl_folder_prune(const kl_folder *folder, int64_t max_bytes, int64_t *out_removed,
                               kernlet_error *error)
{
    removal work = {.folder = folder};
    kernlet_status status = take_inventory(folder, max_bytes == 0 ? SWEEP_ALL : SWEEP_ABANDONED,
                                           by_last_use, &work.found, error);
    if (status == KERNLET_OK && max_bytes > 0)
        status = remove_damaged(&work, error);
    if (status == KERNLET_OK) {
        remove_oldest(&work, max_bytes);
        kl_folder_forget_usage(folder);
    }
    if (max_bytes == 0 && folder->descriptor >= 0)
        unlinkat(folder->descriptor, KL_NVRTC_RECORD_NAME, 0);
    kl_buffer_release(&work.found.storage);
    *out_removed = work.count;
    if (work.failure)
        return KL_FAIL(error, KERNLET_ERROR_FILE, "cannot remove an entry from %s: %s",
                       folder->path, strerror(work.failure));
    return status;
}

/* Returns the bytes that the tally then stands for, or -1 if that is unknown. */
static int64_t add_to_tally(int tally, int64_t bytes, bool is_whole_folder)
{
    struct stat about;
    if (fstat(tally, &about) != 0 || (about.st_size == 0 && !is_whole_folder))
        return -1;
    const int64_t marks = kl_divide_up(bytes, TALLY_UNIT);
    char *blank = calloc((size_t)marks + 1, 1);
    const bool added =
        blank && kl_write_all(tally, blank, (size_t)marks, about.st_size + marks) == 0;
    free(blank);
    return added ? (about.st_size + marks) * TALLY_UNIT : -1;
}

void kl_folder_account(const kl_folder *folder, int64_t entry_bytes, int64_t cap)
{
    const int tally =
        openat(folder->descriptor, TALLY_NAME,
               O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
    const int64_t usage = tally < 0 ? -1 : add_to_tally(tally, entry_bytes, false);
    if (usage < 0 || usage > cap) {
        /* Emptied first, so that what others store during the scan is never lost from the count. */
        const bool is_reset = tally >= 0 && ftruncate(tally, 0) == 0;
        removal work = {.folder = folder};
        if (take_inventory(folder, SWEEP_ABANDONED, by_last_use, &work.found, NULL) == KERNLET_OK) {
            /* The slack keeps a full cache from being scanned on every store. */
            remove_oldest(&work, cap - cap / 8);
            if (is_reset)
                add_to_tally(tally, work.found.bytes, true);
        }
        kl_buffer_release(&work.found.storage);
    }
    if (tally >= 0)
        close(tally);
}

void kl_folder_forget_usage(const kl_folder *folder)
{
    if (folder->descriptor >= 0)
        unlinkat(folder->descriptor, TALLY_NAME, 0);
}
