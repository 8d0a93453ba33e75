/* A cache entry: its key, and the bytes of its file. docs/cache.md describes the format. */
#ifndef KL_CACHE_ENTRY_H
#define KL_CACHE_ENTRY_H

#include <sha2.h>

#include "cache/supply.h"

/* The hash of all but the target, so that a search over targets reads the source once. */
typedef struct kl_key_stem {
    SHA2_CTX hash;
} kl_key_stem;

kl_key_stem kl_key_begin(const kl_order *order);
kl_key kl_key_finish(const kl_key_stem *stem, kl_arch arch);

/* It owns nothing: once decoded, the image and the strings point into the file's bytes. */
typedef struct kl_entry {
    kl_key key;
    kl_code code;
    kl_recipe recipe; /* Without `op_name`. */
} kl_entry;

void kl_entry_encode(const kl_entry *entry, kl_buffer *file);

/* False unless the bytes are a whole, undamaged entry for `key`. */
bool kl_entry_decode(const kl_buffer *file, const kl_key *key, kl_entry *entry);

enum { KL_ENTRY_NAME_SIZE = 2 * sizeof(kl_key) + sizeof ".kernlet" };

const char *kl_entry_name(const kl_key *key, char name[KL_ENTRY_NAME_SIZE]);

/* False for a file name that is not an entry's. */
bool kl_entry_name_parse(const char *name, kl_key *out_key);

#endif
