#include "expr/names.h"

#include "base/util.h"
#include "expr/functions.h"
#include "expr/types.h"

#include <float.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_symbols(const void *left, const void *right)
{
    const kl_word a = ((const kl_symbol *)left)->name, b = ((const kl_symbol *)right)->name;
    return a.length != b.length ? a.length - b.length : memcmp(a.start, b.start, (size_t)a.length);
}

const kl_symbol *kl_find_symbol(const kl_scope *scope, kl_word name)
{
    const kl_symbol *const *found =
        tfind(&(kl_symbol){.name = name}, &scope->tree, compare_symbols);
    return found ? *found : NULL;
}

void kl_declare(kl_scope *scope, kl_lexer *lexer, kl_token name, bool is_local, int32_t index)
{
    const kl_word word = kl_word_of(lexer, name);
    if (kl_find_symbol(scope, word)) {
        KL_TYPE_FAULT(&lexer->source, name.offset, "'%.*s' is declared twice", KL_QUOTE(word));
        return;
    }
    kl_symbol *symbol = malloc(sizeof *symbol);
    if (symbol)
        *symbol = (kl_symbol){word, is_local, index, scope->latest};
    if (symbol && tsearch(symbol, &scope->tree, compare_symbols)) {
        scope->latest = symbol;
    } else {
        free(symbol);
        kl_fault_memory(&lexer->source);
    }
}

void kl_forget_locals(kl_scope *scope)
{
    while (scope->latest && scope->latest->is_local) {
        kl_symbol *local = scope->latest;
        scope->latest = local->previous;
        tdelete(local, &scope->tree, compare_symbols);
        free(local);
    }
}

void kl_scope_release(kl_scope *scope)
{
    tdestroy(scope->tree, free);
    *scope = (kl_scope){0};
}

static bool is_among(kl_word word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (kl_word_is(word, names[i]))
            return true;
    return false;
}

static bool is_reduction(kl_word word)
{
    static const char *const reductions[] = {"sum",   "mean", "median", "std", "var",    "prod",
                                             "count", "len",  "any",    "all", "argmin", "argmax"};
    return is_among(word, reductions, KL_COUNT_OF(reductions));
}

bool kl_is_keyword(kl_word word)
{
    static const char *const keywords[] = {
        "auto",   "break",    "case",     "const",  "continue", "default",  "do",
        "else",   "enum",     "extern",   "false",  "for",      "goto",     "if",
        "inline", "register", "restrict", "return", "sizeof",   "static",   "struct",
        "switch", "true",     "typedef",  "union",  "void",     "volatile", "while"};
    return is_among(word, keywords, KL_COUNT_OF(keywords));
}

#define INTEGER(type, name, value)                                                                 \
    {                                                                                              \
#name, type, (uint64_t)(value), 0                                                          \
    }
