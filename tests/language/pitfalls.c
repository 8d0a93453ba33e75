/* Values that other GPU and expression libraries have got wrong, and what math flags must keep. */
#include "rows.h"

static void test_known_pitfalls(void **state)
{
    static const row rows[] = {
        {"f32 x[], f32 y[]", "pow(x, y)", "-4 -1 3; 2 2 2", "f32: 16 1 9"},
        {"f32 a[], f32 c[]", "a*a - c != 0", "0x1.001p0; 0x1.002p0", "bool: 0"},
        {"f32 a[], f32 b[]", "{fmax(a, b), max(a, b), max(b, a)}", "1 nan 1; 2 2 nan",
         "f32: 2 2 1; f32: 2 nan nan; f32: 2 nan nan"},
        {"u8 x[], int k", "x <= k", "1 2; -19", "bool: 0 0"},
        {"u8 x[], number k", "x <= k", "1 2; -19", "bool: 0 0"},
        {"u8 x[], number k", "x < k", "1 2; 256", "bool: 1 1"},
        {"u32 x[]", "x > -1", "1", "bool: 1"},
        {"i32 a[], i32 b[]", "{a / b, a % b}", "7 -2147483648 -7; 0 -1 2",
         "i32: 0 -2147483648 -3; i32: 0 0 -1"},
        {"i64 x[], i64 s[]", "x >> s", "1000 1000 -2; 64 65 1", "i64: 0 0 -1"},
        {"f32 x[]", "{x, x}", "nan inf 3e9 -1",
         "into i32: 0 2147483647 2147483647 -1; into u32: 0 4294967295 3000000000 0"},
        {"f32 x[]", "{x == 0.1, x > 0.1}", "0.1", "bool: 1; bool: 0"},
        {"f64 x[]", "x", "0x1.00200004p0 63343.99805", "into f16: 1.0009765625 63328"},
        {"i32 x[]", "x", "16842753", "into bf16: 16908288"},
        {"f16 x[]", "{x * 0.5f, x > 0 ? x : 0, sqrt(x)}", "4 -1",
         "f16: 2 -0.5; f16: 4 0; f16: 2 nan"},
        {"f32 x[]", "x", "1 2 3", "into q24f7: 128 256 384"},
        {"q24f7 x[]", "x", "128 256 384", "into q15f16: 65536 131072 196608"},
        {"f32 x[]", "x", "1 -1 0.5", "into q0f31: 0x7fffffff -0x80000000 0x40000000"},
        {"f64 x[]", "x", "0.28 -0.28", "into q7f8: 72 -72"},
        {"q15f16 x[]", "x * x", "6553600", "q15f16: 655360000"},
        {"q15f16 a[], q15f16 b[]", "a / b", "-65536; 131072", "q15f16: -32768"},
        {"q24f7 a[], q24f7 b[]", "sqrt(a*a + b*b)", "76800000; 102400000", "q24f7: 128000000"},
    };
    CHECK_ROWS(state, rows);
}

static void test_searches_keep_ieee_values(void **state)
{
    static const struct {
        const char *expression;
        int32_t math;
        float x[3];
        int64_t first_on_cpu, first_on_gpu, last;
    } cases[] = {
        {"x > 0", KERNLET_MATH_DEFAULT, {0, 0x1p-149f, 1}, 1, 1, 2},
        {"x > 0", KERNLET_MATH_FTZ, {0, 0x1p-149f, 1}, 1, 2, 2},
        {"isnan(x)", KERNLET_MATH_FAST, {1, NAN, 2}, 1, 1, 1},
        {"x != x", KERNLET_MATH_FAST, {1, NAN, 2}, 1, 1, 1},
        {"x * x - 0x1.002p0f != 0",
         KERNLET_MATH_DEFAULT,
         {0x1.001p0f, 0x1.001p0f, -0x1.001p0f},
         -1,
         -1,
         -1},
        {"x", KERNLET_MATH_DEFAULT, {-0.0f, NAN, 0}, 1, 1, 1},
        {"x", KERNLET_MATH_DEFAULT, {0, 0x1p-149f, 0.25f}, 1, 1, 2},
        {"(f16)x", KERNLET_MATH_DEFAULT, {-1e-10f, 1e-7f, -0.0f}, 1, 1, 1},
        {"(q7f8)x", KERNLET_MATH_DEFAULT, {0.001f, 0.004f, 0}, 1, 1, 1},
        {"(i64)x", KERNLET_MATH_DEFAULT, {0.5f, 0x1p32f, 256}, 1, 1, 2},
        {"!fits(q24f7, x)", KERNLET_MATH_DEFAULT, {-0x1p24f, 0x1p24f, NAN}, 1, 1, 2},
    };
    const test_backend *backend = *state;

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_kernel *kernel = test_compile_source(
            backend, &(test_source){"float x[]", cases[i].expression, NULL, cases[i].math});
        test_array x = test_input(backend, cases[i].x, sizeof cases[i].x, 0);
        kernlet_arg input = test_vector(x.data, 3);
        /* Flushing is a permission, which only a compiled kernel is sure to use. */
        const bool flushes = backend->is_gpu && (test_path(backend) == KERNLET_PATH_COMPILED ||
                                                 test_search(kernel, KERNLET_OP_FIND, &input, "") ==
                                                     cases[i].first_on_gpu);
        test_finds(kernel, &input, flushes ? cases[i].first_on_gpu : cases[i].first_on_cpu,
                   cases[i].last, cases[i].expression);
        test_release(&x);
        kernlet_kernel_destroy(kernel);
    }
}

