/* Where a context's cache folders are, from its options and the environment. */
#ifndef KL_CACHE_LOCATIONS_H
#define KL_CACHE_LOCATIONS_H

#include "base/buffer.h"
#include "kernlet.h"

/* The paths are absolute, so that a later change of directory does not move them. */
typedef struct kl_locations {
    char **paths; /* In the order of search: the read-only folders, then the writable one. */
    size_t count;
    size_t read_only_count;
} kl_locations;

/* `bundled` is the installation's own folder, or "". False if out of memory. Either way, release
 * `locations`. */
bool kl_locations_find(const kernlet_context_options *options, const char *bundled,
                       kl_locations *locations);
void kl_locations_release(kl_locations *locations);

/* NULL if there is none. */
const char *kl_writable_folder(const kl_locations *locations);

#endif
