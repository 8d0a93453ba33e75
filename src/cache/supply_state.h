/* What the files that implement a supply share. */
#ifndef KL_CACHE_SUPPLY_STATE_H
#define KL_CACHE_SUPPLY_STATE_H

#include <stdatomic.h>

#include "cache/folder.h"
#include "cache/locations.h"

struct kl_supply {
    _Atomic int32_t references; /* The context's, and one for each errand that is running. */
    atomic_bool is_closed;
    kl_compiler *compiler;
    kl_locations locations;
    int64_t cap_bytes;
    _Atomic int32_t nvrtc_versions[2]; /* For drivers that prefer NVRTC 13, and for the others. */
    _Atomic int64_t disk_hits;
    _Atomic int64_t misses;
    _Atomic int64_t compiles;
    _Atomic int64_t compile_nanoseconds;
};

void kl_supply_release(kl_supply *supply);

/* Opens `path`, or the writable cache if that is NULL. */
kernlet_status kl_supply_open_folder(const kl_supply *supply, const char *path,
                                     kl_if_absent if_absent, kl_folder *folder,
                                     kernlet_error *error);

void kl_supply_count_compile(kl_supply *supply, int64_t started);

/* Compiles for the consumer's GPU. With no compiler, or a NULL one, the error says what to
 * precompile; `refusal`, unless it is "", tells why an entry in the cache did not serve. */
kernlet_status kl_supply_compile(kl_supply *supply, kl_compiler *compiler, const kl_order *order,
                                 const kl_consumer *consumer, const char *refusal, kl_code *code,
                                 kernlet_error *error);

/* Best effort: a full disk must not fail a kernel that works. */
void kl_supply_store(const kl_supply *supply, const kl_order *order, const kl_code *code);

/* Where the code is refused, returns KERNLET_ERROR_COMPILE and names both versions. */
kernlet_status kl_offer(const kl_consumer *consumer, const kl_code *code, kernlet_error *error);

#endif
