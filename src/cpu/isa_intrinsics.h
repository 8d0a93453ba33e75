/* Part of isa_body.h: loops for which compilers do not find the best instructions. */
#ifndef KL_CPU_ISA_INTRINSICS_H
#define KL_CPU_ISA_INTRINSICS_H

#include "cpu/isa_loops.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */

#ifdef __F16C__
DEFINE_LOOP(widen_halves, 1, kl_f32, kl_u16, void, void,
    for (int i = 0; i < KL_GROUP; i += 8)
        _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(a + i))));)
DEFINE_LOOP(round_to_halves, 1, kl_u16, kl_f32, void, void,
    for (int i = 0; i < KL_GROUP; i += 8)
        _mm_storeu_si128((void *)(out + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(a + i), _MM_FROUND_TO_NEAREST_INT));)
#define HALF_ENTRIES [KL_OP_f16_to_f32] = widen_halves, [KL_OP_f32_to_f16] = round_to_halves,
#else
#define HALF_ENTRIES
#endif

#ifdef __AVX512F__
/* A group of bools is half a vector, so compilers would take half a vector of the operands too. */
#define MASKED_TYPES(X)                                                                            \
    X(f32, ps, ps, FLOAT) X(i32, epi32, epi32, INTEGER) X(u32, epi32, epu32, INTEGER)              \
    X(f64, pd, pd, FLOAT) X(i64, epi64, epi64, INTEGER) X(u64, epi64, epu64, INTEGER)

#define FLOAT_eq _CMP_EQ_OQ
#define FLOAT_ne _CMP_NEQ_UQ
#define FLOAT_lt _CMP_LT_OQ
#define FLOAT_le _CMP_LE_OQ
#define INTEGER_eq _MM_CMPINT_EQ
#define INTEGER_ne _MM_CMPINT_NE
#define INTEGER_lt _MM_CMPINT_LT
#define INTEGER_le _MM_CMPINT_LE

