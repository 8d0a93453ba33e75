/* Part of isa_body.h: the kl_copy functions, which move elements between views and registers. */
#include "cpu/isa.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* Callers pass constant sizes and strides, and get a loop made for them. */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED void copy_run(char *restrict to, const char *restrict from, int64_t length,
                          int64_t to_stride, int64_t from_stride, int64_t size)
{
    for (int64_t i = 0; i < length; i++)
        memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
}

SPECIALISED void copy_rows(intptr_t to, intptr_t from, kl_run outer, int64_t length,
                           int64_t to_stride, int64_t from_stride, int64_t size)
{
    for (int64_t row = 0; row < outer.length; row++)
        copy_run((char *)(to + row * outer.to_stride),
                 (const char *)(from + row * outer.from_stride), length, to_stride, from_stride,
                 size);
}

SPECIALISED void copy(intptr_t to, intptr_t from, kl_run outer, kl_run inner, int64_t size)
{
    if (inner.to_stride == size && inner.from_stride == size)
        copy_rows(to, from, outer, inner.length, size, size, size);
    else if (inner.to_stride == size && inner.from_stride == 0)
        copy_rows(to, from, outer, inner.length, size, 0, size);
    else if (inner.to_stride == size && inner.from_stride == -size)
        copy_rows(to, from, outer, inner.length, size, -size, size);
    else
        copy_rows(to, from, outer, inner.length, inner.to_stride, inner.from_stride, size);
}

#define DEFINE_COPY(size)                                                                          \
    static void copy_##size(intptr_t to, intptr_t from, const kl_run *outer, const kl_run *inner)  \
    {                                                                                              \
        copy(to, from, *outer, *inner, size);                                                      \
    }
DEFINE_COPY(1)
DEFINE_COPY(2)
DEFINE_COPY(4)
DEFINE_COPY(8)

static void count(intptr_t to, intptr_t from, const kl_run *outer, const kl_run *inner)
{
    const kl_run run = *inner;
    for (int64_t row = 0; row < outer->length; row++) {
        const int64_t first = from + row * outer->from_stride;
        for (int64_t i = 0; i < run.length; i++) {
            const int64_t value = first + i * run.from_stride;
            memcpy((char *)(to + row * outer->to_stride + i * run.to_stride), &value, sizeof value);
        }
    }
}
