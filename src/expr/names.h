/* The names that a text declares, the named constants, and advice on a name that is neither. */
#ifndef KL_EXPR_NAMES_H
#define KL_EXPR_NAMES_H

#include "expr/lexer.h"

typedef struct kl_symbol {
    kl_word name;
    bool is_local;
    int32_t index; /* Among the parameters, or among the locals. */
    struct kl_symbol *previous;
} kl_symbol;

/* Start from {0}. A balanced tree, so that no choice of names makes it slow. */
typedef struct kl_scope {
    void *tree;
    kl_symbol *latest;
} kl_scope;

/* The token's text must outlive the scope. A second declaration of a name is a fault. */
void kl_declare(kl_scope *scope, kl_lexer *lexer, kl_token name, bool is_local, int32_t index);
const kl_symbol *kl_find_symbol(const kl_scope *scope, kl_word name);
void kl_forget_locals(kl_scope *scope);
void kl_scope_release(kl_scope *scope);

bool kl_is_keyword(kl_word word);
bool kl_find_constant(kl_word name, kl_literal *out_literal);

/* How the language spells what another calls `word`, such as `and` or `arctan2`; else NULL. */
const char *kl_translate(kl_word word);

/* Finds the known name that is nearest to a misspelt one. Start from {.wanted = name}. */
typedef struct kl_suggestion {
    kl_word wanted, best;
    int32_t distance;
} kl_suggestion;

void kl_consider(kl_suggestion *suggestion, const char *name);

/* Reports "unknown <kind> 'name'", with the suggestion if it is near enough. */
void kl_fault_unknown(kl_source *source, const char *kind, const kl_suggestion *suggestion);

/* Reports a name that the expression uses as a value or, if `is_called`, as a function. */
void kl_fault_name(kl_source *source, const kl_scope *scope, kl_word name, bool is_called);

#endif
