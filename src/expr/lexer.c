#include "expr/lexer.h"

#include "base/util.h"
#include "expr/opcodes.h"
#include "expr/types.h"

#include <string.h>

const kl_punctuator kl_punctuators[KL_TOKEN_COUNT] = {
    [KL_TOKEN_OR] = {"||", KL_PRECEDENCE_OR},
    [KL_TOKEN_AND] = {"&&", KL_PRECEDENCE_AND},
    [KL_TOKEN_BIT_OR] = {"|", KL_PRECEDENCE_BIT_OR},
    [KL_TOKEN_BIT_XOR] = {"^", KL_PRECEDENCE_BIT_XOR},
    [KL_TOKEN_BIT_AND] = {"&", KL_PRECEDENCE_BIT_AND},
    [KL_TOKEN_EQUAL] = {"==", KL_PRECEDENCE_EQUALITY},
    [KL_TOKEN_NOT_EQUAL] = {"!=", KL_PRECEDENCE_EQUALITY},
    [KL_TOKEN_LESS] = {"<", KL_PRECEDENCE_ORDER},
    [KL_TOKEN_LESS_EQUAL] = {"<=", KL_PRECEDENCE_ORDER},
    [KL_TOKEN_GREATER] = {">", KL_PRECEDENCE_ORDER},
    [KL_TOKEN_GREATER_EQUAL] = {">=", KL_PRECEDENCE_ORDER},
    [KL_TOKEN_SHIFT_LEFT] = {"<<", KL_PRECEDENCE_SHIFT},
    [KL_TOKEN_SHIFT_RIGHT] = {">>", KL_PRECEDENCE_SHIFT},
    [KL_TOKEN_PLUS] = {"+", KL_PRECEDENCE_SUM},
    [KL_TOKEN_MINUS] = {"-", KL_PRECEDENCE_SUM},
    [KL_TOKEN_STAR] = {"*", KL_PRECEDENCE_PRODUCT},
    [KL_TOKEN_SLASH] = {"/", KL_PRECEDENCE_PRODUCT},
    [KL_TOKEN_PERCENT] = {"%", KL_PRECEDENCE_PRODUCT},
    [KL_TOKEN_NOT] = {.spelling = "!"},
    [KL_TOKEN_TILDE] = {.spelling = "~"},
    [KL_TOKEN_QUESTION] = {.spelling = "?"},
    [KL_TOKEN_COLON] = {.spelling = ":"},
    [KL_TOKEN_ASSIGN] = {.spelling = "="},
    [KL_TOKEN_COMMA] = {.spelling = ","},
    [KL_TOKEN_SEMICOLON] = {.spelling = ";"},
    [KL_TOKEN_OPEN] = {.spelling = "("},
    [KL_TOKEN_CLOSE] = {.spelling = ")"},
    [KL_TOKEN_OPEN_BRACKET] = {.spelling = "["},
    [KL_TOKEN_CLOSE_BRACKET] = {.spelling = "]"},
    [KL_TOKEN_OPEN_BRACE] = {.spelling = "{"},
    [KL_TOKEN_CLOSE_BRACE] = {.spelling = "}"},
};

#define NO_ASSIGNMENT "would change a value: define a local instead, as in `auto y = x + 1; y`"
#define NO_PREFIX "has no meaning here: write a function with no prefix, as in sqrt(x)"

/* What people bring from other languages, or from the parts of C that are left out. */
static const struct {
    const char *spelling, *advice;
} foreign_operators[] = {
    {"//", "joins two integer literals only, as in 2//10: use floor(a / b) or `/` to divide, "
           "and /* */ for a comment"},
    {"**", "is not an operator: write pow(x, y)"},
    {"<>", "is not an operator: write `!=`"},
    {"~=", "is not an operator: write `!=`"},
    {"!==", "is not an operator: write `!=`"},
    {"===", "is not an operator: write `==`"},
    {"=>", "is not an operator: write `>=`"},
    {"=<", "is not an operator: write `<=`"},
    {"++", "would change a value: write `x + 1`"},
    {"--", "would change a value: write `x - 1`, or `- -` for two signs"},
    {"+=", NO_ASSIGNMENT},
    {"-=", NO_ASSIGNMENT},
    {"*=", NO_ASSIGNMENT},
    {"/=", NO_ASSIGNMENT},
    {"#", "has no meaning here: there is no preprocessor, and a comment is written /* */"},
    {"\"", "has no meaning here: there are no strings, and a character is written 'a'"},
    {".", NO_PREFIX},
    {"::", NO_PREFIX},
};

