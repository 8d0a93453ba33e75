/* Scalars, `number` guards, and independence from the caller's locale and rounding. */
#include "expr/harness.h"

#include <fenv.h>
#include <locale.h>
#include <string.h>

static kl_scalar real(double value) { return (kl_scalar){KERNLET_F64, kl_f64_to_bits(value)}; }

static kl_scalar whole(int32_t value) { return (kl_scalar){KERNLET_I32, (uint32_t)value}; }

/* The number is the second parameter. */
static kl_program *build_for(const char *parameters, const char *text, kl_scalar number)
{
    kl_expression *expression = parse(parameters, text, NULL);
    const kl_scalar scalars[] = {{0}, number};
    kl_program *program;
    assert_int_equal(kl_program_build(expression, KL_PURPOSE_STORE, 0, scalars, &program, NULL), 0);
    kl_expression_destroy(expression);
    return program;
}

static void test_a_program_serves_the_numbers_that_are_typed_alike(void **state)
{
    (void)state;
    const struct {
        const char *parameters, *text;
        kl_scalar built, offered;
        bool serves;
    } rows[] = {
        {"float x[], number k", "x > k", real(1), real(-3e38), true},
        {"float x[], number k", "x > k", real(1), real(0), true},
        {"float x[], number k", "x > k", real(1), real(INFINITY), true},
        {"float x[], number k", "x > k", real(1), real(NAN), true},
        {"float x[], number k", "x > k", real(1), real(1e39), false},
        {"float x[], number k", "x > k", real(1), real(1e-60), false},
        {"float x[], number k", "x > k", real(1e39), real(1), false},
        {"float x[], number k", "x > k", real(1), whole(1), false},
        {"float x[], number k", "x * (k*k)", real(1), real(1e20), false},
        {"f16 x[], number k", "x == k", real(0.1), real(7e4), false},
        {"f16 x[], number k", "x * k", real(0.1), real(7e4), true},
        {"u8 x[], number k", "x < k", whole(1), whole(-19), true},
        {"int x[], number k", "x / k", whole(1), whole(0), true},
        {"int x[], number k", "sizeof k", whole(1), real(1), false},
        {"q15f16 x[], number k", "x * k + k > x / k", real(0.1), real(-3000.7), true},
    };
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        kl_program *program = build_for(rows[i].parameters, rows[i].text, rows[i].built);
        uint64_t uniforms[KL_MAX_UNIFORMS];
        assert_true(kl_program_bind(program, (kl_scalar[]){{0}, rows[i].built}, uniforms));
        if (kl_program_bind(program, (kl_scalar[]){{0}, rows[i].offered}, uniforms) !=
            rows[i].serves)
            fail_msg("row %zu: %s", i, rows[i].text);
        kl_program_destroy(program);
    }
}

static void test_a_number_gives_what_its_literal_would(void **state)
{
    (void)state;
    static const char *const types[] = {"f32", "f16", "i16", "q7f8", "q15f16", "q31f32"};
    static const char *const texts[] = {"x * k",  "x / k", "k / x",     "x + k",
                                        "x == k", "x < k", "max(x, k)", "x * (1 - k)"};
    static const double numbers[] = {0.1, -2.5, 0.0, 1e-9, 1e-50, 3e4, 1e9, -1e25, 1e300};
    for (size_t n = 0; n < KL_COUNT_OF(types) * KL_COUNT_OF(texts) * KL_COUNT_OF(numbers); n++) {
        const char *text = texts[n % KL_COUNT_OF(texts)];
        const double number = numbers[n / KL_COUNT_OF(texts) % KL_COUNT_OF(numbers)];
        kl_buffer parameters = {0}, with_literal = {0};
        kl_buffer_print(&parameters, "%s x[], number k",
                        types[n / KL_COUNT_OF(texts) / KL_COUNT_OF(numbers)]);
        const char *name = strchr(text, 'k');
        kl_buffer_print(&with_literal, "%.*s(%a)%s", (int)(name - text), text, number, name + 1);

        kl_program *passed = build_for(parameters.data, text, real(number));
        kl_program *folded = build(parameters.data, with_literal.data, NULL, 0);
        assert_int_equal(passed->results[0].declared, folded->results[0].declared);
        for (uint64_t bits = 1; bits < 0x7000; bits = bits * 3 + 1) {
            const kl_scalar values[] = {{0, bits}, real(number)};
            if (run(passed, values) != run(folded, values))
                fail_msg("%s: %s at %lu", parameters.data, with_literal.data, bits);
        }
        kl_program_destroy(passed);
        kl_program_destroy(folded);
        kl_buffer_release(&parameters);
        kl_buffer_release(&with_literal);
    }
}

static void test_more_derived_scalars_than_uniforms_still_work(void **state)
{
    (void)state;
    kl_buffer text = {0};
    repeat(&text, "x == k + # || ", 3000);
    repeat(&text, "false", 1);
    kl_program *program = build_for("float x[], number k", text.data, real(0.5));
    assert_in_range(program->uniform_count, 1, KL_MAX_UNIFORMS);
    assert_int_equal(run(program, (kl_scalar[]){{0, kl_f32_to_bits(2999.25F)}, real(0.25)}), 1);
    assert_int_equal(run(program, (kl_scalar[]){{0, kl_f32_to_bits(2999.5F)}, real(0.25)}), 0);
    kl_program_destroy(program);
    kl_buffer_release(&text);
}

