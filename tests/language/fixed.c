/* Fixed-point arithmetic against exact integer arithmetic. */
#include "formats.h"

typedef __int128_t wide;
typedef __uint128_t unsigned_wide;

/* raw / 2^fraction */
typedef struct fixed {
    wide raw;
    int fraction;
} fixed;

static int larger_fraction(fixed a, fixed b) { return (int)kl_max(a.fraction, b.fraction); }

static wide scaled(fixed a, int fraction) { return a.raw * ((wide)1 << (fraction - a.fraction)); }

static wide clamped(wide raw, wide least, wide most)
{
    return raw < least ? least : raw > most ? most : raw;
}

static fixed saturated(wide raw, int fraction)
{
    return (fixed){clamped(raw, INT64_MIN, INT64_MAX), fraction};
}

static unsigned_wide magnitude(wide raw) { return (unsigned_wide)(raw < 0 ? -raw : raw); }

/* top * 2^shift / bottom to nearest even, by long division that stops once it must saturate. */
static wide nearest_ratio(wide top, int shift, wide bottom)
{
    unsigned_wide divisor = magnitude(bottom);
    unsigned_wide whole = magnitude(top) / divisor, rest = magnitude(top) % divisor;
    for (; shift > 0 && whole <= UINT64_MAX; shift--) {
        bool digit = 2 * rest >= divisor;
        whole = 2 * whole + digit;
        rest = 2 * rest - digit * divisor;
    }
    whole += 2 * rest > divisor || (2 * rest == divisor && whole % 2);
    return (top < 0) != (bottom < 0) ? -(wide)whole : (wide)whole;
}

static wide nearest_root(unsigned_wide square)
{
    /* A root is too small while the square lies beyond (root + 1/2)^2. */
    unsigned_wide root = (uint64_t)fmaxl(sqrtl((long double)square) - 2, 0);
    while (square > root * root + root)
        root++;
    return (wide)root;
}

static fixed add(fixed a, fixed b)
{
    int fraction = larger_fraction(a, b);
    return saturated(scaled(a, fraction) + scaled(b, fraction), fraction);
}

static fixed subtract(fixed a, fixed b) { return add(a, (fixed){-b.raw, b.fraction}); }

static fixed multiply(fixed a, fixed b)
{
    wide unit = (wide)1 << kl_min(a.fraction, b.fraction);
    return saturated(nearest_ratio(a.raw * b.raw, 0, unit), larger_fraction(a, b));
}

static fixed divide(fixed a, fixed b)
{
    int fraction = larger_fraction(a, b);
    return saturated(b.raw ? nearest_ratio(a.raw, fraction + b.fraction - a.fraction, b.raw) : 0,
                     fraction);
}

static fixed root(fixed a)
{
    return saturated(a.raw < 0 ? 0 : nearest_root(magnitude(a.raw) << a.fraction), a.fraction);
}

static fixed hypotenuse(fixed a, fixed b)
{
    int fraction = larger_fraction(a, b);
    unsigned_wide x = magnitude(saturated(scaled(a, fraction), 0).raw);
    unsigned_wide y = magnitude(saturated(scaled(b, fraction), 0).raw);
    return saturated(nearest_root(x * x + y * y), fraction);
}

static bool is_less(fixed a, fixed b)
{
    return scaled(a, larger_fraction(a, b)) < scaled(b, larger_fraction(a, b));
}

/* Widens to the larger fraction, as an operation on both does. */
static fixed either(bool take_first, fixed a, fixed b)
{
    int fraction = larger_fraction(a, b);
    return saturated(scaled(take_first ? a : b, fraction), fraction);
}

static fixed fractional_part(fixed a)
{
    return (fixed){a.raw & (((wide)1 << a.fraction) - 1), a.fraction};
}

static fixed negative(fixed a) { return (fixed){-a.raw, a.fraction}; }

static fixed whole_part(fixed a) { return (fixed){a.raw - fractional_part(a).raw, a.fraction}; }

static wide narrow(fixed a, const format *to)
{
    int shift = to->fraction - a.fraction;
    wide raw = shift >= 0 ? scaled(a, to->fraction) : nearest_ratio(a.raw, 0, (wide)1 << -shift);
    return clamped(raw, (wide)to->least, (wide)to->most);
}

