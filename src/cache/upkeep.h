/* Work on a whole cache folder: listing it, and keeping it within its size. */
#ifndef KL_CACHE_UPKEEP_H
#define KL_CACHE_UPKEEP_H

#include "cache/folder.h"

kernlet_status kl_folder_list(const kl_folder *folder, kernlet_cache_visitor visit, void *user,
                              kernlet_error *error);

kernlet_status kl_folder_prune(const kl_folder *folder, int64_t max_bytes, int64_t *out_removed,
                               kernlet_error *error);

/* Counts a new entry, and evicts if the folder may now be over `cap`. Best effort. */
void kl_folder_account(const kl_folder *folder, int64_t entry_bytes, int64_t cap);

/* After a change that was not counted: makes the next kl_folder_account() measure afresh. */
void kl_folder_forget_usage(const kl_folder *folder);

#endif
