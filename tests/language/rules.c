/* Each rule of the language, by the values that it gives. */
#include "rows.h"

static void test_form(void **state)
{
    static const row rows[] = {
        {"const float *x, const float k", "x * k", "1 2; 3", "f32: 3 6"},
        {"unsigned char a[], long long b[], int32_t c[], unsigned short d[], uint8 e[], float64 "
         "f[]",
         "{a, b, c, d, e, f}", "1; 2; 3; 4; 5; 6", "u8: 1; i64: 2; i32: 3; u16: 4; u8: 5; f64: 6"},
        {"int index[], int sin, int kl_evaluate, int threadIdx, int in0",
         "index + sin + kl_evaluate + threadIdx + in0", "1; 20; 300; 4000; 50000", "i32: 54321"},
        {"int x[], int unused", NULL, "4 5; 0", "i32: 4 5"},
        {"f32 dx[], f32 dy[], f32 m", "float r2 = dx*dx + dy*dy; auto r = sqrt(r2); m * r*r*r",
         "3; 4; 2", "f32: 250"},
        {"int x[]", "u8 low = x; auto twice = low * 2; return twice;", "300 -1", "i32: 88 510"},
        {"int a[], int b[]", "{a + b, a - b, a > b, !a, a && b}", "5 0; 3 2",
         "i32: 8 2; i32: 2 -2; bool: 1 0; bool: 0 1; bool: 1 0"},
        {"f32 x[]", "{x, x, x > 1}", "300.7 0.5", "into u8: 255 0; into bool: 1 1; into f64: 1 0"},
        {"bool b[]", "{b, !b, b + b, b == true, (u8)b}", "0 1 2 128 255",
         "bool: 0 1 1 1 1; bool: 1 0 0 0 0; i32: 0 2 2 2 2; bool: 0 1 1 1 1; u8: 0 1 1 1 1"},
        {"u8 x[]", "{index(), index(0) - x}", "9 9 9", "i64: 0 1 2; i64: -9 -8 -7"},
        {"\xef\xbb\xbfint x[]", "\xef\xbb\xbf\tx /* the value */\r\n  + 1\r\n", "1", "i32: 2"},
        {"int x[]",
         "{1 + x * 2 << 1, x - 1 - 1, -x % 3, x | 1 << 4, x ? 1 : x ? 2 : 3, x || x && 0}", "5",
         "i32: 22; i32: 3; i32: -2; i32: 21; i32: 1; bool: 1"},
        {"u8 x[]", "{x + x, -x, ~x, x << 8, +x}", "200",
         "i32: 400; i32: -200; i32: -201; i32: 51200; i32: 200"},
        {"u8 x[]",
         "{x + 1u, x + 1L, x + 1ull, x + 2147483648, x + 0x80000000, x + 1e1, x + .5f, x + 0x1p4}",
         "1",
         "u32: 2; i64: 2; u64: 2; i64: 2147483649; u32: 2147483649; f64: 11; f32: 1.5; f64: 17"},
    };
    CHECK_ROWS(state, rows);
}