/* Each expression, with its exact counterpart. */
#define OPERATIONS(X)                                                                              \
    X("a + b", add(a, b))                                                                          \
    X("b - a", subtract(b, a))                                                                     \
    X("a * b", multiply(a, b))                                                                     \
    X("a / b", divide(a, b))                                                                       \
    X("b / a", divide(b, a))                                                                       \
    X("sqrt(a)", root(a))                                                                          \
    X("hypot(a, b)", hypotenuse(a, b))                                                             \
    X("a < b ? a : a == b ? a - a : -a", is_less(b, a)   ? saturated(-a.raw, a.fraction)           \
                                         : is_less(a, b) ? a                                       \
                                                         : subtract(a, a))                         \
    X("min(a, b)", either(is_less(a, b), a, b))                                                    \
    X("max(a, b)", either(is_less(b, a), a, b))                                                    \
    X("abs(a)", saturated((wide)magnitude(a.raw), a.fraction))                                     \
    X("floor(a)", whole_part(a))                                                                   \
    X("ceil(a)", saturated(-whole_part(negative(a)).raw, a.fraction))                              \
    X("frac(a)", fractional_part(a))                                                               \
    X("sqrt(a*a + a*b)", root(add(multiply(a, a), multiply(a, b))))                                \
    X("(a + b) * (a - b) / b", divide(multiply(add(a, b), subtract(a, b)), b))                     \
    X("a*b*a*b*a*b - a",                                                                           \
      subtract(multiply(multiply(multiply(multiply(multiply(a, b), a), b), a), b), a))

#define TEXT_OF(text, exact) text,
#define VALUE_OF(text, exact) exact,
static const char *const expressions[] = {OPERATIONS(TEXT_OF)};
enum { RESULTS = KL_COUNT_OF(expressions) };

/* The formats of a, of b and of the results. */
typedef const char *const trial[3];

static const trial trials[] = {
    {"q0f7", "q0f7", "q0f7"},       {"q1f6", "q1f6", "q1f6"},        {"q2f5", "q2f5", "q2f5"},
    {"q3f4", "q3f4", "q3f4"},       {"q4f3", "q4f3", "q4f3"},        {"q5f2", "q5f2", "q5f2"},
    {"q6f1", "q6f1", "q6f1"},       {"q7f0", "q7f0", "q7f0"},        {"uq0f8", "uq0f8", "uq0f8"},
    {"uq1f7", "uq1f7", "uq1f7"},    {"uq2f6", "uq2f6", "uq2f6"},     {"uq3f5", "uq3f5", "uq3f5"},
    {"uq4f4", "uq4f4", "uq4f4"},    {"uq5f3", "uq5f3", "uq5f3"},     {"uq6f2", "uq6f2", "uq6f2"},
    {"uq7f1", "uq7f1", "uq7f1"},    {"uq8f0", "uq8f0", "uq8f0"},     {"q3f4", "q3f4", "q59f4"},
    {"q0f7", "uq8f0", "q56f7"},     {"uq6f2", "q1f6", "q4f3"},       {"q5f2", "i8", "q13f2"},
    {"q7f8", "q7f8", "q7f8"},       {"q0f15", "q0f15", "q48f15"},    {"uq8f8", "uq8f8", "q55f8"},
    {"uq0f16", "q15f0", "q47f16"},  {"q15f16", "q15f16", "q15f16"},  {"q15f16", "q15f16", "q47f16"},
    {"q24f7", "q24f7", "q56f7"},    {"q0f31", "q0f31", "q32f31"},    {"uq0f32", "uq0f32", "q31f32"},
    {"uq32f0", "uq32f0", "q63f0"},  {"uq16f16", "q24f7", "uq16f16"}, {"q24f7", "q0f31", "q32f31"},
    {"q15f16", "i32", "q47f16"},    {"q7f8", "u32", "q55f8"},        {"q24f7", "i64", "q56f7"},
    {"q31f32", "q31f32", "q31f32"}, {"q0f63", "q0f63", "q0f63"},     {"q63f0", "q63f0", "q63f0"},
    {"q43f20", "q3f4", "q24f7"},    {"q63f0", "q0f63", "q0f63"},     {"q2f61", "q56f7", "q31f32"},
};

static fixed element(const format *of, const void *values, int64_t index)
{
    return (fixed){(wide)test_get(of->type, values, index), of->fraction};
}

