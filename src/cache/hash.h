/* SHA-256, for keys and checksums. */
#ifndef KL_CACHE_HASH_H
#define KL_CACHE_HASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct kl_key {
    uint8_t bytes[32];
} kl_key;

kl_key kl_hash(const void *bytes, size_t length);

#endif
