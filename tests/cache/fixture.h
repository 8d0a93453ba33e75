/* A scratch folder, a fake NVRTC and a fake GPU, for tests of the compiler and the cache. */
#ifndef TEST_CACHE_FIXTURE_H
#define TEST_CACHE_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cache/supply.h"

/* Runs the test inside a new, empty folder, with KERNLET_NVRTC naming the fake NVRTC. */
#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)
int enter_scratch(void **state);
int leave_scratch(void **state);

/* A path from the build folder. It lasts until the next call. */
const char *built(const char *relative);

void put_file(const char *path, const void *bytes, size_t length);
kl_buffer get_file(const char *path);
void copy_file(const char *from, const char *to);
int count_files(const char *pattern);
int64_t count_bytes(const char *pattern);

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr((text), (part)))                                                               \
            fail_msg("'%s' is not in: %s", (part), (text));                                        \
    } while (0)

/* Runs `body` in a new process, whose exit status says whether it returned true. */
int start_child(bool (*body)(void));
/* The exit status, or minus the signal. */
int finish_child(int child);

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
