/* Part of isa_body.h: defines loop_<name>, a kl_loop, for each basic operation of ops.h. */
#ifndef KL_CPU_ISA_LOOPS_H
#define KL_CPU_ISA_LOOPS_H

#include "cpu/isa_macros.h"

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

#define APPLY(function, arguments) function arguments
#define DEFINE_PLAIN_LOOP(name, arity, Result, A, B, C, ...)                                       \
    DEFINE_LOOP(loop_##name, arity, Result, A, B, C,                                               \
        EACH_LANE(KL_GROUP)                                                                        \
            out[i] = APPLY(kl_##name, ELEMENTS_##arity);)

KL_BASIC_OPS(DEFINE_PLAIN_LOOP)

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