static void test_a_fault_that_depends_on_a_number_waits_for_it(void **state)
{
    (void)state;
    kl_expression *expression = parse("int x[], number k", "x << k", NULL);
    kl_program *program;
    kernlet_error error;
    assert_int_equal(kl_program_build(expression, KL_PURPOSE_TEST, 0, (kl_scalar[]){{0}, real(1)},
                                      &program, &error),
                     KERNLET_ERROR_TYPE);
    assert_int_equal(error.column, 3);
    kl_expression_destroy(expression);
}

static void test_scalars_are_converted_or_refused(void **state)
{
    (void)state;
    const kl_scalar large = {KERNLET_U64, UINT64_MAX}, refused = {0};
    const struct {
        const char *declared;
        kl_scalar given, read;
    } rows[] = {
        {"number", {KERNLET_I8, 0xff}, whole(-1)},
        {"number", {KERNLET_I64, 5}, whole(5)},
        {"number", {KERNLET_U32, 1U << 31}, {KERNLET_I64, 1U << 31}},
        {"number", large, large},
        {"number", {KERNLET_F16, 0x3800}, real(0.5)},
        {"number", {KERNLET_BOOL, 7}, {KERNLET_BOOL, 1}},
        {"number", {KERNLET_AS_DECLARED, 0}, refused},
        {"float", real(0.1), {KERNLET_F32, kl_f32_to_bits(0.1F)}},
        {"float", {99, 0}, refused},
        {"bf16", {KERNLET_I64, 0x4040000000000001}, {KERNLET_BF16, 0x5e81}},
        {"u8", real(255), {KERNLET_U8, 255}},
        {"u8", whole(256), refused},
        {"u64", whole(-1), refused},
        {"i64", large, refused},
        {"int", real(2.5), refused},
        {"int", real(NAN), refused},
    };
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        kl_parameter parameter = {.name = "limit"};
        assert_int_equal(kernlet_type_parse(rows[i].declared, &parameter.type, NULL), KERNLET_OK);
        kl_scalar read = {0};
        kernlet_error error;
        if (kl_scalar_read(&parameter, rows[i].given.type, &rows[i].given.bits, &read, &error))
            assert_non_null(strstr(error.message, "'limit'"));
        if (read.type != rows[i].read.type || read.bits != rows[i].read.bits)
            fail_msg("row %zu: type %d, bits %#lx", i, read.type, read.bits);
    }
}

static void check_constants(void)
{
    const kl_scalar values[] = {{0}, {KERNLET_F64, 0x3fb999999999999a}};
    kl_program *literal = build("", "0.1", NULL, 0), *tiny = build("", "1e-30f * 1e-10f", NULL, 0);
    kl_program *passed = build_for("float x[], number k", "(float)k", values[1]);
    assert_int_equal(run(literal, NULL), values[1].bits);
    assert_int_equal(run(tiny, NULL), 0x116c2);
    assert_int_equal(run(passed, values), 0x3dcccccd);
    kl_program_destroy(literal);
    kl_program_destroy(tiny);
    kl_program_destroy(passed);

    kl_scalar read;
    const kl_parameter parameter = {.name = "t", .type = KERNLET_F32};
    assert_int_equal(kl_scalar_read(&parameter, KERNLET_F64, &values[1].bits, &read, NULL), 0);
    assert_int_equal(read.bits, 0x3dcccccd);
}

static void test_the_callers_rounding_and_flushing_change_nothing(void **state)
{
    (void)state;
    fesetround(FE_TOWARDZERO);
#if defined(__x86_64__)
    enum { FLUSH_AND_READ_AS_ZERO = 0x8040 };
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSH_AND_READ_AS_ZERO);
#endif
    check_constants();
    assert_int_equal(fegetround(), FE_TOWARDZERO);
    fesetenv(FE_DFL_ENV);
}

static void test_a_decimal_comma_locale_changes_nothing(void **state)
{
    (void)state;
    if (!setlocale(LC_NUMERIC, "comma"))
        skip(); /* The build makes this locale, if it finds localedef. */
    assert_string_equal(localeconv()->decimal_point, ",");
    check_constants();
    setlocale(LC_NUMERIC, "C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_program_serves_the_numbers_that_are_typed_alike),
        cmocka_unit_test(test_a_number_gives_what_its_literal_would),
        cmocka_unit_test(test_more_derived_scalars_than_uniforms_still_work),
        cmocka_unit_test(test_a_fault_that_depends_on_a_number_waits_for_it),
        cmocka_unit_test(test_scalars_are_converted_or_refused),
        cmocka_unit_test(test_the_callers_rounding_and_flushing_change_nothing),
        cmocka_unit_test(test_a_decimal_comma_locale_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
