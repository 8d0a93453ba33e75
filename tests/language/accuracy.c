/*
 * Measures each math function against long double, prints the worst errors, and holds them to the
 * bounds in the tables of docs/accuracy.md.
 */
#include "formats.h"

#include <float.h>

#define MANUAL "docs/accuracy.md"

static long double divide(long double x, long double y) { return x / y; }

static long double reciprocal_root(long double x) { return 1 / sqrtl(x); }

static long double sine_of_half_turns(long double x)
{
    long double turn = remainderl(x, 2);
    return sinl(M_PIl * (fabsl(turn) > 0.5L ? copysignl(1, turn) - turn : turn));
}

static long double cosine_of_half_turns(long double x)
{
    return sinl(M_PIl * (0.5L - fabsl(remainderl(x, 2))));
}

static long double log_gamma(long double x) { return lgammal_r(x, &(int){0}); }

/* The error that `fast` may add to the ulps of its column, as the manual's last table has it. */
typedef long double allowance(long double x, long double y, long double exact);

static long double float_ulp(long double value)
{
    return ldexpl(FLT_EPSILON, ilogbl(fmaxl(fabsl(value), FLT_MIN)));
}

#define ALLOWANCE(name, error)                                                                     \
    static long double name(long double x, long double y, long double exact)                       \
    {                                                                                              \
        (void)x, (void)y, (void)exact;                                                             \
        return error;                                                                              \
    }
ALLOWANCE(for_sine, 0x1p-21L)
ALLOWANCE(for_tangent, 0x1p-21L * (1 + fabsl(exact)) / fabsl(cosl(x)))
ALLOWANCE(for_tanh, 0x1p-11L * fabsl(exact))
ALLOWANCE(for_exp, 1.173L * fabsl(x) * float_ulp(exact))
ALLOWANCE(for_exp10, 2.97L * fabsl(x) * float_ulp(exact))
ALLOWANCE(for_log, x >= 0.5L && x <= 2 ? 0x1p-21L : 0)
ALLOWANCE(for_pow, 0x1p-21L * fabsl(y * exact) * (1 + fabsl(log2l(x))))

typedef struct function {
    const char *name;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    double low, high; /* Where most arguments lie, and all of those under `fast`. */
    allowance *fast_allowance;
} function;

static const function functions[] = {
    {"/", NULL, divide, -100, 100, NULL},
    {"sqrt", sqrtl, NULL, 0, 1e6, NULL},
    {"rsqrt", reciprocal_root, NULL, 0, 1e6, NULL},
    {"cbrt", cbrtl, NULL, -1e6, 1e6, NULL},
    {"hypot", NULL, hypotl, -1e6, 1e6, NULL},
    {"sin", sinl, NULL, -3.14, 3.14, for_sine},
    {"cos", cosl, NULL, -3.14, 3.14, for_sine},
    {"tan", tanl, NULL, -1.55, 1.55, for_tangent},
    {"sinpi", sine_of_half_turns, NULL, -100, 100, NULL},
    {"cospi", cosine_of_half_turns, NULL, -100, 100, NULL},
    {"asin", asinl, NULL, -1, 1, NULL},
    {"acos", acosl, NULL, -1, 1, NULL},
    {"atan", atanl, NULL, -20, 20, NULL},
    {"atan2", NULL, atan2l, -20, 20, NULL},
    {"sinh", sinhl, NULL, -90, 90, NULL},
    {"cosh", coshl, NULL, -90, 90, NULL},
    {"tanh", tanhl, NULL, -10, 10, for_tanh},
    {"asinh", asinhl, NULL, -100, 100, NULL},
    {"acosh", acoshl, NULL, 1, 100, NULL},
    {"atanh", atanhl, NULL, -1, 1, NULL},
    {"exp", expl, NULL, -104, 89, for_exp},
    {"exp2", exp2l, NULL, -150, 128, NULL},
    {"exp10", exp10l, NULL, -45, 39, for_exp10},
    {"expm1", expm1l, NULL, -20, 89, NULL},
    {"log", logl, NULL, 0, 1000, for_log},
    {"log2", log2l, NULL, 0, 1000, for_log},
    {"log10", log10l, NULL, 0, 1000, for_log},
    {"log1p", log1pl, NULL, -1, 1000, NULL},
    {"pow", NULL, powl, 0, 20, for_pow},
    {"erf", erfl, NULL, -6, 6, NULL},
    {"erfc", erfcl, NULL, -6, 28, NULL},
    {"tgamma", tgammal, NULL, -35, 35, NULL},
    {"lgamma", log_gamma, NULL, 0, 100, NULL},
    {"fmod", NULL, fmodl, -1000, 1000, NULL},
    {"remainder", NULL, remainderl, -1000, 1000, NULL},
};