static void test_functions_and_constants(void **state)
{
    static const row rows[] = {
        {"f32 f[], f64 d[], int i[]", "{sqrt(f), sqrt(d), sqrt(i), sqrtf(d), fmax(f, d), fabs(i)}",
         "4; 9; 16", "f32: 2; f64: 3; f64: 4; f32: 3; f64: 9; f64: 16"},
        {"f32 x[]", "{floor(x), ceil(x), trunc(x), round(x), rint(x), frac(x)}", "2.5 -2.5 -0.25",
         "f32: 2 -3 -1; f32: 3 -2 -0; f32: 2 -2 -0; f32: 3 -3 -0; f32: 2 -2 -0; f32: 0.5 0.5 0.75"},
        {"f32 x[]", "{isnan(x), isinf(x), isfinite(x), isnormal(x), signbit(x)}",
         "nan -inf 1e-40 -0 1",
         "bool: 1 0 0 0 0; bool: 0 1 0 0 0; bool: 0 0 1 1 1; bool: 0 0 0 0 1; bool: 0 1 0 1 0"},
        {"f64 x[], int n[]",
         "{ldexp(x, n), scalbn(x, n), ilogb(x), logb(x), lrint(x), llround(x), nearbyint(x)}",
         "2.5 -12; 3 -2",
         "f64: 20 -3; f64: 20 -3; i32: 1 3; f64: 1 3; i64: 2 -12; i64: 3 -12; f64: 2 -12"},
        {"f32 a[], f32 b[]",
         "{fmod(a, b), remainder(a, b), fdim(a, b), copysign(a, b), nextafter(a, b)}", "7 1; 4 -2",
         "f32: 3 1; f32: -1 1; f32: 3 3; f32: 7 -1; f32: 0x1.bffffep2 0x1.fffffep-1"},
        {"f32 x[]", "{abs(sinpi(x)), abs(cospi(x))}", "0.5 1 1e9", "f32: 1 0 0; f32: 0 1 1"},
        {"i8 a[], i32 b[], i64 c[], u32 d[], f32 e[]",
         "{(int)abs(a), abs(b), abs(c), abs(d), abs(e)}",
         "-128; -2147483648; -5000000000; 4000000000; -1.5",
         "i32: 128; i32: -2147483648; i64: 5000000000; u32: 4000000000; f32: 1.5"},
        {"int x[]", "{clamp(x, 0, 10), min(x, 3), max(x, 3)}", "-5 5 15",
         "i32: 0 5 10; i32: -5 3 3; i32: 3 5 15"},
        {"f32 f[], u64 u[], f16 h[]",
         "{bitcast(u32, f), bitcast(f64, u), bitcast(u16, h), bitcast(i64, u)}",
         "-1; 0xc000000000000000; 1",
         "u32: 0xbf800000; f64: -2; u16: 0x3c00; i64: -0x4000000000000000"},
        {"f64 x[]",
         "{x * M_PI, x * M_E, x * M_SQRT2, x * M_LN2, x * INFINITY, x + NAN, x * DBL_EPSILON, x * "
         "FLT_MAX}",
         "1",
         "f64: 3.141592653589793; f64: 2.718281828459045; f64: 1.4142135623730951; f64: "
         "0.6931471805599453; f64: inf; f64: nan; f64: 0x1p-52; f64: 0x1.fffffep127"},
        {"u8 x[]",
         "{x + INT_MIN, x + UINT32_MAX, x + INT64_MIN, x + UINT64_MAX, x + UCHAR_MAX, x + "
         "CHAR_BIT, x + true + false}",
         "0",
         "i32: -2147483648; u32: 4294967295; i64: -9223372036854775808; u64: 18446744073709551615; "
         "i32: 255; i32: 8; i32: 1"},
    };
    CHECK_ROWS(state, rows);
}

