#include "cache/hash.h"

#include <nettle/sha2.h>
#include <nettle/version.h>

kl_key kl_hash(const void *bytes, size_t length)
{
    struct sha256_ctx state;
    kl_key digest;
    sha256_init(&state);
    sha256_update(&state, length, bytes);
#if NETTLE_VERSION_MAJOR < 4
    sha256_digest(&state, sizeof digest.bytes, digest.bytes);
#else
    sha256_digest(&state, digest.bytes);
#endif
    return digest;
}