/* What word processors and web pages put in place of ASCII. */
static const struct {
    int32_t first, last;
    const char *ascii;
} typographic_forms[] = {
    {0x00ac, 0x00ac, "!"},    {0x00b2, 0x00b2, "x*x"},      {0x00b7, 0x00b7, "*"},
    {0x00d7, 0x00d7, "*"},    {0x00f7, 0x00f7, "/"},        {0x03c0, 0x03c0, "M_PI"},
    {0x2010, 0x2015, "-"},    {0x2018, 0x2019, "'"},        {0x201c, 0x201d, "\""},
    {0x2212, 0x2212, "-"},    {0x2215, 0x2215, "/"},        {0x2217, 0x2217, "*"},
    {0x221a, 0x221a, "sqrt"}, {0x221e, 0x221e, "INFINITY"}, {0x2227, 0x2227, "&&"},
    {0x2228, 0x2228, "||"},   {0x2260, 0x2260, "!="},       {0x2264, 0x2264, "<="},
    {0x2265, 0x2265, ">="},   {0x22c5, 0x22c5, "*"},
};

enum { FULL_WIDTH_SHIFT = 0xfee0 }; /* From ASCII to its East Asian twin. */

static bool starts_with(const char *text, const char *prefix)
{
    return *text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

static void refuse_character(kl_source *source, int32_t offset)
{
    int32_t character;
    const char *start = source->text + offset;
    const int32_t length = kl_decode(start, &character);
    const int32_t shown = kl_is_printable(character) ? length : 0;

    const int32_t twin = character - FULL_WIDTH_SHIFT;
    const char twin_text[] = {(char)twin, '\0'};
    const char *ascii = twin > ' ' && twin <= '~' ? twin_text : NULL;
    for (size_t i = 0; i < KL_COUNT_OF(typographic_forms); i++)
        if (character >= typographic_forms[i].first && character <= typographic_forms[i].last)
            ascii = typographic_forms[i].ascii;

    if (character == KL_NOT_UTF8)
        KL_SYNTAX_FAULT(source, offset, "byte 0x%02X is not UTF-8", (unsigned char)*start);
    else if (ascii)
        KL_SYNTAX_FAULT(source, offset, "'%.*s' (U+%04X) is not ASCII: write `%s`", shown, start,
                        character, ascii);
    else
        KL_SYNTAX_FAULT(source, offset, "unexpected character '%.*s' (U+%04X)", shown, start,
                        character);
}

/* Pasted text brings no-break and zero-width spaces and byte-order marks, which no one can see. */
static bool is_space(int32_t character)
{
    return character == ' ' || (character >= '\t' && character <= '\r') || character == 0x00a0 ||
           (character >= 0x2000 && character <= 0x200b) || character == 0x202f ||
           character == 0x3000 || character == KL_BYTE_ORDER_MARK;
}

static int32_t skip_space(kl_source *source, int32_t offset)
{
    for (;;) {
        const char *next = source->text + offset;
        int32_t character;
        const int32_t length = kl_decode(next, &character);
        if (is_space(character)) {
            offset += length;
        } else if (starts_with(next, "/*")) {
            const char *end = strstr(next + 2, "*/");
            if (!end) {
                KL_SYNTAX_FAULT(source, offset, "this comment has no closing */");
                return offset;
            }
            offset += (int32_t)(end + 2 - next);
        } else {
            return offset;
        }
    }
}

static void read_punctuator(kl_source *source, kl_token *token)
{
    const char *start = source->text + token->offset;
    for (size_t i = 0; i < KL_COUNT_OF(foreign_operators); i++)
        if (starts_with(start, foreign_operators[i].spelling))
            KL_SYNTAX_FAULT(source, token->offset, "`%s` %s", foreign_operators[i].spelling,
                            foreign_operators[i].advice);

    for (kl_token_kind kind = 0; kind < KL_TOKEN_COUNT; kind++) {
        const char *spelling = kl_punctuators[kind].spelling;
        if (spelling && starts_with(start, spelling) && (int32_t)strlen(spelling) > token->length) {
            token->kind = kind;
            token->length = (int32_t)strlen(spelling);
        }
    }
    if (token->length == 0)
        refuse_character(source, token->offset);
}

/* Takes in `// integer`, if that follows. Any other `//` is left to be refused. */
static void extend_to_rational(kl_source *source, kl_token *token)
{
    const int32_t slashes = skip_space(source, token->offset + token->length);
    if (!kl_is_integer(token->literal.type) || !starts_with(source->text + slashes, "//"))
        return;
    kl_token divisor = {.offset = skip_space(source, slashes + 2)};
    if (!kl_is_digit(source->text[divisor.offset]))
        return;
    kl_read_number(source, &divisor);
    if (!kl_is_integer(divisor.literal.type))
        return;
    if (divisor.literal.bits == 0)
        KL_TYPE_FAULT(source, slashes, "division by zero");

    const double value = (double)token->literal.bits / (double)divisor.literal.bits;
    token->literal = (kl_literal){KERNLET_F64, true, kl_f64_to_bits(value)};
    token->length = divisor.offset + divisor.length - token->offset;
}

static kl_token read_token(kl_source *source, int32_t offset)
{
    kl_token token = {.offset = skip_space(source, offset)};
    const char *start = source->text + token.offset;
    if (kl_is_digit(start[0]) || (start[0] == '.' && kl_is_digit(start[1]))) {
        token.kind = KL_TOKEN_LITERAL;
        kl_read_number(source, &token);
        extend_to_rational(source, &token);
    } else if (*start == '\'') {
        token.kind = KL_TOKEN_LITERAL;
        kl_read_character(source, &token);
    } else if (kl_is_name_character(*start)) {
        token.kind = KL_TOKEN_NAME;
        while (kl_is_name_character(start[token.length]))
            token.length++;
    } else if (*start) {
        read_punctuator(source, &token);
    } else {
        token.offset = offset; /* A caret is more use after the last token than on a blank line. */
    }
    return source->status == KERNLET_OK ? token : (kl_token){.offset = offset};
}

void kl_lexer_start(kl_lexer *lexer, kl_source source, int32_t limit)
{
    *lexer = (kl_lexer){.source = source};
    if (strnlen(source.text, (size_t)limit + 1) > (size_t)limit)
        KL_LIMIT_FAULT(&lexer->source, limit, "the text is longer than the limit of %d KiB",
                       limit / 1024);
    else
        kl_advance(lexer);
}

kl_token kl_advance(kl_lexer *lexer)
{
    const kl_token token = lexer->token;
    lexer->token = read_token(&lexer->source, token.offset + token.length);
    return token;
}

bool kl_accept(kl_lexer *lexer, kl_token_kind kind)
{
    if (lexer->token.kind != kind)
        return false;
    kl_advance(lexer);
    return true;
}

bool kl_accept_word(kl_lexer *lexer, const char *word)
{
    return kl_word_is(kl_word_of(lexer, lexer->token), word) && kl_accept(lexer, KL_TOKEN_NAME);
}

bool kl_word_is(kl_word word, const char *spelling)
{
    return *word.start == *spelling && strncmp(word.start, spelling, (size_t)word.length) == 0 &&
           spelling[word.length] == '\0';
}

void kl_fault_expected(kl_lexer *lexer, const char *what)
{
    const kl_token token = lexer->token;
    const kl_word word = kl_word_of(lexer, token);
    if (token.kind == KL_TOKEN_END)
        KL_SYNTAX_FAULT(&lexer->source, token.offset, "expected %s, but the text ends", what);
    else if (token.kind == KL_TOKEN_LITERAL) /* A rational may hold any bytes, in a comment. */
        KL_SYNTAX_FAULT(&lexer->source, token.offset, "expected %s, not a number", what);
    else
        KL_SYNTAX_FAULT(&lexer->source, token.offset, "expected %s, not '%.*s'", what,
                        KL_QUOTE(word));
}