static void test_cases_that_c_leaves_open(void **state)
{
    static const row rows[] = {
        {"int x[]", "{x + 1, x - 1, x * 2, -x, x + 1 > x}", "2147483647 -2147483648",
         "i32: -2147483648 -2147483647; i32: 2147483646 2147483647; i32: -2 0; i32: -2147483647 "
         "-2147483648; bool: 0 1"},
        {"u16 x[]", "x * x", "65535", "i32: -131071"},
        {"i64 a[], i64 b[]", "{a / b, a % b, a / -1, a % -1}", "7 -0x8000000000000000; 0 -1",
         "i64: 0 -0x8000000000000000; i64: 0 0; i64: -7 -0x8000000000000000; i64: 0 0"},
        {"u32 a[], u64 b[], u8 zero", "{a / zero, a % zero, b / zero, b % zero}", "7; 7; 0",
         "u32: 0; u32: 0; u64: 0; u64: 0"},
        {"int x[], i64 s[]", "{x << s, x >> s, (u32)x >> s}",
         "-8 -8 -8 8 -8; 31 32 -1 -1 0x100000001",
         "i32: 0 0 0 0 0; i32: -1 -1 -1 0 -1; u32: 1 0 0 0 0"},
        {"i64 x[]", "{x << 64, x >> 64, x >> -1, x << 63}", "-3 3",
         "i64: 0 0; i64: -1 0; i64: -1 0; i64: -0x8000000000000000 -0x8000000000000000"},
        {"i64 x[]", "{(i8)x, (u8)x, (i16)x, (u32)x, (bool)x}", "384 -1 0x100000000",
         "i8: -128 -1 0; u8: 128 255 0; i16: 384 -1 0; u32: 384 4294967295 0; bool: 1 1 1"},
        {"i8 x[]", "{popcount(x), clz(x), ctz(x)}", "0 -1 4", "i32: 0 8 1; i32: 8 0 5; i32: 8 0 2"},
        {"u16 a[], u32 b[], i64 c[]",
         "{clz(a), ctz(a), clz(b), ctz(b), clz(c), ctz(c), popcount(c)}", "0 256; 0 256; 0 -256",
         "i32: 16 7; i32: 16 8; i32: 32 23; i32: 32 8; i32: 64 0; i32: 64 8; i32: 0 56"},
        {"f64 x[]", "{(i8)x, (u8)x, (i64)x, (u64)x}", "-1.9 300 nan -inf 1e30",
         "i8: -1 127 0 -128 127; u8: 0 255 0 0 255; i64: -1 300 0 -0x8000000000000000 "
         "0x7fffffffffffffff; u64: 0 300 0 0 0xffffffffffffffff"},
        {"f64 a[], f64 b[], f64 c[]", "{clamp(a, b, c), min(a, b), fmin(a, b)}",
         "nan 5 5 5; 1 nan 1 1; 3 3 nan 3", "f64: nan nan nan 3; f64: nan nan 1 1; f64: 1 5 1 1"},
        {"f32 a[], f32 c[]", "{a*a + c, fma(a, a, c)}", "0x1.001p0; -0x1.002p0",
         "f32: 0; f32: 0x1p-24"},
        {"f64 a[], f64 c[]", "{a*a + c, fma(a, a, c)}", "0x1.0000001p0; -0x1.0000002p0",
         "f64: 0; f64: 0x1p-56"},
        {"f32 x[]", "{x + 0, x * 0, x - x, 0 - x, x / x}", "-0 0 inf -1",
         "f32: 0 0 inf -1; f32: -0 0 nan -0; f32: 0 0 nan 0; f32: 0 0 -inf 1; f32: nan nan nan 1"},
    };
    CHECK_ROWS(state, rows);
}

static void test_halves_round_only_where_they_are_told(void **state)
{
    static const row rows[] = {
        {"f16 x[]", "{x + 1 - x, x * x / x, (f16)(x + 1) - x}", "2048",
         "f16: 1; f16: 2048; f16: 0"},
        {"f16 x[]", "auto wide = x + 1; f16 narrow = x + 1; {wide - x == 1, narrow - x == 0}",
         "2048", "bool: 1; bool: 1"},
        {"bf16 x[]", "{x + 1 - x, abs(-x), max(x, 2), x * 2.0}", "256",
         "bf16: 1; bf16: 256; bf16: 256; bf16: 512"},
        {"f16 x[]", "x * 0.1", "1000", "into f32: 100"},
        {"f16 x[]", "x * 1e6 / 1e6", "3", "f16: 3"},
        {"f16 h[], bf16 b[], int i[], f32 f[], f64 d[]", "{h + b, h + i, h + f, h + d}",
         "1; 2; 3; 4; 5", "f32: 3; f16: 4; f32: 5; f64: 6"},
        {"f16 h[], bf16 b[]", "{h == 0.1, b == 0.1, h > 0.1, h < 0.1, (f16)(h + 0) == 0.1}",
         "0.1; 0.1", "bool: 1; bool: 1; bool: 0; bool: 0; bool: 1"},
        {"f16 h[]", "{h < 1e6, h > 1e6, h > 1e-10, h >= 1e-10}", "inf 65504 0",
         "bool: 0 1 1; bool: 1 0 0; bool: 1 1 0; bool: 1 1 0"},
        {"f16 x[], f16 k, number n", "{x * k, x == n}", "0.1; 2; 0.1", "f16: 0.2; bool: 1"},
    };
    CHECK_ROWS(state, rows);
}