static const struct mode {
    const char *type;
    int32_t math;
    int cpu_column, gpu_column; /* Of the manual's table. */
} modes[] = {{"f32", KERNLET_MATH_IEEE, 0, 2},
             {"f64", KERNLET_MATH_IEEE, 1, 3},
             {"f32", KERNLET_MATH_FAST, 0, 4},
             {"f64", KERNLET_MATH_FAST, 1, 3}};

enum { FUNCTIONS = KL_COUNT_OF(functions), MODES = KL_COUNT_OF(modes), COLUMNS = 5 };

typedef struct measurement {
    long bound;
    long double worst;              /* In ulps. */
    long double worst_excess;       /* The same, leaving out errors that the allowance covers. */
    long double x, y, found, exact; /* At the worst excess. */
} measurement;

static measurement measurements[FUNCTIONS][MODES];

/* Reads the row "| `name` | 1 | 1 | 2 | 2 | 2 |". */
static void read_bounds(const test_backend *backend, size_t index)
{
    char line[256], start[32];
    snprintf(start, sizeof start, "| `%s` |", functions[index].name);
    FILE *manual = fopen(MANUAL, "re");
    if (!manual)
        fail_msg("no " MANUAL ": run this from the root of the source tree");
    bool is_listed = false;
    while (!is_listed && fgets(line, sizeof line, manual))
        is_listed = strncmp(line, start, strlen(start)) == 0;
    fclose(manual);
    if (!is_listed)
        fail_msg(MANUAL " has no row for %s", functions[index].name);

    long bounds[COLUMNS];
    char *next = line + strlen(start) - 1;
    for (int i = 0; i < COLUMNS; i++) {
        next = strchr(next, '|');
        assert_non_null(next);
        bounds[i] = strtol(next + 1, &next, 10);
    }
    for (int i = 0; i < MODES; i++)
        measurements[index][i] = (measurement){
            .bound = bounds[backend->is_gpu ? modes[i].gpu_column : modes[i].cpu_column]};
}

static long double draw(const function *f, const format *of, bool stays_in_range,
                        test_random *random)
{
    int64_t choice = test_random_between(random, 0, stays_in_range ? 1 : 4);
    long double plain = f->low + (f->high - f->low) * test_random_unit(random);
    uint64_t bits = test_random_bits(random);
    long double anything = test_get(of->type, &bits, 0);
    switch (choice) {
    case 0:
        return plain;
    case 1:
        return fmaxl(f->low, ldexpl(plain, -(int)(bits % 12)));
    case 2:
        return plain * 8;
    case 3:
        return isnan(anything) ? NAN : anything;
    default:
        return format_sample(of, random);
    }
}

/* Counts along the representable values, with infinity one past the largest. */
static long double rank_of(const format *of, long double value)
{
    uint64_t bits = 0;
    test_set(of->type, &bits, 0, fabsl(value));
    return copysignl(bits, value);
}

/* From the correctly rounded result; the reference's own last bits may tip that either way. */
static long double distance(const format *of, long double found, long double exact)
{
    if (isnan(found) || isnan(exact))
        return isnan(found) && isnan(exact) ? 0 : INFINITY;
    long double rank = rank_of(of, found);
    return fminl(fabsl(rank - rank_of(of, exact * (1 + 0x1p-61L))),
                 fabsl(rank - rank_of(of, exact * (1 - 0x1p-61L))));
}

