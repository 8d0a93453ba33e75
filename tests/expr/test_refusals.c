#include "expr/harness.h"

#include <string.h>

#define SYNTAX KERNLET_ERROR_SYNTAX
#define TYPE KERNLET_ERROR_TYPE

static const char parameters[] = "float x[], float y[], int i[], int errors, int total, u32 a[], "
                                 "u32 b[], q24f7 q[], q15f16 r[], bool flag[], number k";

typedef struct row {
    const char *text;
    kernlet_status status;
    int32_t column;
    const char *message;
} row;

static int count_mismatch(row expected, kernlet_error error)
{
    const char *found = strstr(error.message, expected.message);
    if (error.status == expected.status && error.column == expected.column && found &&
        found < strchr(error.message, '\n'))
        return 0;
    print_error("%s: status %d, column %d: %s\n", expected.text, error.status, error.column,
                error.message);
    return 1;
}

static void check_texts(const row *rows, size_t count)
{
    int failures = 0;
    for (size_t i = 0; i < count; i++)
        failures += count_mismatch(rows[i], refusal(parameters, rows[i].text, NULL));
    assert_int_equal(failures, 0);
}

static void test_misleading_c_is_refused_with_the_fix(void **state)
{
    (void)state;
    static const row rows[] = {
        {"2/10 * y", TYPE, 2, "2//10"},
        {"4/3 * M_PI", TYPE, 2, "cast the quotient to an integer type"},
        {"pow(x, 1/3)", TYPE, 9, "integer division truncates"},
        {"errors/total > 0.05", TYPE, 7, "(float)errors/total"},
        {"(float)(i/2)", TYPE, 10, "integer division"},
        {"auto h = i/2; -(h + 1) * q", TYPE, 11, "integer division"},
        {"x + (flag ? max(i/2, 0) : 1)", TYPE, 18, "integer division"},
        {"float h = i/2; h", TYPE, 12, "integer division"},
        {"abs(a - b)", TYPE, 1, "max(a,b) - min(a,b)"},
        {"auto d = a - b; fabs(d)", TYPE, 17, "cast to a signed type"},
        {"x // 2", SYNTAX, 3, "joins two integer literals only"},
        {"x > 0 // note", SYNTAX, 7, "/* */"},
        {"1.0 // 2", SYNTAX, 5, "floor"},
        {"1 // 2.0", SYNTAX, 3, "floor"},
        {"y * 3 // 2", SYNTAX, 7, "in parentheses"},
        {"y / -3 // 2", SYNTAX, 8, "in parentheses"},
        {"i + 7//2", TYPE, 3, "a rational beside an integer"},
        {"1//0", TYPE, 2, "division by zero"},
        {"i / 0", TYPE, 3, "division by zero"},
        {"i % (2 - 2)", TYPE, 3, "division by zero"},
        {"0 < x < 10", SYNTAX, 7, "0 < x && x < 10"},
        {"x == y == 1", SYNTAX, 8, "a == b && b == c"},
        {"i & 1 == 0", SYNTAX, 3, "add parentheses"},
        {"x > 0 & y > 0", SYNTAX, 7, "use `&&`"},
        {"x > 0 | y > 0", SYNTAX, 7, "use `||`"},
        {"~(x > 0)", TYPE, 1, "use `!`"},
        {"~((x > 0) & flag)", TYPE, 1, "use `!`"},
        {"x > 0,5", SYNTAX, 6, "decimal comma: write 0.5"},
        {"max(x, 12,25)", SYNTAX, 10, "write 12.25"},
        {"(x > 1,000)", SYNTAX, 7, "thousands separator"},
        {"x == 010", SYNTAX, 6, "octal in C: write 10, 8 or 0x8"},
        {"x == 09", SYNTAX, 6, "write 9"},
        {"x == NAN", TYPE, 3, "use isnan(x)"},
        {"NAN != k", TYPE, 5, "use isnan(x)"},
    };
    check_texts(rows, KL_COUNT_OF(rows));
}