static void test_departures_from_c(void **state)
{
    static const row rows[] = {
        {"u64 u[], i64 s[]", "{u > s, u == s, s >= u}", "0xffffffffffffffff 1 5; -1 -1 5",
         "bool: 1 1 0; bool: 0 0 1; bool: 0 0 1"},
        {"u32 u[], i32 s[]", "{min(u, s), max(u, s), clamp(s, -5, u)}", "4000000000 1; -1 7",
         "into i64: -1 1; into i64: 4000000000 7; into i64: -1 1"},
        {"u64 u[], i64 s[]", "{min(u, s), max(u, s)}", "0xffffffffffffffff; -1",
         "into f64: -1; into f64: 0x1p64"},
        {"f32 x[]", "{x * 0.1, pow(x, 1.5) > 0, x > 0 ? x : 0.1, x * M_PI}", "1 -1",
         "f32: 0.1 -0.1; bool: 1 0; f32: 1 0.1; f32: 3.14159274 -3.14159274"},
        {"f32 x[], int i[]", "{i * 0.1, x * 1e300, x * 1e-300, x * (double)0.1}", "1; 1",
         "f64: 0.1; f64: 1e300; f64: 1e-300; f64: 0.1"},
        {"f32 x[]", "{x * (1e-50 * 1e50), x * ((1 + 1e-10) - 1) > 0}", "2", "f32: 2; bool: 1"},
        {"f32 y[], f64 z[]", "{2 // 10 * y, 2//10 * z, y * (1//4), -1//4 + y}", "1; 1",
         "f32: 0.2; f64: 0.2; f32: 0.25; f32: 0.75"},
        {"int a[], int b[]", "{(float)a / b, (int)(a / b) * 0.5f}", "7; 2", "f32: 3.5; f32: 1.5"},
    };
    CHECK_ROWS(state, rows);
}

static void test_a_number_is_typed_like_a_literal(void **state)
{
    static const row rows[] = {
        {"f32 x[], number k", "{x * k, x == k}", "0.1 1; 0.1", "f32: 0x1.47ae16p-7 0.1; bool: 1 0"},
        {"f32 x[], number k", "x * k", "1; 1e300", "f64: 1e300"},
        {"f32 x[], number k", "x * k", "1; 1e-300", "f64: 1e-300"},
        {"f32 x[], number k", "x * k", "1.5; 2", "f32: 3"},
        {"u8 x[], number k", "x + k", "200; 100", "i32: 300"},
        {"u8 x[], number k", "x + k", "200; 5000000000", "i64: 5000000200"},
        {"u8 x[], number k", "x + k", "200; 0.5", "f64: 200.5"},
        {"f32 x[], number beta", "x * (1 - beta)", "1; 0.9999999999", "f32: 0x1.b7cep-34"},
        {"q7f8 x[], number k", "{x + k, x > k}", "256 64; 0.25", "q7f8: 320 128; bool: 1 0"},
    };
    CHECK_ROWS(state, rows);
}

static void test_fixed_point(void **state)
{
    static const row rows[] = {
        {"Q24f7 a[], uq4f4 b[]", "{a, b}", "-3; 255", "q24f7: -3; uq4f4: 255"},
        {"f32 x[]", "(q6f1)x", "0.25 0.75 -0.25 -0.75 1000 -1000 nan", "q6f1: 0 2 0 -2 127 -128 0"},
        {"q7f8 x[]", "{(int)x, (bool)x, (float)x}", "-511 511 1",
         "i32: -1 1 0; bool: 1 1 1; f32: -1.99609375 1.99609375 0x1p-8"},
        {"q3f4 x[]", "{x * x / x, (q3f4)(x * x) / x, x + x - x}", "112",
         "q3f4: 112; q3f4: 18; q3f4: 112"},
        {"q3f4 x[]", "auto wide = x * x; q3f4 narrow = x * x; {wide == 49, narrow < 8}", "112",
         "bool: 1; bool: 1"},
        {"q7f8 a[], q7f8 b[]", "{a / b, sqrt(a)}", "-256 1024; 0 0", "q7f8: 0 0; q7f8: 0 512"},
        {"q7f8 a[], uq4f4 b[]", "{a + b, a == b, a < b}", "384 -1; 24 0",
         "into q15f16: 196608 -256; into bool: 1 0; into bool: 0 1"},
        {"q7f8 x[], int i[]", "{x + i, x * i, x / i, i / x, x < i, x * 3}", "384; 2",
         "q7f8: 896; q7f8: 768; q7f8: 192; q7f8: 341; bool: 1; q7f8: 1152"},
        {"q7f8 x[]", "{x == 0.28, x > 0.28, x + 0.28, x >= 0.001, x == 0.001, x < 1000.5}", "72 0",
         "bool: 1 0; bool: 0 0; q7f8: 144 72; bool: 1 0; bool: 0 0; bool: 1 1"},
        {"q7f8 x[]",
         "{abs(x), min(x, 1), max(x, 0.5), clamp(x, -1, 1), floor(x), ceil(x), frac(x)}",
         "-320 320",
         "q7f8: 320 320; q7f8: -320 256; q7f8: 128 320; q7f8: -256 256; q7f8: -512 256; q7f8: -256 "
         "512; q7f8: 192 64"},
        {"q7f8 x[], f32 f[], q15f16 w[], f64 d[]", "{x * f, exp(x - x), w * d, (float)w * f}",
         "384; 2; 98305; 2", "f32: 3; f32: 1; f64: 0x1.8001p1; f32: 0x1.8001p1"},
        {"q15f16 x[], q15f16 k", "{x * k, x > 0 ? x : k, -x}", "131072 -0x80000000; 32768",
         "q15f16: 65536 -0x40000000; q15f16: 131072 32768; q15f16: -131072 0x7fffffff"},
    };
    CHECK_ROWS(state, rows);
}

