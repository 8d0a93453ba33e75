/* A supply and a fake GPU, for tests of the compiler and the cache. */
#ifndef TEST_CACHE_FIXTURE_H
#define TEST_CACHE_FIXTURE_H

#include "cache/scratch.h"
#include "cache/supply.h"

static inline kl_buffer as_buffer(const char *text)
{
    return (kl_buffer){.data = (char *)text, .length = __builtin_strlen(text)};
}

/* The writable cache is "cache" unless the options name another. */
kl_supply *open_supply(kernlet_context_options options);
kernlet_stats stats_of(const kl_supply *supply);

/* An order of `source`, with a fixed recipe. */
kl_order order_of(const kl_buffer *source);

typedef struct fake_gpu {
    int32_t arch;           /* Default: 90. */
    int32_t driver_version; /* Default: 13000. */
    bool never_compiles;
    int refusals;           /* How many images to refuse first. */
    kernlet_status failure; /* Returned for the others. */
    int offers;
    int32_t compiler_version;
    char image[512]; /* The start of the latest image. */
    kernlet_error error;
} fake_gpu;

kl_consumer consumer_of(fake_gpu *gpu);
kernlet_status deliver_order(kl_supply *supply, const kl_order *order, fake_gpu *gpu);
kernlet_status deliver(kl_supply *supply, const char *source, fake_gpu *gpu);

/* Whether a default GPU gets the code of this source, and nothing else, on the first offer. */
bool delivers(kl_supply *supply, const char *source);

/* Whether a default GPU gets the code without a compile. */
bool finds(kl_supply *supply, const char *source);

/* Precompiles, which must succeed, and says whether that took a compile. */
bool stock(kl_supply *supply, const char *source, const char *arch, const char *folder);

/* The file in which `folder` would hold the source for sm_90. It lasts until the next call. */
const char *entry_path(const char *folder, const char *source);

#endif