static void test_other_languages_get_the_c_spelling(void **state)
{
    (void)state;
    static const row rows[] = {
        {"x = 3", SYNTAX, 3, "write `==`"},
        {"x <> 3", SYNTAX, 3, "write `!=`"},
        {"x => 3", SYNTAX, 3, "write `>=`"},
        {"a and b", SYNTAX, 3, "write `&&`"},
        {"(a or b)", SYNTAX, 4, "write `||`"},
        {"not a", TYPE, 1, "write `!`"},
        {"x if flag else y", SYNTAX, 3, "c ? a : b"},
        {"x ** 2", SYNTAX, 3, "pow(x, y)"},
        {"x ^ 2", TYPE, 3, "pow(x, y)"},
        {"x % y", TYPE, 3, "fmod(x, y)"},
        {"where(flag, x, y)", TYPE, 1, "c ? a : b"},
        {"arctan2(x, y)", TYPE, 1, "write `atan2`"},
        {"np.sin(x)", SYNTAX, 3, "no prefix"},
        {"x[i]", SYNTAX, 2, "current element"},
        {"float(i)", SYNTAX, 1, "(float)x"},
        {"z = x + 1; z", TYPE, 1, "auto z = ..."},
        {"x, y", SYNTAX, 2, "braces"},
        {"i++", SYNTAX, 2, "would change a value"},
        {"x \u2212 1", SYNTAX, 3, "'\u2212' (U+2212) is not ASCII: write `-`"},
        {"x \u2265 1", SYNTAX, 3, "write `>=`"},
        {"i == \u2018a\u2019", SYNTAX, 6, "write `'`"},
        {"std::sqrt(x)", SYNTAX, 4, "no prefix"},
        {"x > 1_000", SYNTAX, 5, "digits take no `_`"},
        {"2(x + 1)", SYNTAX, 2, "a product needs its `*`"},
        {"x - mean(x)", TYPE, 5, "one element at a time"},
        {"x \uff1e 1", SYNTAX, 3, "write `>`"},
        {"x \xff", SYNTAX, 3, "0xFF is not UTF-8"},
    };
    check_texts(rows, KL_COUNT_OF(rows));
}

static void test_faults_point_at_their_cause(void **state)
{
    (void)state;
    static const row rows[] = {
        {"", SYNTAX, 1, "expected an operand"},
        {"x +", SYNTAX, 4, "expected an operand"},
        {"(x + 1", SYNTAX, 7, "expected `)`"},
        {"x + 1)", SYNTAX, 6, "expected an operator, not ')'"},
        {"flag ? x", SYNTAX, 9, "expected `:`"},
        {"{x, y", SYNTAX, 6, "`}`"},
        {"x; y", SYNTAX, 4, "nothing after the result"},
        {"float z = 1;", SYNTAX, 13, "expected the result after the locals"},
        {"x /* open", SYNTAX, 3, "no closing */"},
        {"2x", SYNTAX, 1, "2*x"},
        {"2f", SYNTAX, 1, "2.0f"},
        {"1.5L", SYNTAX, 1, "long double"},
        {"1e39f", SYNTAX, 1, "out of range for a float"},
        {"18446744073709551616", SYNTAX, 1, "64 bits"},
        {"i == 'ab'", SYNTAX, 6, "one ASCII character"},
        {"x > totla", TYPE, 5, "unknown name 'totla': did you mean 'total'?"},
        {"X > 0", TYPE, 1, "did you mean 'x'?"},
        {"M_pi", TYPE, 1, "did you mean 'M_PI'?"},
        {"sqr(x)", TYPE, 1, "unknown function 'sqr': did you mean 'sqrt'?"},
        {"x > t", TYPE, 5, "unknown name 't'\n"},
        {"lerp(x, y)", TYPE, 1, "unknown function 'lerp'\n"},
        {"sin + 1", TYPE, 1, "is a function"},
        {"x(y + 1)", TYPE, 1, "not a function"},
        {"pow(x)", TYPE, 1, "pow takes 2 arguments, not 1"},
        {"sin(x, x, x, x, x)", TYPE, 1, "sin takes 1 argument, not 5"},
        {"float x = 1; x", TYPE, 7, "declared twice"},
        {"auto z = z; z", TYPE, 10, "unknown name 'z'"},
        {"(number)x", TYPE, 2, "only a scalar parameter"},
        {"popcount(x)", TYPE, 1, "needs an integer"},
        {"bitcast(u16, x)", TYPE, 1, "u16 has 16 bits and f32 has 32"},
        {"index(32)", TYPE, 1, "from 0 to 31"},
        {"index(k)", TYPE, 1, "integer constant"},
        {"q << 1", TYPE, 3, "not q24f7"},
        {"q * x", TYPE, 3, "q24f7 has more digits than a float"},
        {"sin(q)", TYPE, 1, "cast it"},
        {"q + r", TYPE, 1, "mixes the formats q24f7 and q15f16"},
        {"x % k", TYPE, 3, "fmod"},
    };
    check_texts(rows, KL_COUNT_OF(rows));
}

