/* Parses types, the parameter list and the list of result types. */
#include "expr/syntax.h"

#include "base/error.h"
#include "base/util.h"
#include "expr/types.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
static const struct {
    const char *spelling;
    kernlet_type type;
} type_names[] = {
    {"float", KERNLET_F32}, {"f32", KERNLET_F32}, {"float32", KERNLET_F32},
    {"double", KERNLET_F64}, {"f64", KERNLET_F64}, {"float64", KERNLET_F64},
    {"f16", KERNLET_F16}, {"float16", KERNLET_F16}, {"_Float16", KERNLET_F16},
    {"bf16", KERNLET_BF16}, {"bfloat16", KERNLET_BF16},
    {"bool", KERNLET_BOOL}, {"_Bool", KERNLET_BOOL}, {"number", KERNLET_NUMBER},
    {"i8", KERNLET_I8},   {"int8", KERNLET_I8},    {"int8_t", KERNLET_I8},
    {"i16", KERNLET_I16}, {"int16", KERNLET_I16},  {"int16_t", KERNLET_I16},
    {"i32", KERNLET_I32}, {"int32", KERNLET_I32},  {"int32_t", KERNLET_I32},
    {"i64", KERNLET_I64}, {"int64", KERNLET_I64},  {"int64_t", KERNLET_I64},
    {"u8", KERNLET_U8},   {"uint8", KERNLET_U8},   {"uint8_t", KERNLET_U8},
    {"u16", KERNLET_U16}, {"uint16", KERNLET_U16}, {"uint16_t", KERNLET_U16},
    {"u32", KERNLET_U32}, {"uint32", KERNLET_U32}, {"uint32_t", KERNLET_U32},
    {"u64", KERNLET_U64}, {"uint64", KERNLET_U64}, {"uint64_t", KERNLET_U64},
    {"size_t", KERNLET_U64}, {"uintptr_t", KERNLET_U64}, {"uintmax_t", KERNLET_U64},
    {"ssize_t", KERNLET_I64}, {"ptrdiff_t", KERNLET_I64}, {"intptr_t", KERNLET_I64},
    {"intmax_t", KERNLET_I64},
};

/* The nearest spelling would mislead for these. NumPy's codes count bytes. */
static const struct {
    const char *foreign, *native;
} foreign_types[] = {
    {"half", "f16"}, {"f2", "f16"}, {"f4", "f32"}, {"f8", "f64"}, {"uchar", "u8"}, {"uint", "u32"},
    {"i1", "i8"}, {"i2", "i16"}, {"i4", "i32"}, {"u1", "u8"}, {"u2", "u16"}, {"u4", "u32"},
};
/* clang-format on */

/* The words that C combines into an integer type. */
enum { INT, CHAR, SHORT, LONG, SIGNED, UNSIGNED, SPECIFIER_COUNT };
static const char *const specifiers[SPECIFIER_COUNT] = {
    [INT] = "int",   [CHAR] = "char",     [SHORT] = "short",
    [LONG] = "long", [SIGNED] = "signed", [UNSIGNED] = "unsigned"};

enum { NO_SUCH_FORMAT = -1 };

static int32_t find_specifier(kl_word word)
{
    for (int32_t i = 0; i < SPECIFIER_COUNT; i++)
        if (kl_word_is(word, specifiers[i]))
            return i;
    return -1;
}

/* Reads `letter` in either case, then a count of bits. Returns -1 if they are not there. */
static int32_t read_bit_count(const char **next, char letter)
{
    if ((**next | ('a' ^ 'A')) != letter || !kl_is_digit((*next)[1]))
        return -1;
    int32_t count = 0;
    for (++*next; kl_is_digit(**next); ++*next)
        count = (int32_t)kl_min(10 * count + (**next - '0'), 999);
    return count;
}

/* The type that one word names; 0 if none, or NO_SUCH_FORMAT if it only looks like qMfN. */
static kernlet_type find_type(kl_word word)
{
    for (size_t i = 0; i < KL_COUNT_OF(type_names); i++)
        if (kl_word_is(word, type_names[i].spelling))
            return type_names[i].type;

    const bool is_unsigned = *word.start == 'u' || *word.start == 'U';
    const char *next = word.start + is_unsigned;
    const int32_t integer_bits = read_bit_count(&next, 'q');
    const int32_t fraction_bits = read_bit_count(&next, 'f');
    if (integer_bits < 0 || fraction_bits < 0 || next != word.start + word.length)
        return 0;
    const kernlet_type type = kl_fixed_type(!is_unsigned, integer_bits, fraction_bits);
    return type ? type : NO_SUCH_FORMAT;
}

