/* The front end: text to programs. */
#ifndef KL_EXPR_EXPR_H
#define KL_EXPR_EXPR_H

#include "expr/program.h"

#include <stdbool.h>

/* Parsed text with its names resolved. It never changes, so threads may share it. */
typedef struct kl_expression kl_expression;

typedef struct kl_parameter {
    const char *name;
    kernlet_type type;
    bool is_array;
    bool is_used;
} kl_parameter;

typedef struct kl_signature {
    const kl_parameter *parameters;
    int32_t parameter_count;
    int32_t result_count;
    bool uses_numbers; /* Then the program depends on their values. */
    bool has_filter;
} kl_signature;

/* What the user wrote. Any of it may be NULL. */
typedef struct kl_texts {
    const char *parameters;
    const char *expression; /* NULL stands for the first parameter. */
    const char *results;    /* A list of types. */
    const char *filter;
} kl_texts;

/* Reports every fault that does not depend on the value of a `number`. */
kernlet_status kl_expression_parse(const kl_texts *texts, kl_expression **out_expression,
                                   kernlet_error *error);
const kl_signature *kl_expression_signature(const kl_expression *expression);
void kl_expression_destroy(kl_expression *expression);

typedef enum kl_purpose {
    KL_PURPOSE_STORE, /* The results, narrowed to their types. */
    KL_PURPOSE_TEST,  /* One bool: whether the single result and the filter are both non-zero. */
    KL_PURPOSE_EVERY, /* One bool: whether the single result is non-zero, or the filter is zero. */
    KL_PURPOSE_KEEP,  /* As STORE, and then one bool: the filter. */
    /*
     * The terms of a sum for each result, 0 where the filter is zero: bool, an integer, f32 (for
     * the halves too, and declared so), f64, or the raw integer of the declared fixed-point format.
     */
    KL_PURPOSE_SUM,
    /*
     * The single result as it would be stored, but a half widened to f32 again and a bool as u8;
     * and then, if there is a filter, one bool: the filter.
     */
    KL_PURPOSE_GREATEST,
    KL_PURPOSE_LEAST, /* The same in reverse order: a float negated, an integer complemented. */
} kl_purpose;

/*
 * A call's scalars are indexed by parameter, and only the used ones are read. Each holds a value of
 * its declared type; a `number` holds the type of the same literal: bool, i32, i64, u64 or f64.
 */
typedef struct kl_scalar {
    kernlet_type type;
    uint64_t bits; /* The value's bytes, zero-extended. */
} kl_scalar;

/* Reads a value of `type` for `parameter`. Refuses one that an integer parameter cannot hold. */
kernlet_status kl_scalar_read(const kl_parameter *parameter, kernlet_type type, const void *value,
                              kl_scalar *out_scalar, kernlet_error *error);

/* `math` is IEEE, FTZ or FAST. `scalars` may be NULL unless the expression uses numbers. */
kernlet_status kl_program_build(const kl_expression *expression, kl_purpose purpose, int32_t math,
                                const kl_scalar *scalars, kl_program **out_program,
                                kernlet_error *error);

/*
 * Computes a call's uniforms, without allocating. Returns false if these numbers would have been
 * typed differently, and so need another program; never for the scalars it was built with.
 */
bool kl_program_bind(const kl_program *program, const kl_scalar *scalars, uint64_t *uniforms);

void kl_program_destroy(kl_program *program);

#endif