static bool has_no_bound(const test_backend *backend, const function *f, bool is_approximate,
                         long double x, long double exact)
{
    if (is_approximate && fabsl(exact) < 2 * FLT_MIN)
        return true;
    return backend->is_gpu && f->unary == log_gamma && x > -23.0001 && x < -2.2637;
}

static void measure(const void *user, int64_t index)
{
    const test_backend *backend = user;
    const function *f = &functions[index / MODES];
    const struct mode *mode = &modes[index % MODES];
    measurement *result = &measurements[index / MODES][index % MODES];
    format of = format_named(mode->type);
    bool is_approximate =
        backend->is_gpu && mode->math == KERNLET_MATH_FAST && of.type == KERNLET_F32;

    int64_t count = test_scale(backend->is_gpu ? 60000 : 12000, 1000);
    test_random random = test_random_for((uint64_t)index);
    void *x = test_allocate(8 * count), *y = test_allocate(8 * count),
         *out = test_allocate(8 * count);
    for (int64_t i = 0; i < count; i++) {
        test_set(of.type, x, i, draw(f, &of, is_approximate, &random));
        test_set(of.type, y, i, f->binary ? draw(f, &of, is_approximate, &random) : 0);
    }

    char parameters[32], expression[32];
    snprintf(parameters, sizeof parameters, "%s x[], %s y[]", of.name, of.name);
    if (f->binary == divide)
        snprintf(expression, sizeof expression, "x / y");
    else
        snprintf(expression, sizeof expression, "%s(x%s)", f->name, f->binary ? ", y" : "");
    kernlet_kernel *kernel =
        test_compile_source(backend, &(test_source){parameters, expression, NULL, mode->math});
    bool ran = test_map_host(backend, kernel, count, (const void *[]){x, y}, &out, expression);

    for (int64_t i = 0; ran && i < count; i++) {
        long double a = test_get(of.type, x, i), b = test_get(of.type, y, i),
                    found = test_get(of.type, out, i);
        long double exact = f->binary ? f->binary(a, b) : f->unary(a);
        if (has_no_bound(backend, f, is_approximate, a, exact))
            continue;

        long double error = distance(&of, found, exact), excess = error;
        if (is_approximate && f->fast_allowance && error > 0 && isfinite(found))
            excess = fminl(
                error,
                (fabsl(found - exact) - f->fast_allowance(a, b, exact)) / float_ulp(exact) - 0.5L);
        result->worst = fmaxl(result->worst, error);
        if (excess > result->worst_excess)
            *result = (measurement){result->bound, result->worst, excess, a, b, found, exact};
    }
    kernlet_kernel_destroy(kernel);
    free(out);
    free(y);
    free(x);
}

static void test_functions_keep_their_documented_bounds(void **state)
{
    for (size_t i = 0; i < FUNCTIONS; i++)
        read_bounds(*state, i);
    test_in_parallel(test_scale(FUNCTIONS, 6) * MODES, measure, *state);

    print_message("worst ulps %10s %10s %10s %10s\n", "f32", "f64", "fast f32", "fast f64");
    for (int64_t i = 0; i < test_scale(FUNCTIONS, 6); i++) {
        const measurement *row = measurements[i];
        print_message("%-10s %10.6Lg %10.6Lg %10.6Lg %10.6Lg\n", functions[i].name, row[0].worst,
                      row[1].worst, row[2].worst, row[3].worst);
        for (int k = 0; k < MODES; k++)
            TEST_CHECK(row[k].worst_excess <= row[k].bound,
                       "%s, %s, math %d: %.1Lf ulps, bound %ld: at %.17Lg, %.17Lg it is %.17Lg, "
                       "not %.20Lg",
                       functions[i].name, modes[k].type, modes[k].math, row[k].worst_excess,
                       row[k].bound, row[k].x, row[k].y, row[k].found, row[k].exact);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_functions_keep_their_documented_bounds)};
    return TEST_RUN_ON_BACKENDS(tests);
}