bool kl_at_type(const kl_lexer *lexer)
{
    const kl_word word = kl_word_of(lexer, lexer->token);
    return lexer->token.kind == KL_TOKEN_NAME &&
           (find_type(word) || find_specifier(word) >= 0 || kl_word_is(word, "const"));
}

static void refuse_missing_type(kl_lexer *lexer)
{
    kl_suggestion suggestion = {.wanted = kl_word_of(lexer, lexer->token)};
    if (lexer->token.kind != KL_TOKEN_NAME) {
        kl_fault_expected(lexer, "a type");
        return;
    }
    for (size_t i = 0; i < KL_COUNT_OF(type_names); i++)
        kl_consider(&suggestion, type_names[i].spelling);
    for (size_t i = 0; i < SPECIFIER_COUNT; i++)
        kl_consider(&suggestion, specifiers[i]);
    for (size_t i = 0; i < KL_COUNT_OF(foreign_types); i++)
        if (kl_word_is(suggestion.wanted, foreign_types[i].foreign))
            suggestion.best =
                (kl_word){foreign_types[i].native, (int32_t)strlen(foreign_types[i].native)};

    const kl_token word = kl_advance(lexer);
    const kl_token_kind next = lexer->token.kind;
    if (suggestion.best.start || next == KL_TOKEN_NAME || next == KL_TOKEN_STAR)
        kl_fault_unknown(&lexer->source, "type", &suggestion);
    else
        KL_TYPE_FAULT(&lexer->source, word.offset,
                      "unknown type '%.*s': expected one such as float, int or u8",
                      KL_QUOTE(suggestion.wanted));
}

/* Returns 0 for a combination that C does not have. */
static kernlet_type combine_specifiers(const int32_t *counts)
{
    if (counts[SIGNED] + counts[UNSIGNED] > 1 || counts[INT] + counts[CHAR] > 1 ||
        counts[CHAR] + counts[SHORT] + (counts[LONG] > 0) > 1 || counts[LONG] > 2)
        return 0;
    const int32_t size = counts[CHAR] ? 1 : counts[SHORT] ? 2 : counts[LONG] ? 8 : 4;
    return kl_integer_type(!counts[UNSIGNED], size);
}

kernlet_type kl_parse_type(kl_lexer *lexer, bool allows_number)
{
    kl_source *source = &lexer->source;
    const int32_t offset = lexer->token.offset;
    int32_t counts[SPECIFIER_COUNT] = {0};
    bool has_specifier = false;
    kernlet_type type = 0;

    /* A second type's name ends this type, so that it is refused as the name being declared. */
    for (; lexer->token.kind == KL_TOKEN_NAME; kl_advance(lexer)) {
        const kl_word word = kl_word_of(lexer, lexer->token);
        const int32_t specifier = find_specifier(word);
        if (specifier >= 0 && !type) {
            counts[specifier]++;
            has_specifier = true;
        } else if (counts[LONG] && kl_word_is(word, "double")) {
            KL_TYPE_FAULT(source, offset, "long double is not supported: use double");
        } else if (!type && !has_specifier && find_type(word)) {
            type = find_type(word);
        } else if (!kl_word_is(word, "const")) {
            break;
        }
    }

    if (has_specifier)
        type = combine_specifiers(counts);
    if (has_specifier && !type)
        KL_TYPE_FAULT(source, offset, "these words do not make a type");
    else if (!type)
        refuse_missing_type(lexer);
    else if (type == NO_SUCH_FORMAT)
        KL_TYPE_FAULT(source, offset,
                      "no such fixed-point format: in qMfN, 1+M+N is 8, 16, 32 or 64; "
                      "in uqMfN, M+N is 8, 16 or 32");
    else if (type == KERNLET_NUMBER && !allows_number)
        KL_TYPE_FAULT(source, offset, "only a scalar parameter can be a `number`");
    return source->status == KERNLET_OK ? type : KERNLET_I32;
}

kl_token kl_parse_new_name(kl_lexer *lexer)
{
    const kl_word word = kl_word_of(lexer, lexer->token);
    if (lexer->token.kind != KL_TOKEN_NAME)
        kl_fault_expected(lexer, "a name");
    else if (kl_is_keyword(word) || kl_at_type(lexer))
        KL_SYNTAX_FAULT(&lexer->source, lexer->token.offset, "'%.*s' is a %s: choose another name",
                        KL_QUOTE(word), kl_is_keyword(word) ? "keyword" : "type");
    return kl_advance(lexer);
}

