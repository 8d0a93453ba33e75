/* Part of isa_body.h: the kl_copy functions, which move elements between views and registers. */
#ifndef KL_CPU_ISA_COPIES_H
#define KL_CPU_ISA_COPIES_H

#include "base/util.h"
#include "cpu/isa_macros.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum { SQUARE_BYTES = 16 };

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

#if defined(__x86_64__)
SPECIALISED __m128i interleave(__m128i a, __m128i b, bool high, int64_t size)
{
    switch (size) {
    case 1:
        return high ? _mm_unpackhi_epi8(a, b) : _mm_unpacklo_epi8(a, b);
    case 2:
        return high ? _mm_unpackhi_epi16(a, b) : _mm_unpacklo_epi16(a, b);
    case 4:
        return high ? _mm_unpackhi_epi32(a, b) : _mm_unpacklo_epi32(a, b);
    default:
        return high ? _mm_unpackhi_epi64(a, b) : _mm_unpacklo_epi64(a, b);
    }
}

/* A square with one vector in each row. As many perfect shuffles as the side has bits turn it. */
SPECIALISED void transpose_square(intptr_t to, intptr_t from, int64_t to_pitch, int64_t from_pitch,
                                  int64_t size)
{
    const int64_t side = SQUARE_BYTES / size;
    __m128i rows[SQUARE_BYTES];
    __m128i shuffled[SQUARE_BYTES];
    UNROLLED for (int64_t i = 0; i < side; i++) rows[i] =
        _mm_loadu_si128((const void *)(from + i * from_pitch));
    UNROLLED for (int64_t round = 0; round < __builtin_ctzll((uint64_t)side); round++)
    {
        UNROLLED for (int64_t i = 0; i < side; i++) shuffled[i] =
            interleave(rows[i / 2], rows[i / 2 + side / 2], i % 2, size);
        UNROLLED for (int64_t i = 0; i < side; i++) rows[i] = shuffled[i];
    }
    UNROLLED for (int64_t i = 0; i < side; i++)
        _mm_storeu_si128((void *)(to + i * to_pitch), rows[i]);
}
#else
SPECIALISED void transpose_square(intptr_t to, intptr_t from, int64_t to_pitch, int64_t from_pitch,
                                  int64_t size)
{
    const kl_run rows = {SQUARE_BYTES / size, size, from_pitch};
    copy_rows(to, from, rows, rows.length, to_pitch, size, size);
}
#endif

/* Squares at an edge move back to stay inside, and copy some elements twice. */
SPECIALISED void transpose(intptr_t to, intptr_t from, kl_run outer, kl_run inner, int64_t size)
{
    const int64_t side = SQUARE_BYTES / size;
    for (int64_t next_row = 0; next_row < outer.length; next_row += side) {
        const int64_t row = kl_min(next_row, outer.length - side);
        for (int64_t next = 0; next < inner.length; next += side) {
            const int64_t i = kl_min(next, inner.length - side);
            transpose_square(to + i * inner.to_stride + row * size,
                             from + row * outer.from_stride + i * size, inner.to_stride,
                             outer.from_stride, size);
        }
    }
}

SPECIALISED void copy(intptr_t to, intptr_t from, kl_run outer, kl_run inner, int64_t size)
{
    if (inner.to_stride == size && inner.from_stride == size)
        copy_rows(to, from, outer, inner.length, size, size, size);
    else if (inner.to_stride == size && inner.from_stride == 0)
        copy_rows(to, from, outer, inner.length, size, 0, size);
    else if (inner.to_stride == size && inner.from_stride == -size)
        copy_rows(to, from, outer, inner.length, size, -size, size);
    else if (inner.to_stride == size && inner.from_stride == 2 * size)
        copy_rows(to, from, outer, inner.length, size, 2 * size, size);
    else if (inner.to_stride == size && inner.from_stride == 3 * size)
        copy_rows(to, from, outer, inner.length, size, 3 * size, size);
    else if (inner.to_stride == size && inner.from_stride == 4 * size)
        copy_rows(to, from, outer, inner.length, size, 4 * size, size);
    else if (inner.from_stride == size && outer.to_stride == size &&
             kl_min(inner.length, outer.length) >= SQUARE_BYTES / size)
        transpose(to, from, outer, inner, size);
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

#endif
