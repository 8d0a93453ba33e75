/* What parsing leaves of an expression, and the parsers that fill it in. */
#ifndef KL_EXPR_SYNTAX_H
#define KL_EXPR_SYNTAX_H

#include "base/buffer.h"
#include "expr/expr.h"
#include "expr/names.h"

enum {
    KL_MAX_TEXT = 64 * 1024,
    KL_MAX_LIST_TEXT = 256 * 1024, /* Of the parameters, or of the result types. */
    KL_MAX_NESTING = 256
};

typedef enum kl_term_kind {
    KL_TERM_LITERAL,
    KL_TERM_PARAMETER,
    KL_TERM_LOCAL,
    KL_TERM_PREFIX,
    KL_TERM_CAST,
    KL_TERM_SIZEOF,
    KL_TERM_BINARY,
    KL_TERM_CHOICE,
    KL_TERM_CALL,
    KL_TERM_DEFINE, /* Leaves the next local's value on the stack for good. */
    KL_TERM_RESULT
} kl_term_kind;

/* Terms come in postfix order: each takes its operands from a stack, and pushes its value. */
typedef struct kl_term {
    kl_term_kind kind;
    int32_t offset; /* Where a caret would point. */
    int32_t operand_count;
    int32_t index;      /* Of the parameter, local, function or result; or an operator's token. */
    kernlet_type type;  /* Named by a cast, a definition, bitcast() or fits(); else 0. */
    bool is_float_form; /* sinf rather than sin. */
    bool is_parenthesized;
    kl_literal literal;
} kl_term;

/* The expression proper, or the filter. */
typedef struct kl_formula {
    char *text;
    const char *role; /* As in kl_source. */
    kl_buffer terms;  /* Of kl_term. */
} kl_formula;

struct kl_expression {
    kl_signature signature;
    kl_buffer parameters; /* Of kl_parameter. */
    char *names;          /* The parameter list, with a NUL after each name. */
    kl_formula results, filter;
    kernlet_type result_types[KERNLET_MAX_ARRAYS]; /* 0 where the caller named none. */
};

/* Whether the next token begins a type. */
bool kl_at_type(const kl_lexer *lexer);

/* Reads a type, with any `const` around it. `number` is a fault unless it is allowed. */
kernlet_type kl_parse_type(kl_lexer *lexer, bool allows_number);

/* Reads the name that a declaration introduces. */
kl_token kl_parse_new_name(kl_lexer *lexer);

/* These three run in this order. `list` must outlive the scope. */
kernlet_status kl_parse_parameters(kl_expression *expression, const char *list, kl_scope *scope,
                                   kernlet_error *error);
kernlet_status kl_parse_formulas(kl_expression *expression, const char *text, const char *filter,
                                 kl_scope *scope, kernlet_error *error);
kernlet_status kl_parse_result_types(kl_expression *expression, const char *list,
                                     kernlet_error *error);

#endif