#define LIMITS(type, prefix, most)                                                                 \
    INTEGER(type, prefix##_MIN, -(most)-1), INTEGER(type, prefix##_MAX, most)
#define REAL(type, name)                                                                           \
    {                                                                                              \
#name, type, 0, name                                                                       \
    }
#define INT(name)                                                                                  \
    {                                                                                              \
#name, KERNLET_I32, (uint64_t)(name), 0                                                    \
    }
#define FLOAT_LIMITS(type, prefix)                                                                 \
    {#prefix "_MIN", type, 0, prefix##_MIN}, {#prefix "_MAX", type, 0, prefix##_MAX},              \
        {#prefix "_EPSILON", type, 0, prefix##_EPSILON},                                           \
    {                                                                                              \
#prefix "_TRUE_MIN", type, 0, prefix##_TRUE_MIN                                            \
    }

/* clang-format off */
static const struct constant {
    const char *name;
    kernlet_type type;
    uint64_t integer;
    double real;
} constants[] = {
    INTEGER(KERNLET_BOOL, true, 1), INTEGER(KERNLET_BOOL, false, 0),
    REAL(KERNLET_F32, INFINITY), REAL(KERNLET_F32, NAN),
    REAL(KERNLET_F32, HUGE_VALF), REAL(KERNLET_F64, HUGE_VAL),
    REAL(KERNLET_F64, M_PI), REAL(KERNLET_F64, M_PI_2), REAL(KERNLET_F64, M_PI_4),
    REAL(KERNLET_F64, M_1_PI), REAL(KERNLET_F64, M_2_PI), REAL(KERNLET_F64, M_2_SQRTPI),
    REAL(KERNLET_F64, M_E), REAL(KERNLET_F64, M_LOG2E), REAL(KERNLET_F64, M_LOG10E),
    REAL(KERNLET_F64, M_LN2), REAL(KERNLET_F64, M_LN10),
    REAL(KERNLET_F64, M_SQRT2), REAL(KERNLET_F64, M_SQRT1_2),
    INT(FP_NAN), INT(FP_INFINITE), INT(FP_ZERO), INT(FP_SUBNORMAL), INT(FP_NORMAL),

    FLOAT_LIMITS(KERNLET_F32, FLT), FLOAT_LIMITS(KERNLET_F64, DBL), INT(FLT_RADIX),
    INT(FLT_MANT_DIG), INT(FLT_DIG), INT(FLT_DECIMAL_DIG),
    INT(FLT_MIN_EXP), INT(FLT_MAX_EXP), INT(FLT_MIN_10_EXP), INT(FLT_MAX_10_EXP),
    INT(DBL_MANT_DIG), INT(DBL_DIG), INT(DBL_DECIMAL_DIG),
    INT(DBL_MIN_EXP), INT(DBL_MAX_EXP), INT(DBL_MIN_10_EXP), INT(DBL_MAX_10_EXP),

    LIMITS(KERNLET_I32, INT8, INT8_MAX),     INTEGER(KERNLET_I32, UINT8_MAX, UINT8_MAX),
    LIMITS(KERNLET_I32, INT16, INT16_MAX),   INTEGER(KERNLET_I32, UINT16_MAX, UINT16_MAX),
    LIMITS(KERNLET_I32, INT32, INT32_MAX),   INTEGER(KERNLET_U32, UINT32_MAX, UINT32_MAX),
    LIMITS(KERNLET_I64, INT64, INT64_MAX),   INTEGER(KERNLET_U64, UINT64_MAX, UINT64_MAX),
    LIMITS(KERNLET_I64, INTMAX, INT64_MAX),  INTEGER(KERNLET_U64, UINTMAX_MAX, UINT64_MAX),
    LIMITS(KERNLET_I64, INTPTR, INT64_MAX),  INTEGER(KERNLET_U64, UINTPTR_MAX, UINT64_MAX),
    LIMITS(KERNLET_I64, PTRDIFF, INT64_MAX), INTEGER(KERNLET_U64, SIZE_MAX, UINT64_MAX),
    LIMITS(KERNLET_I32, CHAR, INT8_MAX),     INTEGER(KERNLET_I32, CHAR_BIT, 8),
    LIMITS(KERNLET_I32, SCHAR, INT8_MAX),    INTEGER(KERNLET_I32, UCHAR_MAX, UINT8_MAX),
    LIMITS(KERNLET_I32, SHRT, INT16_MAX),    INTEGER(KERNLET_I32, USHRT_MAX, UINT16_MAX),
    LIMITS(KERNLET_I32, INT, INT32_MAX),     INTEGER(KERNLET_U32, UINT_MAX, UINT32_MAX),
    LIMITS(KERNLET_I64, LONG, INT64_MAX),    INTEGER(KERNLET_U64, ULONG_MAX, UINT64_MAX),
    LIMITS(KERNLET_I64, LLONG, INT64_MAX),   INTEGER(KERNLET_U64, ULLONG_MAX, UINT64_MAX),
};

static const struct {
    const char *foreign, *native;
} translations[] = {
    {"and", "&&"}, {"AND", "&&"}, {"or", "||"}, {"OR", "||"}, {"not", "!"}, {"NOT", "!"},
    {"xor", "^"}, {"mod", "a % b"}, {"True", "true"}, {"False", "false"},
    {"if", "c ? a : b"}, {"else", "c ? a : b"}, {"where", "c ? a : b"}, {"select", "c ? a : b"},
    {"pi", "M_PI"}, {"PI", "M_PI"}, {"inf", "INFINITY"}, {"Inf", "INFINITY"},
    {"nan", "NAN"}, {"NaN", "NAN"},
    {"arcsin", "asin"}, {"arccos", "acos"}, {"arctan", "atan"}, {"arctan2", "atan2"},
    {"arcsinh", "asinh"}, {"arccosh", "acosh"}, {"arctanh", "atanh"},
    {"minimum", "min"}, {"maximum", "max"}, {"clip", "clamp"}, {"power", "pow"}, {"ln", "log"},
    {"absolute", "abs"}, {"labs", "abs"}, {"llabs", "abs"}, {"fract", "frac"},
    {"gamma", "tgamma"}, {"nexttoward", "nextafter"},
    {"square", "x*x"}, {"sign", "(x > 0) - (x < 0)"},
    {"relu", "max(x, 0)"}, {"sigmoid", "1 / (1 + exp(-x))"}, {"saturate", "clamp(x, 0, 1)"},
    {"logical_and", "a && b"}, {"logical_or", "a || b"}, {"logical_not", "!a"},
    {"e", "M_E"}, {"static_cast", "(float)x"}, {"half", "f16"},
    {"__popc", "popcount"}, {"__builtin_popcount", "popcount"},
};
/* clang-format on */

bool kl_find_constant(kl_word name, kl_literal *out_literal)
{
    for (const struct constant *row = constants; row < constants + KL_COUNT_OF(constants); row++) {
        if (!kl_word_is(name, row->name))
            continue;
        *out_literal = (kl_literal){.type = row->type};
        if (row->type == KERNLET_F64)
            out_literal->bits = kl_f64_to_bits(row->real);
        else if (row->type == KERNLET_F32)
            out_literal->bits = kl_f32_to_bits((float)row->real);
        else
            out_literal->bits = kl_integer_to_bits(row->type, row->integer);
        return true;
    }
    return false;
}

const char *kl_translate(kl_word word)
{
    for (size_t i = 0; i < KL_COUNT_OF(translations); i++)
        if (kl_word_is(word, translations[i].foreign))
            return translations[i].native;
    return NULL;
}

enum { LONGEST_COMPARED = 64, CASE_COST = 1, EDIT_COST = 4 };

/* Edit distance, where swapping neighbours is one edit and a change of case is much less. */
static int32_t distance_between(kl_word a, kl_word b)
{
    int32_t rows[3][LONGEST_COMPARED + 1] = {0};
    for (int32_t i = 0; i <= a.length; i++) {
        int32_t *row = rows[i % 3];
        const int32_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int32_t j = 0; j <= b.length; j++) {
            if (i == 0 || j == 0) {
                row[j] = (i + j) * EDIT_COST;
                continue;
            }
            const int difference = a.start[i - 1] ^ b.start[j - 1];
            const int32_t change = !difference                 ? 0
                                   : difference == ('a' ^ 'A') ? CASE_COST
                                                               : EDIT_COST;
            int64_t best = kl_min(above[j - 1] + change, kl_min(above[j], row[j - 1]) + EDIT_COST);
            if (i > 1 && j > 1 && a.start[i - 1] == b.start[j - 2] &&
                a.start[i - 2] == b.start[j - 1])
                best = kl_min(best, two_above[j - 2] + EDIT_COST);
            row[j] = (int32_t)best;
        }
    }
    return rows[a.length % 3][b.length];
}

static void consider_word(kl_suggestion *suggestion, kl_word name)
{
    if (name.length > LONGEST_COMPARED || suggestion->wanted.length > LONGEST_COMPARED)
        return;
    const int32_t distance = distance_between(suggestion->wanted, name);
    /* Past one edit in three characters, the nearest name is seldom the one that was meant. */
    const int32_t edits_allowed = (suggestion->wanted.length + 1) / 3;
    if (distance / EDIT_COST <= edits_allowed &&
        (!suggestion->best.start || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}

void kl_consider(kl_suggestion *suggestion, const char *name)
{
    consider_word(suggestion, (kl_word){name, (int32_t)strlen(name)});
}

void kl_fault_unknown(kl_source *source, const char *kind, const kl_suggestion *suggestion)
{
    const kl_word name = suggestion->wanted;
    const int32_t offset = (int32_t)(name.start - source->text);
    if (suggestion->best.start)
        KL_TYPE_FAULT(source, offset, "unknown %s '%.*s': did you mean '%.*s'?", kind,
                      KL_QUOTE(name), KL_QUOTE(suggestion->best));
    else
        KL_TYPE_FAULT(source, offset, "unknown %s '%.*s'", kind, KL_QUOTE(name));
}

void kl_fault_name(kl_source *source, const kl_scope *scope, kl_word name, bool is_called)
{
    const int32_t offset = (int32_t)(name.start - source->text);
    const char *kind = is_called ? "function" : "name";
    bool is_float_form;
    kl_suggestion suggestion = {.wanted = name};

    if (kl_translate(name)) {
        KL_TYPE_FAULT(source, offset, "unknown %s '%.*s': write `%s`", kind, KL_QUOTE(name),
                      kl_translate(name));
    } else if (kl_is_keyword(name)) {
        KL_SYNTAX_FAULT(source, offset, "the keyword '%.*s' cannot stand in an expression",
                        KL_QUOTE(name));
    } else if (kl_find_symbol(scope, name)) {
        KL_TYPE_FAULT(source, offset, "'%.*s' is not a function; a product needs its `*`",
                      KL_QUOTE(name));
    } else if (kl_find_function(name, &is_float_form)) {
        KL_TYPE_FAULT(source, offset, "'%.*s' is a function: call it, with parentheses",
                      KL_QUOTE(name));
    } else if (is_called && is_reduction(name)) {
        KL_TYPE_FAULT(source, offset,
                      "unknown function '%.*s': an expression sees one element at a time, so "
                      "reduce in a call of its own and pass the result as a scalar",
                      KL_QUOTE(name));
    } else if (is_called) {
        for (const kl_function *function = kl_functions; function->name; function++)
            kl_consider(&suggestion, function->name);
    } else {
        for (const kl_symbol *symbol = scope->latest; symbol; symbol = symbol->previous)
            consider_word(&suggestion, symbol->name);
        for (size_t i = 0; i < KL_COUNT_OF(constants); i++)
            kl_consider(&suggestion, constants[i].name);
    }
    kl_fault_unknown(source, kind, &suggestion);
}