static void test_misleading_text_is_refused_with_the_fix(void **state)
{
    static const struct {
        const char *expression, *fix;
    } cases[] = {
        {"2/10 * y", "2//10"},
        {"4/3 * M_PI * y", "2//10"},
        {"pow(y, 1/3)", "2//10"},
        {"i/j > 0.05", "(float)"},
        {"q * (1/2)", "2//10"},
        {"auto r = i / j; r * y", "(float)"},
        {"abs(u - 1)", "max("},
        {"y // 2", "floor"},
        {"y > 0 // note", "/*"},
        {"y * 3 // 2", "parenthes"},
        {"i * (1//2)", "/"},
        {"0 < y < 10", "&&"},
        {"i & 1 == 0", "parenthes"},
        {"i > 0 & j > 0", "&&"},
        {"~(i > 0)", "!"},
        {"i = 3", "=="},
        {"i <> 3", "!="},
        {"i and j", "&&"},
        {"y ** 2", "pow"},
        {"y ^ 2", "pow"},
        {"y % y", "fmod"},
        {"where(i, y, y)", "?"},
        {"arctan2(y, y)", "atan2"},
        {"y > 0,5", "0.5"},
        {"i == 010", "0x8"},
        {"y == NAN", "isnan"},
        {"sqr(y)", "sqrt"},
        {"y \xe2\x88\x92 1", "-"},
        {"y \xe2\x89\xa5 1", ">="},
        {"i / 0", "zero"},
        {"i % (1 - 1)", "zero"},
        {"q * y", "cast"},
        {"sin(q)", "cast"},
        {"q + (q7f8)y", "format"},
        {"bitcast(u64, y)", "size"},
    };
    const test_backend *backend = *state;

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_kernel *kernel = NULL;
        kernlet_error error = {0};
        kernlet_status status =
            kernlet_compile(backend->context, "float y[], int i[], int j[], u32 u[], q15f16 q[]",
                            cases[i].expression, NULL, &kernel, &error);
        /* The lines after the first repeat the user's text. */
        const char *fix = strstr(error.message, cases[i].fix),
                   *quotation = strchr(error.message, '\n');
        TEST_CHECK((status == KERNLET_ERROR_SYNTAX || status == KERNLET_ERROR_TYPE) && fix &&
                       quotation && fix < quotation && strchr(quotation, '^') && error.column > 0,
                   "%s: status %d, without \"%s\" or a caret: %s", cases[i].expression, status,
                   cases[i].fix, error.message);
        kernlet_kernel_destroy(kernel);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_form),
        cmocka_unit_test(test_functions_and_constants),
        cmocka_unit_test(test_cases_that_c_leaves_open),
        cmocka_unit_test(test_halves_round_only_where_they_are_told),
        cmocka_unit_test(test_departures_from_c),
        cmocka_unit_test(test_a_number_is_typed_like_a_literal),
        cmocka_unit_test(test_fixed_point),
        cmocka_unit_test(test_misleading_text_is_refused_with_the_fix),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
