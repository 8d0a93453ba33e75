/* Text to tokens, one at a time. */
#ifndef KL_EXPR_LEXER_H
#define KL_EXPR_LEXER_H

#include "expr/source.h"

typedef enum kl_token_kind {
    KL_TOKEN_END, /* Also after any fault. */
    KL_TOKEN_NAME,
    KL_TOKEN_LITERAL,
    KL_TOKEN_OR,
    KL_TOKEN_AND,
    KL_TOKEN_BIT_OR,
    KL_TOKEN_BIT_XOR,
    KL_TOKEN_BIT_AND,
    KL_TOKEN_EQUAL,
    KL_TOKEN_NOT_EQUAL,
    KL_TOKEN_LESS,
    KL_TOKEN_LESS_EQUAL,
    KL_TOKEN_GREATER,
    KL_TOKEN_GREATER_EQUAL,
    KL_TOKEN_SHIFT_LEFT,
    KL_TOKEN_SHIFT_RIGHT,
    KL_TOKEN_PLUS,
    KL_TOKEN_MINUS,
    KL_TOKEN_STAR,
    KL_TOKEN_SLASH,
    KL_TOKEN_PERCENT,
    KL_TOKEN_NOT,
    KL_TOKEN_TILDE,
    KL_TOKEN_QUESTION,
    KL_TOKEN_COLON,
    KL_TOKEN_ASSIGN,
    KL_TOKEN_COMMA,
    KL_TOKEN_SEMICOLON,
    KL_TOKEN_OPEN,
    KL_TOKEN_CLOSE,
    KL_TOKEN_OPEN_BRACKET,
    KL_TOKEN_CLOSE_BRACKET,
    KL_TOKEN_OPEN_BRACE,
    KL_TOKEN_CLOSE_BRACE,
    KL_TOKEN_COUNT
} kl_token_kind;

typedef enum kl_precedence {
    KL_PRECEDENCE_NONE,
    KL_PRECEDENCE_CHOICE,
    KL_PRECEDENCE_OR,
    KL_PRECEDENCE_AND,
    KL_PRECEDENCE_BIT_OR,
    KL_PRECEDENCE_BIT_XOR,
    KL_PRECEDENCE_BIT_AND,
    KL_PRECEDENCE_EQUALITY,
    KL_PRECEDENCE_ORDER,
    KL_PRECEDENCE_SHIFT,
    KL_PRECEDENCE_SUM,
    KL_PRECEDENCE_PRODUCT,
    KL_PRECEDENCE_PREFIX
} kl_precedence;

typedef struct kl_punctuator {
    const char *spelling;
    kl_precedence precedence; /* As a binary operator. */
} kl_punctuator;

extern const kl_punctuator kl_punctuators[KL_TOKEN_COUNT];

static inline bool kl_is_comparison(kl_precedence precedence)
{
    return precedence == KL_PRECEDENCE_EQUALITY || precedence == KL_PRECEDENCE_ORDER;
}

/* An f64 literal is always an unsuffixed one. */
typedef struct kl_literal {
    kernlet_type type;
    bool is_rational;
    uint64_t bits;
} kl_literal;

typedef struct kl_token {
    kl_token_kind kind;
    int32_t offset, length;
    kl_literal literal;
} kl_token;

typedef struct kl_lexer {
    kl_source source;
    kl_token token; /* The next one to be consumed. */
} kl_lexer;

/* Reads the first token. A text of more than `limit` bytes is a fault. */
void kl_lexer_start(kl_lexer *lexer, kl_source source, int32_t limit);

/* Consumes the token and returns it. */
kl_token kl_advance(kl_lexer *lexer);
bool kl_accept(kl_lexer *lexer, kl_token_kind kind);
bool kl_accept_word(kl_lexer *lexer, const char *word);

/* Reports that `what` should stand where the token does. */
void kl_fault_expected(kl_lexer *lexer, const char *what);

/* A stretch of the user's text. */
typedef struct kl_word {
    const char *start;
    int32_t length;
} kl_word;

static inline kl_word kl_word_of(const kl_lexer *lexer, kl_token token)
{
    return (kl_word){lexer->source.text + token.offset, token.length};
}

bool kl_word_is(kl_word word, const char *spelling);

/* The arguments of "%.*s", cut to a length that suits a message. */
#define KL_QUOTE(word) ((word).length < 64 ? (word).length : 64), (word).start

/* <ctype.h> would follow the locale. */
static inline bool kl_is_digit(char c) { return c >= '0' && c <= '9'; }

static inline bool kl_is_name_character(char c)
{
    return kl_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* In literals.c: each reads the literal at `token->offset`, and sets the token's length. */
void kl_read_number(kl_source *source, kl_token *token);
void kl_read_character(kl_source *source, kl_token *token);

#endif