static void check_results(const format *formats, int64_t count, void *const *inputs,
                          void *const *outputs)
{
    bool has_failed[RESULTS] = {false};
    for (int64_t i = 0; i < count; i++) {
        fixed a = element(&formats[0], inputs[0], i), b = element(&formats[1], inputs[1], i);
        const fixed exact[RESULTS] = {OPERATIONS(VALUE_OF)};
        for (int k = 0; k < RESULTS; k++) {
            long double expected = (int64_t)narrow(exact[k], &formats[2]);
            long double found = test_get(formats[2].type, outputs[k], i);
            if (found != expected && !has_failed[k]) {
                has_failed[k] = true;
                test_report("%s into %s with raw %s a = %ld, %s b = %ld is %.0Lf, expected %.0Lf",
                            expressions[k], formats[2].name, formats[0].name, (int64_t)a.raw,
                            formats[1].name, (int64_t)b.raw, found, expected);
            }
        }
    }
}

/* Two 8-bit operands take every pair of values. */
static void check_trial(const void *user, int64_t index)
{
    const char *const *names = trials[index * test_scale(1, 5)];
    const format formats[] = {format_named(names[0]), format_named(names[1]),
                              format_named(names[2])};
    bool is_exhaustive = formats[0].bits == 8 && formats[1].bits == 8;
    int64_t count = is_exhaustive ? 256 * 256 : 8000;
    test_random random = test_random_for((uint64_t)index);
    void *inputs[2], *outputs[RESULTS];
    kl_buffer parameters = {0}, expression = {0};

    for (int i = 0; i < 2; i++)
        inputs[i] = is_exhaustive ? format_patterns(&formats[i], count, i ? 256 : 1)
                                  : format_samples(&formats[i], count, &random);
    kl_buffer_print(&parameters, "%s a[], %s b[]", names[0], names[1]);
    for (int k = 0; k < RESULTS; k++) {
        kl_buffer_print(&expression, "(%s)(%s)\n", names[2], expressions[k]);
        outputs[k] = test_allocate(count * formats[2].bits / 8);
    }

    if (test_map_results(user, parameters.data, expression.data, count, (const void *const *)inputs,
                         outputs))
        check_results(formats, count, inputs, outputs);

    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
    for (int k = 0; k < RESULTS; k++)
        free(outputs[k]);
    free(inputs[0]);
    free(inputs[1]);
}

static void test_arithmetic_is_exact_then_rounded(void **state)
{
    test_in_parallel((int64_t)KL_COUNT_OF(trials) / test_scale(1, 5), check_trial, *state);
}

static const char *const scaled_formats[] = {"q3f4",  "uq8f8",   "q24f7",
                                             "q0f31", "uq16f16", "q43f20"};

static void check_scaling(const void *user, int64_t index)
{
    enum { COUNT = 2000 };
    static const double constants[] = {0.1, -0.75, 3.141592653589793, 1e-6, 36.036, 123456.789};
    format of = format_named(scaled_formats[index]);
    test_random random = test_random_for((uint64_t)index);
    void *values = format_samples(&of, COUNT, &random), *outputs[2 * KL_COUNT_OF(constants)];
    kl_buffer parameters = {0}, expression = {0};

    kl_buffer_print(&parameters, "%s x[]", of.name);
    for (size_t k = 0; k < KL_COUNT_OF(outputs); k++) {
        kl_buffer_print(&expression, "x %c %.17g\n", "*/"[k % 2], constants[k / 2]);
        outputs[k] = test_allocate(COUNT * of.bits / 8);
    }

    bool ran = test_map_results(user, parameters.data, expression.data, COUNT,
                                (const void *[]){values}, outputs);
    for (size_t k = 0; k < KL_COUNT_OF(outputs); k++) {
        for (int64_t i = 0; ran && i < COUNT; i++) {
            long double x = test_get(of.type, values, i), found = test_get(of.type, outputs[k], i);
            long double exact = k % 2 ? x / constants[k / 2] : x * constants[k / 2];
            exact = fminl(fmaxl(exact, of.least), of.most);
            /* The second term is the rounding of `exact` itself. */
            if (!TEST_CHECK(fabsl(found - exact) <= 1 + fabsl(exact) * 0x1p-64L,
                            "raw %s %.0Lf %c %g is %.0Lf, expected %.2Lf", of.name, x, "*/"[k % 2],
                            constants[k / 2], found, exact))
                break;
        }
        free(outputs[k]);
    }
    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
    free(values);
}

static void test_scaling_by_a_constant_is_within_one_step(void **state)
{
    test_in_parallel(KL_COUNT_OF(scaled_formats), check_scaling, *state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arithmetic_is_exact_then_rounded),
        cmocka_unit_test(test_scaling_by_a_constant_is_within_one_step),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
