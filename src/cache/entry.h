/* A cache entry: its key, and the bytes of its file. docs/cache.md describes the format. */
#ifndef KL_CACHE_ENTRY_H
#define KL_CACHE_ENTRY_H

#include "cache/supply.h"

/* Appends the recipe's strings, all but `op_name`, each with a NUL. */
void kl_recipe_write(const kl_recipe *recipe, kl_buffer *bytes);

/* Points the recipe's strings into the bytes. False unless they are exactly those strings. */
bool kl_recipe_read(const char *bytes, size_t length, kl_recipe *recipe);

/* It owns nothing: once decoded, the image and the strings point into the file's bytes. */
typedef struct kl_entry {
    kl_key key;
    kl_code code;
    kl_recipe recipe; /* Without `op_name`. */
} kl_entry;

void kl_entry_encode(const kl_entry *entry, kl_buffer *file);

/* False unless the bytes are a whole, undamaged entry for `key`. */
bool kl_entry_decode(const kl_buffer *file, const kl_key *key, kl_entry *entry);

/* The entries of one source lie on a shelf: a folder named after all of the key but the target. */
enum {
    KL_SHELF_NAME_SIZE = 2 * (sizeof(kl_key) - 2) + 1,
    KL_ENTRY_NAME_SIZE = KL_SHELF_NAME_SIZE + KL_ARCH_NAME_SIZE + sizeof ".kernlet"
};

const char *kl_shelf_name(const kl_key *key, char name[KL_SHELF_NAME_SIZE]);
bool kl_is_shelf_name(const char *name);

/* "<shelf>/sm_90.kernlet" */
const char *kl_entry_name(const kl_key *key, char name[KL_ENTRY_NAME_SIZE]);

/* False for a file on the shelf that is not an entry. */
bool kl_entry_name_parse(const char *shelf, const char *file, kl_key *out_key);

#endif