#define DEFINE_COMPARISON(name, T, moved, ordered, kind)                                           \
    DEFINE_LOOP(masked_##name##_##T, 2, kl_bool, kl_##T, kl_##T, void,                             \
        enum { WIDTH = VECTOR_BYTES / sizeof(kl_##T) };                                            \
        __mmask16 parts[4];                                                                        \
        UNROLLED for (int i = 0; i < KL_GROUP / WIDTH; i++)                                        \
            parts[i] = _mm512_cmp_##ordered##_mask(_mm512_loadu_##moved(a + i * WIDTH),            \
                                                   _mm512_loadu_##moved(b + i * WIDTH),            \
                                                   kind##_##name);                                 \
        const __mmask32 bits = WIDTH == 16 ? _mm512_kunpackw(parts[1], parts[0])                   \
                                           : _mm512_kunpackw(_mm512_kunpackb(parts[3], parts[2]),  \
                                                             _mm512_kunpackb(parts[1], parts[0])); \
        _mm256_storeu_epi8(out, _mm256_maskz_mov_epi8(bits, _mm256_set1_epi8(1)));)

#define DEFINE_MASKED_LOOPS(T, moved, ordered, kind)                                               \
    DEFINE_COMPARISON(eq, T, moved, ordered, kind) DEFINE_COMPARISON(ne, T, moved, ordered, kind)  \
    DEFINE_COMPARISON(lt, T, moved, ordered, kind) DEFINE_COMPARISON(le, T, moved, ordered, kind)  \
    DEFINE_LOOP(masked_select_##T, 3, kl_##T, kl_bool, kl_##T, kl_##T,                             \
        const __m256i tests = _mm256_loadu_epi8(a);                                                \
        const uint32_t bits = _mm256_test_epi8_mask(tests, tests);                                 \
        UNROLLED for (int i = 0; i < KL_GROUP; i += VECTOR_BYTES / sizeof(kl_##T))                 \
            _mm512_storeu_##moved(out + i, _mm512_mask_blend_##moved(                              \
                bits >> i, _mm512_loadu_##moved(c + i), _mm512_loadu_##moved(b + i)));)
MASKED_TYPES(DEFINE_MASKED_LOOPS)

#define MASKED_ENTRIES(T, ...)                                                                     \
    [KL_OP_eq_##T] = masked_eq_##T, [KL_OP_ne_##T] = masked_ne_##T,                                \
    [KL_OP_lt_##T] = masked_lt_##T, [KL_OP_le_##T] = masked_le_##T,                                \
    [KL_OP_select_##T] = masked_select_##T,

/* Gives ints that saturate at the limits, and 0 for NaN. */
#define DEFINE_TRUNCATION(name, Ints, Reals, kind)                                                 \
    SPECIALISED Ints name(const void *from, int least, int most)                                   \
    {                                                                                              \
        const Reals x = _mm512_loadu_##kind(from);                                                 \
        const Reals raised = _mm512_max_##kind(x, _mm512_set1_##kind(least));                      \
        const Reals within = _mm512_min_##kind(raised, _mm512_set1_##kind(most));                  \
        return _mm512_maskz_cvtt##kind##_epi32(_mm512_cmp_##kind##_mask(x, x, _CMP_ORD_Q), within);\
    }
DEFINE_TRUNCATION(truncate_floats, __m512i, __m512, ps)
DEFINE_TRUNCATION(truncate_doubles, __m256i, __m512d, pd)

/* Narrow integers fare as bools do. Rows are X(name, result, operand, a vector's worth at `i`). */
#define WIDEN(kind, load) _mm512_cvt##kind##_epi32(load((const void *)(a + i)))
#define TO_INTS(kind, load) _mm512_storeu_epi32(out + i, WIDEN(kind, load))
#define TO_FLOATS(kind, load) _mm512_storeu_ps(out + i, _mm512_cvtepi32_ps(WIDEN(kind, load)))
#define TO_BYTES(ints) _mm_storeu_epi8(out + i, _mm512_cvtepi32_epi8(ints))
#define TO_SHORTS(ints) _mm256_storeu_epi16(out + i, _mm512_cvtepi32_epi16(ints))
#define FROM_INTS _mm512_loadu_epi32(a + i)
#define FROM_FLOATS(least, most) truncate_floats(a + i, least, most)
#define FROM_DOUBLES(least, most)                                                                  \
    _mm512_inserti64x4(_mm512_castsi256_si512(truncate_doubles(a + i, least, most)),               \
                       truncate_doubles(a + i + 8, least, most), 1)
#define RESIZED(X, T, kind, load, narrowing, least, most)                                          \
    X(T##_to_i32, kl_i32, kl_##T, TO_INTS(kind, load))                                             \
    X(T##_to_f32, kl_f32, kl_##T, TO_FLOATS(kind, load))                                           \
    X(i32_to_##T, kl_##T, kl_i32, narrowing(FROM_INTS))                                            \
    X(f32_to_##T, kl_##T, kl_f32, narrowing(FROM_FLOATS(least, most)))                             \
    X(f64_to_##T, kl_##T, kl_f64, narrowing(FROM_DOUBLES(least, most)))
#define RESIZINGS(X)                                                                               \
    RESIZED(X, i8, epi8, _mm_loadu_si128, TO_BYTES, INT8_MIN, INT8_MAX)                            \
    RESIZED(X, u8, epu8, _mm_loadu_si128, TO_BYTES, 0, UINT8_MAX)                                  \
    RESIZED(X, i16, epi16, _mm256_loadu_si256, TO_SHORTS, INT16_MIN, INT16_MAX)                    \
    RESIZED(X, u16, epu16, _mm256_loadu_si256, TO_SHORTS, 0, UINT16_MAX)

#define DEFINE_RESIZING(name, Result, A, statement)                                                \
    DEFINE_LOOP(resize_##name, 1, Result, A, void, void,                                           \
        UNROLLED for (int i = 0; i < KL_GROUP; i += 16) statement;)
RESIZINGS(DEFINE_RESIZING)

DEFINE_LOOP(scale_f32, 2, kl_f32, kl_f32, kl_i32, void,
    for (int i = 0; i < KL_GROUP; i += 16)
        _mm512_storeu_ps(out + i, _mm512_scalef_ps(_mm512_loadu_ps(a + i),
                                                   _mm512_cvtepi32_ps(_mm512_loadu_epi32(b + i))));)
DEFINE_LOOP(scale_f64, 2, kl_f64, kl_f64, kl_i32, void,
    for (int i = 0; i < KL_GROUP; i += 8)
        _mm512_storeu_pd(out + i, _mm512_scalef_pd(_mm512_loadu_pd(a + i),
                                                   _mm512_cvtepi32_pd(_mm256_loadu_epi32(b + i))));)

#define RESIZING_ENTRY(name, ...) [KL_OP_##name] = resize_##name,
#define AVX512_ENTRIES                                                                             \
    MASKED_TYPES(MASKED_ENTRIES) RESIZINGS(RESIZING_ENTRY)                                         \
    [KL_OP_ldexp_f32] = scale_f32, [KL_OP_ldexp_f64] = scale_f64,
#else
#define AVX512_ENTRIES
#endif

#define INTRINSIC_ENTRIES HALF_ENTRIES AVX512_ENTRIES

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
