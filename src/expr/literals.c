/* Integer, floating and character literals, typed as in C on LP64. */
#include "expr/lexer.h"

#include "base/util.h"
#include "expr/opcodes.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_A_DIGIT = 99 };

static char lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c); }

static uint32_t digit_value(char c)
{
    if (kl_is_digit(c))
        return (uint32_t)(c - '0');
    return lower(c) >= 'a' && lower(c) <= 'f' ? (uint32_t)(lower(c) - 'a' + 10) : NOT_A_DIGIT;
}

/* Returns false if the digits do not fit in 64 bits. */
static bool read_digits(const char **next, uint32_t base, uint64_t *out_value)
{
    bool overflows = false;
    for (*out_value = 0; digit_value(**next) < base; ++*next) {
        overflows |= __builtin_mul_overflow(*out_value, base, out_value);
        overflows |= __builtin_add_overflow(*out_value, digit_value(**next), out_value);
    }
    return !overflows;
}

static void refuse_number(kl_source *source, const kl_token *token, const char *cause)
{
    const kl_word word = {source->text + token->offset, token->length};
    KL_SYNTAX_FAULT(source, token->offset, "'%.*s' %s", KL_QUOTE(word), cause);
}

static void refuse_malformed(kl_source *source, const kl_token *token)
{
    refuse_number(source, token,
                  memchr(source->text + token->offset, '_', (size_t)token->length)
                      ? "is not a number: digits take no `_`, and a product needs its `*`"
                      : "is not a number; a product needs its `*`, as in 2*x");
}

static void refuse_octal(kl_source *source, const kl_token *token, uint64_t decimal)
{
    const kl_word word = {source->text + token->offset, token->length};
    const char *next = word.start;
    uint64_t octal;
    read_digits(&next, 8, &octal);
    if (octal == decimal || kl_is_digit(*next))
        KL_SYNTAX_FAULT(source, token->offset, "'%.*s' reads as octal in C: write %lu",
                        KL_QUOTE(word), decimal);
    else
        KL_SYNTAX_FAULT(source, token->offset, "'%.*s' reads as octal in C: write %lu, %lu or %#lx",
                        KL_QUOTE(word), decimal, octal, octal);
}

static void read_integer(kl_source *source, kl_token *token, uint32_t base)
{
    const char *start = source->text + token->offset;
    const char *digits = base == 10 ? start : start + 2;
    const char *next = digits;
    uint64_t value;
    const bool fits = read_digits(&next, base, &value);
    const int64_t digit_count = next - digits;

    bool is_unsigned = lower(*next) == 'u';
    next += is_unsigned;
    const bool is_long = lower(*next) == 'l';
    if (is_long)
        next += next[1] == next[0] ? 2 : 1;
    if (!is_unsigned && lower(*next) == 'u') {
        is_unsigned = true;
        next++;
    }

    if (lower(*next) == 'f' && next + 1 == start + token->length)
        refuse_number(source, token, "needs a decimal point before its f, as in 2.0f");
    else if (digit_count == 0 || next != start + token->length)
        refuse_malformed(source, token);
    else if (!fits)
        refuse_number(source, token, "does not fit in 64 bits: write it with a decimal point");
    else if (base == 10 && *digits == '0' && digit_count > 1)
        refuse_octal(source, token, value);

    token->literal.bits = value;
    if (!is_long && !is_unsigned && value <= INT32_MAX)
        token->literal.type = KERNLET_I32;
    else if (!is_long && (is_unsigned || base != 10) && value <= UINT32_MAX)
        token->literal.type = KERNLET_U32;
    else
        token->literal.type = !is_unsigned && value <= INT64_MAX ? KERNLET_I64 : KERNLET_U64;
}

static void read_floating(kl_source *source, kl_token *token)
{
    const char *start = source->text + token->offset;
    const char suffix = lower(start[token->length - 1]);
    const bool is_float = suffix == 'f';
    const locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale) {
        kl_fault_memory(source);
        return;
    }
    char *end;
    errno = 0;
    const double value =
        is_float ? strtof_l(start, &end, c_locale) : strtod_l(start, &end, c_locale);
    const bool is_lost = errno == ERANGE && (value == 0 || isinf(value));
    freelocale(c_locale);

    if (end + (is_float || suffix == 'l') != start + token->length)
        refuse_malformed(source, token);
    else if (suffix == 'l')
        refuse_number(source, token, "is a long double, which is not supported: drop the L");
    else if (is_lost)
        refuse_number(source, token,
                      is_float ? "is out of range for a float" : "is out of range for a double");
    token->literal.type = is_float ? KERNLET_F32 : KERNLET_F64;
    token->literal.bits = is_float ? kl_f32_to_bits((float)value) : kl_f64_to_bits(value);
}

void kl_read_number(kl_source *source, kl_token *token)
{
    const char *start = source->text + token->offset;
    const int prefix = start[0] == '0' ? lower(start[1]) : 0;
    const uint32_t base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 10;
    const char exponent = base == 16 ? 'p' : 'e';

    bool has_point = false, has_exponent = false;
    const char *next = start;
    for (; kl_is_name_character(*next) || *next == '.'; next++) {
        has_point |= *next == '.';
        if (lower(*next) == exponent) {
            has_exponent = true;
            next += next[1] == '+' || next[1] == '-';
        }
    }
    token->length = (int32_t)(next - start);
    if (has_exponent || (has_point && base == 10))
        read_floating(source, token);
    else
        read_integer(source, token, base);
}

/* Reads what follows a backslash. Gives a value past a byte's if that is no escape. */
static uint64_t read_escape(const char **next)
{
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *letter = **next ? strchr(letters, **next) : NULL;
    if (letter) {
        ++*next;
        return (uint64_t)meanings[letter - letters];
    }
    const uint32_t base = **next == 'x' ? 16 : 8;
    *next += base == 16;
    const char *digits = *next;
    uint64_t value;
    return read_digits(next, base, &value) && *next != digits ? value : UINT64_MAX;
}

void kl_read_character(kl_source *source, kl_token *token)
{
    const char *start = source->text + token->offset;
    const char *next = start + 1;
    uint64_t value = UINT64_MAX;
    if (*next == '\\') {
        next++;
        value = read_escape(&next);
    } else if (*next >= ' ' && *next <= '~' && *next != '\'') {
        value = (uint64_t)*next++;
    }

    if (value > UINT8_MAX || *next != '\'')
        KL_SYNTAX_FAULT(source, token->offset,
                        "single quotes hold one ASCII character, as in 'a' or '\\n'");
    else if (value > INT8_MAX)
        KL_SYNTAX_FAULT(source, token->offset, "C makes this character negative: write %#lx or %ld",
                        value, (int64_t)value - 256);
    else
        token->length = (int32_t)(next + 1 - start);
    token->literal = (kl_literal){.type = KERNLET_I32, .bits = value};
}
