#include "generator.h"

const char *const generator_parameter_types[GENERATOR_PARAMETERS] = {
    "bool", "i8",  "u8",  "i16", "u16", "i32", "i32", "u32",
    "i64",  "i64", "u64", "f32", "f32", "f64", "f64"};

enum { FIRST_FLOATING_PARAMETER = 11 };

/* How loosely a form binds, as in C. */
enum { TIGHT, PRODUCT, SUM, SHIFT, RELATION, BIT_AND, BIT_XOR, BIT_OR, AND, OR, CHOICE };

typedef enum kind { WHOLE, REAL, TRUTH } kind;

/*
 * A form's text has holes for operands: W, R and T by kind, and N for any of the three. After each
 * stands the loosest form that may fill it without parentheses, from '0' for TIGHT to ':' for
 * CHOICE. V and X are an integer and a floating parameter. I and F are an integer and a floating
 * type. In the C text, $1 to $4 repeat the holes; NULL means the same text.
 */
typedef struct form {
    kind kind;
    int looseness;
    const char *kernlet, *c;
} form;

static const form forms[] = {
    {WHOLE, SUM, "W2 + W1", NULL},
    {WHOLE, SUM, "W2 - W1", NULL},
    {WHOLE, SUM, "T0 + W1", NULL},
    {WHOLE, PRODUCT, "W1 * W0", NULL},
    {WHOLE, TIGHT, "(I)(W1 / V)", "($1)QUOTIENT($2, $3)"},
    {WHOLE, TIGHT, "(I)(W1 / 7)", NULL},
    {WHOLE, TIGHT, "(I)(W1 / -16)", NULL},
    {WHOLE, PRODUCT, "W1 % V", "REMAINDER($1, $2)"},
    {WHOLE, PRODUCT, "W1 % 8", NULL},
    {WHOLE, SHIFT, "W3 << W2", "LEFT($1, $2)"},
    {WHOLE, SHIFT, "W3 >> W2", "RIGHT($1, $2)"},
    {WHOLE, SHIFT, "W3 << (W5 & 31)", NULL},
    {WHOLE, SHIFT, "W3 >> (W5 & 31)", NULL},
    {WHOLE, SHIFT, "W3 >> 3", NULL},
    {WHOLE, BIT_AND, "W5 & W3", NULL},
    {WHOLE, BIT_XOR, "W6 ^ W5", NULL},
    {WHOLE, BIT_OR, "W7 | W6", NULL},
    {WHOLE, TIGHT, "- W0", NULL},
    {WHOLE, TIGHT, "~W0", NULL},
    {WHOLE, TIGHT, "(I)W0", NULL},
    {WHOLE, TIGHT, "(I)T0", NULL},
    {WHOLE, TIGHT, "(I)R0", "TRUNCATE($1, $2)"},
    {WHOLE, TIGHT, "(I)R0", "TRUNCATE($1, $2)"},
    {WHOLE, CHOICE, "N9 ? W: : W:", NULL},
    {WHOLE, TIGHT, "(I)min(W:, W:)", "($1)LEAST((wide)($2), (wide)($3))"},
    {WHOLE, TIGHT, "(I)max(W:, W:)", "($1)MOST((wide)($2), (wide)($3))"},
    {WHOLE, TIGHT, "abs((i32)W0)", "ABSOLUTE((i32)$1)"},
    {WHOLE, TIGHT, "abs((i64)W0)", "ABSOLUTE((i64)$1)"},
    {WHOLE, TIGHT, "popcount((I)W0)", "ones(($1)$2, 8 * sizeof($1))"},
    {WHOLE, TIGHT, "clz((I)W0)", "leading_zeros(($1)$2, 8 * sizeof($1))"},
    {WHOLE, TIGHT, "ctz((I)W0)", "trailing_zeros(($1)$2, 8 * sizeof($1))"},

    {REAL, SUM, "R2 + R1", NULL},
    {REAL, SUM, "R2 - R1", NULL},
    {REAL, SUM, "W2 + R1", NULL},
    {REAL, SUM, "R2 - W1", NULL},
    {REAL, PRODUCT, "R1 * R0", NULL},
    {REAL, PRODUCT, "R1 * N0", NULL},
    {REAL, PRODUCT, "R1 / R0", NULL},
    {REAL, PRODUCT, "N1 / R0", NULL},
    {REAL, SUM, "R1 * R0 + R1", NULL},
    {REAL, TIGHT, "- R0", NULL},
    {REAL, TIGHT, "(F)N0", NULL},
    {REAL, TIGHT, "(F)W0", NULL},
    {REAL, CHOICE, "N9 ? R: : N:", NULL},
    {REAL, TIGHT, "sqrt(R:)", NULL},
    {REAL, TIGHT, "sqrt(V)", NULL},
    {REAL, TIGHT, "sqrtf(N:)", NULL},
    {REAL, TIGHT, "fabs(R:)", NULL},
    {REAL, TIGHT, "floor(R:)", NULL},
    {REAL, TIGHT, "ceil(R:)", NULL},
    {REAL, TIGHT, "trunc(R:)", NULL},
    {REAL, TIGHT, "round(R:)", NULL},
    {REAL, TIGHT, "rint(R:)", NULL},
    {REAL, TIGHT, "fma(R:, R:, R:)", NULL},
    {REAL, TIGHT, "fdim(R:, R:)", NULL},
    {REAL, TIGHT, "fmod(R:, R:)", NULL},
    /* The sign of a computed NaN is open, and so is which zero is the smaller: adding 0 hides it.
     */
    {REAL, TIGHT, "copysign(R:, X)", NULL},
    {REAL, SUM, "fmin(R:, R:) + 0", NULL},
    {REAL, SUM, "fmax(R:, R:) + 0", NULL},
    {REAL, SUM, "min(R:, R:) + 0", "LEAST($1, $2) + 0"},
    {REAL, SUM, "max(R:, R:) + 0", "MOST($1, $2) + 0"},

    {TRUTH, RELATION, "W3 < W3", "(wide)($1) < ($2)"},
    {TRUTH, RELATION, "W3 <= W3", "(wide)($1) <= ($2)"},
    {TRUTH, RELATION, "W3 > W3", "(wide)($1) > ($2)"},
    {TRUTH, RELATION, "W3 >= W3", "(wide)($1) >= ($2)"},
    {TRUTH, RELATION, "W3 == W3", "(wide)($1) == ($2)"},
    {TRUTH, RELATION, "W3 != W3", "(wide)($1) != ($2)"},
    {TRUTH, RELATION, "R3 < N3", NULL},
    {TRUTH, RELATION, "N3 <= R3", NULL},
    {TRUTH, RELATION, "R3 > R3", NULL},
    {TRUTH, RELATION, "R3 >= W3", NULL},
    {TRUTH, RELATION, "X == N3", NULL},
    {TRUTH, RELATION, "X != X", NULL},
    {TRUTH, AND, "N8 && N7", NULL},
    {TRUTH, OR, "N9 || N8", NULL},
    {TRUTH, TIGHT, "!N0", NULL},
    {TRUTH, TIGHT, "(bool)N0", NULL},
    {TRUTH, TIGHT, "isnan(R:)", "!!isnan($1)"},
    {TRUTH, TIGHT, "isinf(R:)", "!!isinf($1)"},
    {TRUTH, TIGHT, "isfinite(R:)", "!!isfinite($1)"},
};

