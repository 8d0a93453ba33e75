/* A scratch folder with a fake NVRTC, and helpers for files and processes. */
#ifndef TEST_CACHE_SCRATCH_H
#define TEST_CACHE_SCRATCH_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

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
bool has_no_child(void);

/* The limit is only there to turn a hang into a failure. */
#define AWAIT(condition)                                                                           \
    for (int waited_ms = 0; !(condition); waited_ms++) {                                           \
        if (waited_ms == 30000)                                                                    \
            fail_msg("never came true: %s", #condition);                                           \
        usleep(1000);                                                                              \
    }

#endif
