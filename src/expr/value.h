/* Values with the language's types, and the rules that lower them to a graph of machine types. */
#ifndef KL_EXPR_VALUE_H
#define KL_EXPR_VALUE_H

#include "expr/algebra.h"
#include "expr/lexer.h"

typedef struct kl_value {
    kl_id node;        /* An f32 for a half. For fixed point, a count of steps that fits an i64. */
    kernlet_type type; /* For fixed point in two formats, the wider. */
    int32_t fraction;  /* The fraction bits of `node`, for fixed point. */
    kernlet_type other_format; /* A second fixed-point format that went into it, or 0. */
    int32_t truncation;        /* The offset of an integer `/` that it came from, or 0. */
    bool is_constant;          /* Made of literals and numbers alone; as an f64, it can narrow. */
    bool is_rounded;           /* A half that holds a half's value: a parameter or a cast. */
    bool is_rational;
    bool is_truth; /* An int that is 0 or 1 because it combines conditions. */
    bool is_wrapping_difference;
} kl_value;

typedef struct kl_lowering {
    kl_graph *graph;
    kl_source source;
    int32_t offset; /* Of the term being lowered. */
    bool is_fast;
} kl_lowering;

/* Reports a fault in the current term, and yields a value to carry on with. */
#define KL_REFUSE(lowering, ...)                                                                   \
    (KL_TYPE_FAULT(&(lowering)->source, (lowering)->offset, __VA_ARGS__), kl_truth(0))

static inline kl_value kl_truth(kl_id node)
{
    return (kl_value){.node = node, .type = KERNLET_BOOL};
}

static inline bool kl_is_real_constant(kl_value value)
{
    return value.is_constant && kl_is_floating(value.type);
}

/* ---- conversions.c --------------------------------------------------------------------------- */

/* From a node of the type's machine type, and back. */
kl_value kl_load(kl_lowering *lowering, kl_id stored, kernlet_type type);
kl_id kl_store(kl_lowering *lowering, kl_value value, kernlet_type type);

/* A cast. */
kl_value kl_convert(kl_lowering *lowering, kl_value value, kernlet_type type);
kl_id kl_is_true(kl_lowering *lowering, kl_value value);
kl_id kl_fits(kl_lowering *lowering, kl_value value, kernlet_type type);

/* The type in which the value would be stored. Two fixed-point formats are a fault. */
kernlet_type kl_own_type(kl_lowering *lowering, kl_value value);

/* Refuses a truncated quotient, for a value that is about to stop being an integer. */
void kl_check_truncation(kl_lowering *lowering, kl_value value);

typedef enum kl_domain { KL_INTEGERS, KL_FIXED_POINT, KL_FLOATING_POINT } kl_domain;

/* Where an operation on these operands takes place. */
kl_domain kl_domain_of(const kl_value *operands, int32_t count);

/* C's integer promotion, and its usual arithmetic conversion. */
kernlet_type kl_promoted(kernlet_type type);
kernlet_type kl_common_integer(kernlet_type a, kernlet_type b);

typedef enum kl_meeting { KL_IN_ARITHMETIC, KL_IN_COMPARISON, KL_IN_FUNCTION } kl_meeting;

/* Brings operands to one floating type, in place. Afterwards they differ only in their nodes. */
void kl_unify_floating(kl_lowering *lowering, kl_value *operands, int32_t count,
                       kl_meeting meeting);

/* ---- operators.c ----------------------------------------------------------------------------- */

kl_value kl_lower_prefix(kl_lowering *lowering, kl_token_kind token, kl_value a);
kl_value kl_lower_binary(kl_lowering *lowering, kl_token_kind token, kl_value a, kl_value b);
kl_value kl_lower_choice(kl_lowering *lowering, kl_value condition, kl_value a, kl_value b);
kl_value kl_lower_extreme(kl_lowering *lowering, kl_family family, kl_value a, kl_value b);

/* ---- fixed.c: operands are fixed point, integers or floating constants ----------------------- */

/* For KL_ADD, KL_SUB, KL_MUL, KL_DIV, KL_MIN and KL_MAX. */
kl_value kl_fixed_binary(kl_lowering *lowering, kl_family family, kl_value a, kl_value b);
kl_id kl_fixed_compare(kl_lowering *lowering, kl_family family, kl_value a, kl_value b);
kl_value kl_fixed_select(kl_lowering *lowering, kl_id condition, kl_value a, kl_value b);
kl_value kl_fixed_hypot(kl_lowering *lowering, kl_value a, kl_value b);

kl_value kl_fixed_negate(kl_lowering *lowering, kl_value a);
kl_value kl_fixed_abs(kl_lowering *lowering, kl_value a);
kl_value kl_fixed_sqrt(kl_lowering *lowering, kl_value a);
kl_value kl_fixed_floor(kl_lowering *lowering, kl_value a);
kl_value kl_fixed_ceil(kl_lowering *lowering, kl_value a);
kl_value kl_fixed_frac(kl_lowering *lowering, kl_value a);

/* An integer times 2^count, for a count of either sign: to nearest even, saturated at 64 bits. */
kl_id kl_rescale(kl_graph *graph, kl_id steps, int32_t count);

/* A floating node times 2^count, rounded to a whole number but still floating. */
kl_id kl_round_scaled(kl_graph *graph, kl_id real, int32_t count);

#endif