static void test_counts_compare_by_value(void **state)
{
    const struct {
        const char *parameters, *expression;
        int32_t math, k;
        const void *x;
        int64_t length, bytes, count;
    } cases[] = {
        {"f32 x[], int k", "x != x", KERNLET_MATH_FAST, 0, (float[]){1, NAN, 2}, 3, 12, 1},
        {"u8 x[], int k", "x <= k", 0, -19, (uint8_t[]){1, 2}, 2, 2, 0},
        {"u8 x[], number k", "x <= k", 0, -19, (uint8_t[]){1, 2}, 2, 2, 0},
        {"u8 x[], number k", "x < k", 0, 256, (uint8_t[]){1, 2}, 2, 2, 2},
        {"u32 x[], int k", "x > -1", 0, 0, (uint32_t[]){1}, 1, 4, 1},
        {"f32 x[], int k", "x == 0.1", 0, 0, (float[]){0.1f}, 1, 4, 1},
        {"f32 x[], int k", "x > 0.1", 0, 0, (float[]){0.1f}, 1, 4, 0},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kernlet_kernel *kernel = test_compile_source(
            *state, &(test_source){cases[i].parameters, cases[i].expression, NULL, cases[i].math});
        test_array x = test_input(*state, cases[i].x, cases[i].bytes, 0);
        kernlet_arg args[] = {test_vector(x.data, cases[i].length), KERNLET_SCALAR(&cases[i].k)};
        test_answers(kernel, KERNLET_OP_COUNT, args, cases[i].count, cases[i].expression);
        test_release(&x);
        kernlet_kernel_destroy(kernel);
    }
}

static void test_sine_reduces_large_arguments(void **state)
{
    const float x[] = {1e4f, 1e6f};
    const double expected[] = {-0.30561438889, -0.34999350217}, ulp = 0x1p-25;
    float sines[2];
    kernlet_kernel *kernel = test_compile(*state, "float x[]", "sin(x)");

    assert_true(test_map_host(*state, kernel, 2, (const void *[]){x}, (void *[]){sines}, "sin"));
    for (int i = 0; i < 2; i++)
        TEST_CHECK(fabs(sines[i] - expected[i]) <= 2 * ulp, "sin(%g) is %.11f", x[i], sines[i]);
    kernlet_kernel_destroy(kernel);
}

static void test_math_flags_keep_nan_double_and_negative_bases(void **state)
{
    static const row rows[] = {
        {"f32 x[]", "{isnan(x), x != x, x == x, isinf(x), isfinite(x), !(x < 5)}", "1 nan -inf",
         "bool: 0 1 0; bool: 0 1 0; bool: 1 0 1; bool: 0 0 1; bool: 1 0 0; bool: 0 1 0"},
        {"f32 x[]", "{max(x, 0), min(0, x), fmax(x, 0), (int)x}", "1 nan",
         "f32: 1 nan; f32: 0 nan; f32: 1 0; i32: 1 0"},
        {"f64 x[]", "{x / 3, sqrt(x), x > 0}", "1 0x1p-1070",
         "f64: 0x1.5555555555555p-2 0x5p-1074; f64: 1 0x1p-535; bool: 1 1"},
        {"f64 x[]", "{log(x), log2(x), log10(x)}", "-0x1p-1070 -0.0 1",
         "f64: nan -inf 0; f64: nan -inf 0; f64: nan -inf 0"},
        {"f32 x[], f32 y[]", "rint(pow(x, y) * 64)", "-2 -2 -2 -3 -1 -2 0 -2; 2 3 -1 0 41 0.5 0 -2",
         "f32: 256 -512 -32 64 -64 nan 64 16"},
        {"f32 x[], int n", "{rint(pow(x, 2)), rint(pow(x, 3.0)), rint((float)pow(x, n))}",
         "-2 3; 5", "f32: 4 9; f32: -8 27; f32: -32 243"},
        {"f32 a[], f32 x[]", "rint(a / sqrt(x))", "60 -60 1; 9 400 -1", "f32: 20 -3 nan"},
        {"f32 x[]", "{(q15f16)x, (f16)x}", "1.5 -0x1p-16", "q15f16: 98304 -1; f16: 1.5 -0x1p-16"},
        {"q31f32 a[], q31f32 b[]", "{sqrt(a), hypot(a, b), a / b}", "0x900000000; 0xc00000000",
         "q31f32: 0x300000000; q31f32: 0xf00000000; q31f32: 0xc0000000"},
    };
    check_rows(*state, rows, KL_COUNT_OF(rows), KERNLET_MATH_FTZ);
    check_rows(*state, rows, KL_COUNT_OF(rows), KERNLET_MATH_FAST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_known_pitfalls),
        cmocka_unit_test(test_searches_keep_ieee_values),
        cmocka_unit_test(test_counts_compare_by_value),
        cmocka_unit_test(test_sine_reduces_large_arguments),
        cmocka_unit_test(test_math_flags_keep_nan_double_and_negative_bases),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
