/* Small helpers with no better home. */
#ifndef KL_BASE_UTIL_H
#define KL_BASE_UTIL_H

#include <stdint.h>
#include <time.h>

#define KL_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t kl_min(int64_t a, int64_t b) { return a < b ? a : b; }

static inline int64_t kl_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* For a count that is not negative and a positive divisor. */
static inline int64_t kl_divide_up(int64_t count, int64_t divisor)
{
    return count / divisor + (count % divisor != 0);
}

static inline int64_t kl_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Eases one turn of a busy wait. */
static inline void kl_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
