/*
 * Part of isa_body.h: integer division where the divisor is the same throughout, as a
 * multiplication and shifts (Granlund and Montgomery's method).
 */
#ifndef KL_CPU_ISA_DIVISION_H
#define KL_CPU_ISA_DIVISION_H

#include "cpu/isa_loops.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */

/* `Wide` is twice the width of U. A zero divisor gives 0, through `keep`. */
#define DEFINE_RECIPROCAL(U, Wide, width)                                                          \
    typedef struct reciprocal_##U {                                                                \
        kl_##U factor, keep;                                                                       \
        int first_shift, last_shift;                                                               \
    } reciprocal_##U;                                                                              \
                                                                                                   \
    static reciprocal_##U invert_##U(kl_##U divisor)                                               \
    {                                                                                              \
        if (divisor <= 1)                                                                          \
            return (reciprocal_##U){.keep = 0 - divisor};                                          \
        const int bits = 64 - __builtin_clzll(divisor - 1);                                        \
        const Wide excess = ((Wide)1 << bits) - divisor;                                           \
        return (reciprocal_##U){(kl_##U)((excess << width) / divisor) + 1, (kl_##U)-1, 1,          \
                                bits - 1};                                                         \
    }                                                                                              \
                                                                                                   \
    KL_INLINE kl_##U divide_##U(kl_##U a, reciprocal_##U by)                                       \
    {                                                                                              \
        const kl_##U high = (kl_##U)((Wide)a * by.factor >> width);                                \
        return (high + ((a - high) >> by.first_shift)) >> by.last_shift;                           \
    }

DEFINE_RECIPROCAL(u32, kl_u64, 32)
DEFINE_RECIPROCAL(u64, __uint128_t, 64)

/* All ones for a negative value. With it, (x ^ sign) - sign takes a magnitude or gives a sign. */
#define SIGN_u32(x) 0
#define SIGN_u64(x) 0
#define SIGN_i32(x) (kl_u32)((x) >> 31)
#define SIGN_i64(x) (kl_u64)((x) >> 63)
#define APPLY_SIGN(x, sign) (((x) ^ (sign)) - (sign))

#define DEFINE_DIVISION(name, T, U, answer)                                                        \
    static void same_##name##_##T(char *result, const kl_lanes *first, const kl_lanes *second,     \
                                  const kl_lanes *third, int64_t groups)                           \
    {                                                                                              \
        kl_##T divisor;                                                                            \
        memcpy(&divisor, second->data, sizeof divisor);                                            \
        const reciprocal_##U by = invert_##U(APPLY_SIGN((kl_##U)divisor, SIGN_##T(divisor)));      \
        FOR_EACH_GROUP(1, kl_##T, kl_##T, void, void,                                              \
            EACH_LANE(KL_GROUP) {                                                                  \
                const kl_##U magnitude = divide_##U(APPLY_SIGN((kl_##U)a[i], SIGN_##T(a[i])), by); \
                const kl_##U quotient = APPLY_SIGN(magnitude, SIGN_##T(a[i] ^ divisor));           \
                out[i] = (kl_##T)((answer) & by.keep);                                             \
            })                                                                                     \
    }

#define DEFINE_DIVISIONS(T, U)                                                                     \
    DEFINE_DIVISION(div, T, U, quotient)                                                           \
    DEFINE_DIVISION(rem, T, U, (kl_##U)a[i] - quotient * (kl_##U)divisor)

#define DIVIDED_TYPES(X) X(i32, u32) X(u32, u32) X(i64, u64) X(u64, u64)
DIVIDED_TYPES(DEFINE_DIVISIONS)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
