/* One cache folder: whether it can be trusted, and reading and publishing its entries. */
#ifndef KL_CACHE_FOLDER_H
#define KL_CACHE_FOLDER_H

#include "cache/entry.h"

#define KL_TEMPORARY_PREFIX ".kernlet-new-"
#define KL_NVRTC_RECORD_NAME ".kernlet-nvrtc"

typedef enum kl_audience {
    KL_FOR_THIS_USER, /* The writable cache. Entries quote expressions, so it is made private. */
    KL_FOR_EVERYONE   /* Precompiled code: readable by all, whatever the umask. */
} kl_audience;

typedef enum kl_if_absent { KL_ABSENT_FAILS, KL_ABSENT_IS_EMPTY, KL_ABSENT_IS_MADE } kl_if_absent;

typedef struct kl_folder {
    const char *path;
    kl_audience audience;
    int descriptor; /* -1 for a folder that is absent, and so empty. */
} kl_folder;

/* Refuses a folder into which a stranger could put code. It may be closed even after a failure. */
kernlet_status kl_folder_open(const char *path, kl_audience audience, kl_if_absent if_absent,
                              kl_folder *folder, kernlet_error *error);
void kl_folder_close(kl_folder *folder);

/* Whether the folder may hold this source for some target. One system call, and no trust. */
bool kl_folder_has_shelf(const char *path, const kl_key *key);

/* Replaces the contents of `file`. False if it is unreadable, or any user may write to it. */
bool kl_folder_read_file(const kl_folder *folder, const char *name, kl_buffer *file);

/* False if the entry is absent, unreadable or damaged. `entry` points into `file`. */
bool kl_folder_read(const kl_folder *folder, const kl_key *key, kl_buffer *file, kl_entry *entry);

/* Records a use of the entry, for eviction. */
void kl_folder_touch(const kl_folder *folder, const kl_key *key);

/* Readers see the whole entry or none of it. */
kernlet_status kl_folder_publish(const kl_folder *folder, const kl_entry *entry, int64_t *out_bytes,
                                 kernlet_error *error);

/* Removes the entry, and its shelf if that is then empty. Returns 0 or an errno value. */
int kl_folder_remove(const kl_folder *folder, const kl_key *key);

/* Writes to a file that will then hold `final_size` bytes. Returns 0 or an errno value. */
int kl_write_all(int descriptor, const char *bytes, size_t length, int64_t final_size);

#endif
