/* Part of isa_body.h: defines loop_<name>, a kl_loop, for each operation of ops.h. */
#ifndef KL_CPU_ISA_LOOPS_H
#define KL_CPU_ISA_LOOPS_H

#include "cpu/isa_macros.h"

#include <sleef.h>

#ifdef __F16C__
#include <immintrin.h>
#endif

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */

#define OPERAND(T, x) LOOSE(T, x##_type); const x##_type *x = (const x##_type *)x##_lanes.data;
#define OPERANDS_1(A, B, C) OPERAND(A, a)
#define OPERANDS_2(A, B, C) OPERAND(A, a) OPERAND(B, b)
#define OPERANDS_3(A, B, C) OPERAND(A, a) OPERAND(B, b) OPERAND(C, c)
#define ELEMENTS_1 (a[i])
#define ELEMENTS_2 (a[i], b[i])
#define ELEMENTS_3 (a[i], b[i], c[i])

/* Runs the statements on each group, which they see as the arrays `out`, `a`, `b` and `c`. */
#define FOR_EACH_GROUP(arity, Result, A, B, C, ...)                                                \
    LOOSE(Result, out_type);                                                                       \
    out_type *out = (out_type *)result;                                                            \
    kl_lanes a_lanes = *first, b_lanes = *second, c_lanes = *third;                                \
    for (; groups > 0; groups--) {                                                                 \
        OPERANDS_##arity(A, B, C)                                                                  \
        __VA_ARGS__                                                                                \
        out += KL_GROUP;                                                                           \
        a_lanes.data += a_lanes.step;                                                              \
        b_lanes.data += b_lanes.step;                                                              \
        c_lanes.data += c_lanes.step;                                                              \
    }

#define DEFINE_LOOP(function, ...)                                                                 \
    static void function(char *result, const kl_lanes *first, const kl_lanes *second,              \
                         const kl_lanes *third, int64_t groups)                                    \
    {                                                                                              \
        FOR_EACH_GROUP(__VA_ARGS__)                                                                \
    }

/* ---- Loops that the compiler vectorises ------------------------------------------------------ */

#define APPLY(function, arguments) function arguments
#define DEFINE_PLAIN_LOOP(name, arity, Result, A, B, C, ...)                                       \
    DEFINE_LOOP(loop_##name, arity, Result, A, B, C,                                               \
        _Pragma("omp simd")                                                                        \
        for (int i = 0; i < KL_GROUP; i++)                                                         \
            out[i] = APPLY(kl_##name, ELEMENTS_##arity);)

/* No compiler finds the instructions for halves, so these two loops are set aside. */
#ifdef __F16C__
#define loop_f16_to_f32 __attribute__((unused)) plain_f16_to_f32
#define loop_f32_to_f16 __attribute__((unused)) plain_f32_to_f16
#endif
KL_BASIC_OPS(DEFINE_PLAIN_LOOP)

#ifdef __F16C__
#undef loop_f16_to_f32
#undef loop_f32_to_f16
DEFINE_LOOP(loop_f16_to_f32, 1, kl_f32, kl_u16, void, void,
    for (int i = 0; i < KL_GROUP; i += 8)
        _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(a + i))));)
DEFINE_LOOP(loop_f32_to_f16, 1, kl_u16, kl_f32, void, void,
    for (int i = 0; i < KL_GROUP; i += 8)
        _mm_storeu_si128((void *)(out + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(a + i), _MM_FROUND_TO_NEAREST_INT));)
#endif

/* ---- Math functions -------------------------------------------------------------------------- */

typedef kl_f32 vector_f32 __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef kl_f64 vector_f64 __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

#define VECTORS_1(T) (*(const vector_##T *)(a + at))
#define VECTORS_2(T) (*(const vector_##T *)(a + at), *(const vector_##T *)(b + at))

/* SLEEF's sinpi and cospi give zeros of either sign, where IEEE 754 names one. */
#define MEND_ZEROS(name, T)                                                                        \
    for (int i = 0; KL_OP_##name##_##T == KL_OP_sinpi_##T && i < WIDTH; i++)                       \
        values[i] = values[i] == 0 ? kl_copysign_##T(0, a[at + i]) : values[i];                    \
    if (KL_OP_##name##_##T == KL_OP_cospi_##T)                                                     \
        values += 0;

/* Past its limit SLEEF's function is wrong, and the scalar one stands in for that element alone. */
#define DEFINE_SLEEF_LOOP(name, T, arity, accuracy, limit)                                         \
    DEFINE_LOOP(loop_##name##_##T, arity, kl_##T, kl_##T, kl_##T, void,                            \
        enum { WIDTH = VECTOR_BYTES / sizeof(kl_##T) };                                            \
        const kl_##T most = (kl_##T)(limit);                                                       \
        int is_any_past = 0;                                                                       \
        for (int i = 0; most > 0 && i < KL_GROUP; i++)                                             \
            is_any_past |= kl_abs_##T(a[i]) > most;                                                \
        for (int at = 0; at < KL_GROUP; at += WIDTH) {                                             \
            vector_##T values = APPLY(SLEEF_##T(name, accuracy), VECTORS_##arity(T));              \
            MEND_ZEROS(name, T)                                                                    \
            for (int i = at; is_any_past && i < at + WIDTH; i++)                                   \
                if (kl_abs_##T(a[i]) > most)                                                       \
                    values[i - at] = APPLY(kl_##name##_##T, ELEMENTS_##arity);                     \
            *(vector_##T *)(out + at) = values;                                                    \
        })

#define DEFINE_MATH_LOOP_u05 DEFINE_SLEEF_LOOP
#define DEFINE_MATH_LOOP_u10 DEFINE_SLEEF_LOOP
#define DEFINE_MATH_LOOP_u15 DEFINE_SLEEF_LOOP
#define DEFINE_MATH_LOOP_none(name, T, arity, ...)                                                 \
    DEFINE_PLAIN_LOOP(name##_##T, arity, kl_##T, kl_##T, kl_##T, void, )

#define DEFINE_MATH_LOOPS(X, name, arity, cost, source, accuracy, limit32, limit64)                \
    DEFINE_MATH_LOOP_##accuracy(name, f32, arity, accuracy, limit32)                               \
    DEFINE_MATH_LOOP_##accuracy(name, f64, arity, accuracy, limit64)

KL_MATH_FUNCTIONS(DEFINE_MATH_LOOPS, )

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
