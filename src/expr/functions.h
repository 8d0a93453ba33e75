/* The functions that an expression may call. */
#ifndef KL_EXPR_FUNCTIONS_H
#define KL_EXPR_FUNCTIONS_H

#include "expr/value.h"

typedef struct kl_call kl_call;

typedef struct kl_function {
    const char *name;
    kl_value (*lower)(kl_lowering *lowering, kl_call *call);
    kl_value (*lower_fixed)(kl_lowering *lowering, kl_value a); /* If it stays fixed point. */
    int32_t arity;                                              /* Not counting a type. */
    kl_opcode f32, f64;  /* What it applies to floating operands. */
    int32_t variant;     /* Tells apart the functions that share `lower`. */
    bool has_float_form; /* Such as sinf. */
    bool takes_type;     /* As its first argument. */
    bool is_optional;    /* Its one argument. */
} kl_function;

struct kl_call {
    const kl_function *function;
    kl_value arguments[3];
    int32_t count;
    kernlet_type type; /* If the function takes one. */
};

/* Ends with a row that has no name. */
extern const kl_function kl_functions[];

const kl_function *kl_find_function(kl_word name, bool *out_is_float_form);

kl_value kl_lower_call(kl_lowering *lowering, kl_call call, bool is_float_form);

#endif
