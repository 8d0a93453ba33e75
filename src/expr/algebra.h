/*
 * Builds operations by what they do rather than by opcode. It tracks the ranges of integers, and
 * applies the exact simplifications that let the back ends work on narrower or fewer values.
 */
#ifndef KL_EXPR_ALGEBRA_H
#define KL_EXPR_ALGEBRA_H

#include "expr/graph.h"

/* An operation, for whichever types have it. */
typedef enum kl_family {
    KL_ADD,
    KL_SUB,
    KL_MUL,
    KL_AND,
    KL_OR,
    KL_XOR, /* A result's low bits need only the operands'. */
    KL_MIN,
    KL_MAX,
    KL_SELECT,
    KL_DIV,
    KL_REM,
    KL_SHL,
    KL_SHR,
    KL_ROUND_SHIFT,
    KL_EQ,
    KL_NE,
    KL_LT,
    KL_LE,
    KL_NEG,
    KL_ABS,
    KL_RINT,
    KL_TRUNC,
    KL_FLOOR,
    KL_COPYSIGN,
    KL_FAMILY_COUNT
} kl_family;

static inline kernlet_type kl_type_at(const kl_graph *graph, kl_id id)
{
    return kl_at(graph, id)->type;
}

static inline kl_range kl_range_at(const kl_graph *graph, kl_id id)
{
    return kl_at(graph, id)->range;
}

/* A constant of an integer type, or of the first of i32, i64 and u64 that holds the value. */
kl_id kl_integer(kl_graph *graph, kernlet_type type, kl_int128 value);
kl_id kl_whole(kl_graph *graph, kl_int128 value);

/* A constant of the same type as `like`, which must hold the value. */
kl_id kl_like(kl_graph *graph, kl_id like, double value);

/* The operands have one type, but for a shift's count, which is an i32. */
kl_id kl_unary(kl_graph *graph, kl_family family, kl_id a);
kl_id kl_binary(kl_graph *graph, kl_family family, kl_id a, kl_id b);
kl_id kl_select(kl_graph *graph, kl_id condition, kl_id a, kl_id b);
kl_id kl_not(kl_graph *graph, kl_id a);

/* Integers may differ in type, and compare by value. */
kl_id kl_compare(kl_graph *graph, kl_family family, kl_id a, kl_id b);
kl_id kl_compare_with(kl_graph *graph, kl_family family, kl_id a, double b);

/* The smaller or larger of two integers by value, as a `type`, which must hold it. */
kl_id kl_extreme(kl_graph *graph, kl_family family, kl_id a, kl_id b, kernlet_type type);

/* The language's conversion between machine types. */
kl_id kl_cast(kl_graph *graph, kl_id a, kernlet_type type);

/* Converts an integer to an integer type, taking the nearest value that it has. */
kl_id kl_saturate(kl_graph *graph, kl_id a, kernlet_type type);
kl_id kl_is_within(kl_graph *graph, kl_id a, kl_range range);

/* The range of an exact sum, difference or product of integers that fit in an i64. */
kl_range kl_exact_range(const kl_graph *graph, kl_family family, kl_id a, kl_id b);

/* n if the node is the integer constant 2^n; else -1. */
int32_t kl_exact_log2(const kl_graph *graph, kl_id id);

#endif