static generated same_text(const char *text)
{
    generated both = {0};
    kl_buffer_print(&both.kernlet, "%s", text);
    kl_buffer_print(&both.c, "%s", text);
    return both;
}

static generated parameter(test_random *random, kind of)
{
    int64_t first = of == TRUTH ? 0 : of == WHOLE ? 1 : FIRST_FLOATING_PARAMETER;
    int64_t end = of == TRUTH ? 1 : of == WHOLE ? FIRST_FLOATING_PARAMETER : GENERATOR_PARAMETERS;
    return same_text((char[]){(char)('a' + test_random_between(random, first, end - 1)), '\0'});
}

static generated leaf(test_random *random, kind of)
{
    static const char *const whole[] = {
        "0",       "1",       "2",        "3",         "(-1)",       "8",
        "31",      "32",      "64",       "255",       "256",        "65535",
        "1000003", "1u",      "1L",       "5ul",       "0x80000000", "2147483648",
        "INT_MAX", "INT_MIN", "UINT_MAX", "INT64_MIN", "UINT64_MAX"};
    static const char *const real[] = {"0.0f",    "(-0.0f)",  "1.0f",   "2.0f",
                                       "0.1f",    "(-1.f)",   "1e30f",  "1e-40f",
                                       "0x1p31f", "(f64)0.1", "(f64)1", "(f64)1e300"};
    if (of == TRUTH || !test_one_in(random, 5))
        return parameter(random, of);
    return same_text(of == WHOLE ? TEST_PICK(random, whole) : TEST_PICK(random, real));
}

