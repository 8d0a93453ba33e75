/*
 * Part of isa_body.h: loops that compute a small tree of operations in one pass. Each operation
 * gives just what it would give alone. A tree's leaves are a, b and c, in that order.
 */
#ifndef KL_CPU_ISA_FUSIONS_H
#define KL_CPU_ISA_FUSIONS_H

#include "cpu/isa_loops.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */

/* ---- Trees that are computed as written: X(name, arity, result, A, B, C, tree) --------------- */

#define FLOAT_PAIR(X, outer, inner, T)                                                             \
    X(outer##_##inner##_left_##T, 3, T, T, T, T,                                                   \
      NODE(outer##_##T, NODE(inner##_##T, LEAF(a), LEAF(b)), LEAF(c)))                             \
    X(outer##_##inner##_right_##T, 3, T, T, T, T,                                                  \
      NODE(outer##_##T, LEAF(a), NODE(inner##_##T, LEAF(b), LEAF(c))))
#define FLOAT_PAIRS_UNDER(X, outer, T)                                                             \
    FLOAT_PAIR(X, outer, add, T) FLOAT_PAIR(X, outer, sub, T) FLOAT_PAIR(X, outer, mul, T)
#define FLOAT_TREES(X, T)                                                                          \
    FLOAT_PAIRS_UNDER(X, add, T) FLOAT_PAIRS_UNDER(X, sub, T) FLOAT_PAIRS_UNDER(X, mul, T)         \
    FLOAT_PAIRS_UNDER(X, div, T)

/* C promotes narrow integers to int, which would otherwise cost a pass for each operand. */
#define PROMOTED(T, leaf) NODE(T##_to_i32, LEAF(leaf))
#define OF_BOTH(op, T) NODE(op##_i32, PROMOTED(T, a), PROMOTED(T, b))
#define ON_BOTH(X, op, T) X(op##_both_##T, 2, i32, T, T, T, OF_BOTH(op, T))
#define ON_LEFT(X, op, T)                                                                          \
    X(op##_left_##T, 2, i32, T, i32, T, NODE(op##_i32, PROMOTED(T, a), LEAF(b)))
#define NARROW_TREES(X, T)                                                                         \
    X(mean_##T, 3, T, T, T, i32, NODE(i32_to_##T, NODE(shr_i32, OF_BOTH(add, T), LEAF(c))))        \
    ON_BOTH(X, add, T) ON_BOTH(X, sub, T) ON_BOTH(X, mul, T)                                       \
    ON_LEFT(X, add, T) ON_LEFT(X, sub, T) ON_LEFT(X, mul, T) ON_LEFT(X, and, T) ON_LEFT(X, shr, T)

#define PLAIN_TREES(X)                                                                             \
    FLOAT_TREES(X, f32) FLOAT_TREES(X, f64)                                                        \
    NARROW_TREES(X, i8) NARROW_TREES(X, u8) NARROW_TREES(X, i16) NARROW_TREES(X, u16)

/* ---- Trees that need no promotion: X(name, arity, result, A, B, C, meaning, tree) ------------ */

/* Vectors have no instruction for this before AVX-512's later extensions. */
SPECIALISED kl_u8 bits_in_byte(kl_u8 byte)
{
    const kl_u8 pairs = byte - (byte >> 1 & 0x55);
    const kl_u8 nibbles = (pairs & 0x33) + (pairs >> 2 & 0x33);
    return (kl_u8)(nibbles + (nibbles >> 4)) & 0x0f;
}

#define BIT_COUNT(T) NODE(popcount_u32, NODE(T##_to_u32, LEAF(a)))
#define GAP(T, U, x, y) (kl_##U)(kl_max_##T(x[i], y[i]) - kl_min_##T(x[i], y[i]))
#define DISTANCE(T) NODE(abs_i32, OF_BOTH(sub, T))
#define DISTANCE_TREES(X, T, U)                                                                    \
    X(distance_##T, 2, i32, T, T, T, GAP(T, U, a, b), DISTANCE(T))                                 \
    X(narrow_distance_##T, 2, U, T, T, T, GAP(T, U, a, b), NODE(i32_to_##T, DISTANCE(T)))

#define SHORTENED_TREES(X)                                                                         \
    DISTANCE_TREES(X, i8, u8) DISTANCE_TREES(X, i16, u16)                                          \
    DISTANCE_TREES(X, u8, u8) DISTANCE_TREES(X, u16, u16)                                          \
    X(popcount_u8, 1, i32, u8, u8, u8, bits_in_byte(a[i]), BIT_COUNT(u8))                          \
    X(narrow_popcount_u8, 1, u8, u8, u8, u8, bits_in_byte(a[i]), NODE(i32_to_u8, BIT_COUNT(u8)))   \
    X(popcount_u16, 1, i32, u16, u16, u16, bits_in_byte(a[i]) + bits_in_byte(a[i] >> 8),           \
      BIT_COUNT(u16))

/* ---- Each row is read first as code, and then as a pattern to look for ----------------------- */

#define NODE(op, ...) kl_##op(__VA_ARGS__)
#define LEAF(operand) operand[i]
#define DEFINE_FUSED_LOOP(name, arity, Result, A, B, C, meaning, ...)                              \
    DEFINE_LOOP(fused_##name, arity, kl_##Result, kl_##A, kl_##B, kl_##C,                          \
        EACH_LANE(KL_GROUP) out[i] = meaning;)
#define DEFINE_TREE_LOOP(...) DEFINE_FUSED_LOOP(__VA_ARGS__, )
PLAIN_TREES(DEFINE_TREE_LOOP)
SHORTENED_TREES(DEFINE_FUSED_LOOP)
#undef NODE
#undef LEAF

#define NODE(op, ...) KL_OP_##op, __VA_ARGS__
#define LEAF(operand) KL_ANY_VALUE
#define PLAIN_FUSION(name, arity, Result, A, B, C, ...) {fused_##name, {__VA_ARGS__}},
#define SHORTENED_FUSION(name, arity, Result, A, B, C, meaning, ...) {fused_##name, {__VA_ARGS__}},
static const kl_fusion fusions[] = {PLAIN_TREES(PLAIN_FUSION) SHORTENED_TREES(SHORTENED_FUSION){0}};

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