static void test_faults_in_the_lists_say_so(void **state)
{
    (void)state;
    static const row lists[] = {
        {"flaot x[]", TYPE, 1,
         "in the parameter list: unknown type 'flaot': did you mean 'float'?"},
        {"float x[], y[]", TYPE, 12, "unknown type 'y'"},
        {"float x[], int x", TYPE, 16, "declared twice"},
        {"float x[4]", SYNTAX, 9, "shape comes with each call"},
        {"float x[] int n", SYNTAX, 11, "expected `,`"},
        {"float x[],", SYNTAX, 11, "expected a type"},
        {"float u8", SYNTAX, 7, "is a type"},
        {"float for", SYNTAX, 7, "is a keyword"},
        {"short long x", TYPE, 1, "do not make a type"},
        {"long double x", TYPE, 1, "long double"},
        {"q3f3 x", TYPE, 1, "8, 16, 32 or 64"},
        {"uq32f32 x", TYPE, 1, "8, 16 or 32"},
        {"number x[]", TYPE, 1, "only a scalar"},
    };
    static const row results[] = {
        {"half", TYPE, 1, "in the result types: unknown type 'half': did you mean 'f16'?"},
        {"i4", TYPE, 1, "did you mean 'i32'?"},
        {"f16, f16", TYPE, 1, "2 named, but the expression has 1 result"},
    };
    int failures = 0;
    for (size_t i = 0; i < KL_COUNT_OF(lists); i++)
        failures += count_mismatch(lists[i], refusal(lists[i].text, "1", NULL));
    for (size_t i = 0; i < KL_COUNT_OF(results); i++)
        failures += count_mismatch(results[i], refusal("float x", "x", results[i].text));
    failures += count_mismatch((row){"i/2", TYPE, 2, "truncates"}, refusal("int i", "i/2", "f32"));
    assert_int_equal(failures, 0);
}

static void test_the_fixes_and_their_neighbours_are_accepted(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "2//10 * y",
        "y * (3//2)",
        "4/2 * y",
        "pow(i, 1//3)",
        "(float)errors/total > 0.05",
        "(int)(i/2) * x",
        "i/2 > 3",
        "i/2 % 2 * x",
        "abs((i64)a - b)",
        "(0 < x) < 10",
        "x > 0 == y > 0",
        "(i & 1) == 0",
        "(x > 0) & (y > 0)",
        "max(0,5)",
        "{0,5}",
        "010.5",
        "(q15f16)(q + r)",
        "q > r",
        "q * (double)x",
        "i << k",
        "x * (1/k)",
        "i / k",
        "const float u = 1, v = 2; const auto w = u; return w + v;",
        "sizeof(int) + sizeof x",
        "x\u00a0>\u202f1\u200b",
        "\xef\xbb\xbf x\r\n\t+ /* \u2212 */ 1\r\n",
    };
    for (size_t i = 0; i < KL_COUNT_OF(texts); i++)
        kl_expression_destroy(parse(parameters, texts[i], NULL));
    kl_expression_destroy(parse("const float *min, unsigned long const index, int M_PI, int and",
                                "min(min, index) + index() + M_PI + and", NULL));
}

static void test_message_shows_the_line_and_a_caret(void **state)
{
    (void)state;
    const kernlet_error error =
        refusal("float x", "float y = 1;\r\n\t/*\u00e9\x1b*/ y + $\r\nx", NULL);
    assert_string_equal(error.message, "unexpected character '$' (U+0024)\n"
                                       " /*\u00e9?*/ y + $\n"
                                       "            ^");
    assert_int_equal(error.line, 2);
    assert_int_equal(error.column, 13);
}

static void test_a_long_line_is_cut_around_the_caret(void **state)
{
    (void)state;
    kl_buffer text = {0};
    repeat(&text, "x + ", 1000);
    repeat(&text, "$ + ", 1000);
    const kernlet_error error = refusal("float x", text.data, NULL);
    kl_buffer_release(&text);

    const char *line = strchr(error.message, '\n') + 1, *caret = strchr(line, '\n') + 1;
    assert_int_equal(error.column, 4001);
    assert_true(caret - line <= 100);
    assert_int_equal(strchr(line, '$') - line, strchr(caret, '^') - caret);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_misleading_c_is_refused_with_the_fix),
        cmocka_unit_test(test_other_languages_get_the_c_spelling),
        cmocka_unit_test(test_faults_point_at_their_cause),
        cmocka_unit_test(test_faults_in_the_lists_say_so),
        cmocka_unit_test(test_the_fixes_and_their_neighbours_are_accepted),
        cmocka_unit_test(test_message_shows_the_line_and_a_caret),
        cmocka_unit_test(test_a_long_line_is_cut_around_the_caret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