static generated expression_of(test_random *random, kind of, int loosest, int depth);

static generated fill_hole(test_random *random, const char *hole, int depth)
{
    static const char *const whole_types[] = {"i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"};
    static const char *const real_types[] = {"float", "double"};
    static const kind kinds[] = {WHOLE, WHOLE, REAL, REAL, TRUTH};

    switch (*hole) {
    case 'I':
        return same_text(TEST_PICK(random, whole_types));
    case 'F':
        return same_text(TEST_PICK(random, real_types));
    case 'V':
        return parameter(random, WHOLE);
    case 'X':
        return parameter(random, REAL);
    case 'N':
        return expression_of(random, TEST_PICK(random, kinds), hole[1] - '0', depth);
    default:
        return expression_of(random,
                             *hole == 'W'   ? WHOLE
                             : *hole == 'R' ? REAL
                                            : TRUTH,
                             hole[1] - '0', depth);
    }
}

static void write_c(const char *pattern, const generated *holes, kl_buffer *text)
{
    for (; pattern && *pattern; pattern++) {
        if (*pattern == '$')
            kl_buffer_print(text, "%s", holes[*++pattern - '1'].c.data);
        else
            kl_buffer_append(text, pattern, 1);
    }
}

static generated expression_of(test_random *random, kind of, int loosest, int depth)
{
    if (depth == 0 || test_one_in(random, 2 + 4 * depth))
        return leaf(random, of);

    const form *chosen;
    do
        chosen = &TEST_PICK(random, forms);
    while (chosen->kind != of);

    bool needs_parentheses = chosen->looseness > loosest;
    generated result = same_text(needs_parentheses ? "(" : ""), holes[4];
    kl_buffer same = {0};
    int hole_count = 0;
    for (const char *next = chosen->kernlet; *next; next++) {
        if (!strchr("WRTNVXIF", *next)) {
            kl_buffer_append(&result.kernlet, next, 1);
            kl_buffer_append(&same, next, 1);
            continue;
        }
        holes[hole_count] = fill_hole(random, next, depth - 1);
        kl_buffer_print(&result.kernlet, "%s", holes[hole_count].kernlet.data);
        kl_buffer_print(&same, "$%d", ++hole_count);
        next += strchr("WRTN", *next) != NULL;
    }
    write_c(chosen->c ? chosen->c : same.data, holes, &result.c);
    if (needs_parentheses) {
        kl_buffer_print(&result.kernlet, ")");
        kl_buffer_print(&result.c, ")");
    }

    kl_buffer_release(&same);
    for (int i = 0; i < hole_count; i++)
        generated_release(&holes[i]);
    return result;
}

generated generate_expression(test_random *random)
{
    return fill_hole(random, "N:", (int)test_random_between(random, 1, 4));
}

void generated_release(generated *expression)
{
    kl_buffer_release(&expression->kernlet);
    kl_buffer_release(&expression->c);
}