static void skip_pointer_qualifiers(kl_lexer *lexer)
{
    while (kl_accept_word(lexer, "const") || kl_accept_word(lexer, "restrict") ||
           kl_accept_word(lexer, "__restrict") || kl_accept_word(lexer, "__restrict__"))
        continue;
}

/* parameter: type name | type name '[' ']' | type '*' name */
static void parse_parameter(kl_expression *expression, kl_lexer *lexer, kl_scope *scope)
{
    const int32_t offset = lexer->token.offset;
    const int32_t index = expression->signature.parameter_count++;
    if (index == KERNLET_MAX_PARAMETERS)
        KL_LIMIT_FAULT(&lexer->source, offset, "more than the limit of %d parameters",
                       KERNLET_MAX_PARAMETERS);

    kl_parameter parameter = {.type = kl_parse_type(lexer, true)};
    parameter.is_array = kl_accept(lexer, KL_TOKEN_STAR);
    if (parameter.is_array)
        skip_pointer_qualifiers(lexer);
    const kl_token name = kl_parse_new_name(lexer);
    if (!parameter.is_array && kl_accept(lexer, KL_TOKEN_OPEN_BRACKET)) {
        parameter.is_array = true;
        if (!kl_accept(lexer, KL_TOKEN_CLOSE_BRACKET))
            kl_fault_expected(lexer, "`]` (an array's shape comes with each call)");
    }
    if (parameter.is_array && parameter.type == KERNLET_NUMBER)
        KL_TYPE_FAULT(&lexer->source, offset,
                      "only a scalar parameter can be a `number`: name the array's element type");

    kl_declare(scope, lexer, name, false, index);
    expression->names[name.offset + name.length] = '\0';
    parameter.name = expression->names + name.offset;
    kl_buffer_append(&expression->parameters, &parameter, sizeof parameter);
}

/* Whether another item of a list follows. */
static bool list_continues(kl_lexer *lexer)
{
    if (kl_accept(lexer, KL_TOKEN_COMMA))
        return true;
    if (lexer->token.kind != KL_TOKEN_END)
        kl_fault_expected(lexer, "`,`");
    return false;
}

kernlet_status kl_parse_parameters(kl_expression *expression, const char *list, kl_scope *scope,
                                   kernlet_error *error)
{
    kl_lexer lexer;
    kl_lexer_start(&lexer, (kl_source){list, "the parameter list", error, 0}, KL_MAX_LIST_TEXT);
    if (lexer.token.kind == KL_TOKEN_END || strcmp(list, "void") == 0)
        return lexer.source.status;

    expression->names = strdup(list);
    if (!expression->names)
        return KL_OUT_OF_MEMORY(error);
    do
        parse_parameter(expression, &lexer, scope);
    while (list_continues(&lexer));

    if (expression->parameters.failed)
        kl_fault_memory(&lexer.source);
    expression->signature.parameters = (const kl_parameter *)expression->parameters.data;
    return lexer.source.status;
}

kernlet_status kl_parse_result_types(kl_expression *expression, const char *list,
                                     kernlet_error *error)
{
    kl_lexer lexer;
    kl_lexer_start(&lexer, (kl_source){list, "the result types", error, 0}, KL_MAX_LIST_TEXT);
    if (lexer.token.kind == KL_TOKEN_END)
        return lexer.source.status;

    const int32_t wanted = expression->signature.result_count;
    int32_t count = 0;
    do {
        const kernlet_type type = kl_parse_type(&lexer, false);
        if (count < wanted)
            expression->result_types[count] = type;
        count++;
    } while (list_continues(&lexer));

    if (count != wanted)
        KL_TYPE_FAULT(&lexer.source, 0, "%d named, but the expression has %d result%s", count,
                      wanted, wanted == 1 ? "" : "s");
    return lexer.source.status;
}

kernlet_status kernlet_type_parse(const char *text, kernlet_type *out_type, kernlet_error *error)
{
    if (!text || !out_type)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "`%s` is NULL", text ? "out_type" : "text");
    kl_lexer lexer;
    kl_lexer_start(&lexer, (kl_source){.text = text, .error = error}, KL_MAX_LIST_TEXT);
    const kernlet_type type = kl_parse_type(&lexer, true);
    if (lexer.token.kind != KL_TOKEN_END)
        kl_fault_expected(&lexer, "the end of the type");
    if (lexer.source.status == KERNLET_OK)
        *out_type = type;
    return lexer.source.status;
}
