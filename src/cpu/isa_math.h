/* Part of isa_body.h: the loops of the math functions, which call vector math libraries. */
#ifndef KL_CPU_ISA_MATH_H
#define KL_CPU_ISA_MATH_H

#include "cpu/isa_loops.h"

#include <sleef.h>
#include <stdalign.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */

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

/* ---- Where the C library's vector functions are two to six times as fast, within 4 ulps ------ */

#if defined(GLIBC_f32) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235

#define DECLARE_GLIBC_1(name, T) vector_##T GLIBC_##T(v, name)(vector_##T);
#define DECLARE_GLIBC_2(name, T) vector_##T GLIBC_##T(vv, name)(vector_##T, vector_##T);
#define GLIBC_1(name, T) GLIBC_##T(v, name)
#define GLIBC_2(name, T) GLIBC_##T(vv, name)

#define DEFINE_QUICK_LOOP(name, T, arity, function)                                                \
    DEFINE_LOOP(quick_##name##_##T, arity, kl_##T, kl_##T, kl_##T, void,                           \
        for (int at = 0; at < KL_GROUP; at += VECTOR_BYTES / sizeof(kl_##T))                       \
            *(vector_##T *)(out + at) = APPLY(function, VECTORS_##arity(T));)

#define DEFINE_GLIBC_LOOP(name, T, arity)                                                          \
    DECLARE_GLIBC_##arity(name, T) DEFINE_QUICK_LOOP(name, T, arity, GLIBC_##arity(name, T))

/* Not log10, which misses the powers of ten. */
#define BOTH(X, name, arity) X(name, f32, arity) X(name, f64, arity)
#define GLIBC_FUNCTIONS(X)                                                                         \
    BOTH(X, tan, 1)   BOTH(X, asin, 1)  BOTH(X, acos, 1)  BOTH(X, atan, 1)  BOTH(X, atan2, 2)      \
    BOTH(X, sinh, 1)  BOTH(X, cosh, 1)  BOTH(X, tanh, 1)  BOTH(X, asinh, 1) BOTH(X, acosh, 1)      \
    BOTH(X, atanh, 1) BOTH(X, expm1, 1) BOTH(X, log2, 1)  BOTH(X, log1p, 1) X(pow, f64, 2)
GLIBC_FUNCTIONS(DEFINE_GLIBC_LOOP)

/* Its cbrt misses the roots of cubes, so one step of Newton's method follows. */
#define DEFINE_CUBE_ROOT(name, T, arity)                                                           \
    DECLARE_GLIBC_1(name, T)                                                                       \
    SPECIALISED vector_##T cube_root_##T(vector_##T x)                                             \
    {                                                                                              \
        const vector_##T root = GLIBC_1(name, T)(x);                                               \
        const vector_##T excess = (root - x / root / root) * (kl_##T)(1.0 / 3);                    \
        const __typeof__(x == x) is_number = excess == excess;                                     \
        return root - (vector_##T)((__typeof__(is_number))excess & is_number);                     \
    }                                                                                              \
    DEFINE_QUICK_LOOP(name, T, arity, cube_root_##T)
BOTH(DEFINE_CUBE_ROOT, cbrt, 1)

/* Of a float, SLEEF's sin and cos slow down past 125, and these far more past 10,000. */
#define DEFINE_WAVE_LOOP(name)                                                                     \
    DECLARE_GLIBC_1(name, f32)                                                                     \
    DEFINE_LOOP(quick_##name##_f32, 1, kl_f32, kl_f32, void, void,                                 \
        alignas(VECTOR_BYTES) kl_f32 near[KL_GROUP], far[KL_GROUP];                                \
        int is_any_far = 0;                                                                        \
        for (int i = 0; i < KL_GROUP; i++) {                                                       \
            is_any_far |= IS_FAR(a[i]);                                                            \
            near[i] = IS_FAR(a[i]) ? 0 : a[i];                                                     \
        }                                                                                          \
        for (int at = 0; at < KL_GROUP; at += VECTOR_BYTES / sizeof(kl_f32)) {                     \
            *(vector_f32 *)(near + at) = GLIBC_1(name, f32)(*(vector_f32 *)(near + at));           \
            if (is_any_far)                                                                        \
                *(vector_f32 *)(far + at) = APPLY(SLEEF_f32(name, u10), VECTORS_1(f32));           \
        }                                                                                          \
        if (is_any_far)                                                                            \
            EACH_LANE(KL_GROUP) near[i] = IS_FAR(a[i]) ? far[i] : near[i];                         \
        EACH_LANE(KL_GROUP) out[i] = near[i];)
#define IS_FAR(x) (!(fabsf(x) < 10000))
DEFINE_WAVE_LOOP(sin)
DEFINE_WAVE_LOOP(cos)

DECLARE_GLIBC_2(pow, f32)
#include "cpu/isa_power.h"

#define QUICK_ENTRY(name, T, arity) [KL_OP_##name##_##T] = quick_##name##_##T,
#define QUICK_MATH_ENTRIES                                                                         \
    GLIBC_FUNCTIONS(QUICK_ENTRY) BOTH(QUICK_ENTRY, cbrt, 1) QUICK_ENTRY(pow, f32, 2)               \
    QUICK_ENTRY(sin, f32, 1) QUICK_ENTRY(cos, f32, 1)
#else
#define QUICK_MATH_ENTRIES
#endif

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
