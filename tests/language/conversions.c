/* Casts and fits() between every kind of type, against exact arithmetic. */
#include "formats.h"

enum { TARGETS_PER_KERNEL = 14, HALF_PATTERNS = 1 << 16 };

static const char *const names[] = {
    "q0f7",  "i8",     "q7f8", "f16",   "uq0f8",  "q15f16", "u64",   "q1f6",  "uq1f7",
    "f32",   "q31f32", "q2f5", "uq2f6", "u16",    "q3f4",   "u8",    "uq8f8", "bf16",
    "uq3f5", "q24f7",  "i32",  "q4f3",  "uq4f4",  "q0f63",  "q5f2",  "uq5f3", "uq16f16",
    "bool",  "q6f1",   "i16",  "q0f15", "f64",    "uq6f2",  "q0f31", "i64",   "q7f0",
    "uq7f1", "q63f0",  "u32",  "uq8f0", "uq0f32", "q56f7"};

enum { KERNELS_PER_SOURCE = KL_COUNT_OF(names) / TARGETS_PER_KERNEL };
_Static_assert(KL_COUNT_OF(names) % TARGETS_PER_KERNEL == 0, "every type must be a target");

/* What a cast stores, and whether it neither saturated nor met NaN. */
static long double convert(const format *from, const format *to, long double stored, bool *fits)
{
    long double value = from->fraction ? ldexpl(stored, -from->fraction) : stored;
    if (to->type == KERNLET_BOOL)
        return value != 0;

    bool wraps = !from->is_floating && !from->is_fixed && !to->is_fixed;
    if (!to->is_floating) {
        value = to->is_fixed ? rintl(ldexpl(value, to->fraction)) : truncl(value);
        *fits = value >= to->least && value <= to->most;
        if (!*fits && !wraps)
            value = isnan(value) ? 0 : value < 0 ? to->least : to->most;
    }
    uint64_t element;
    test_set(to->type, &element, 0, value);
    return test_get(to->type, &element, 0);
}

static bool has_fits(const format *to) { return !to->is_floating && to->type != KERNLET_BOOL; }

static void check_target(const format *from, const format *to, int64_t count, const void *values,
                         const void *converted, const bool *verdicts)
{
    for (int64_t i = 0; i < count; i++) {
        bool fits = true;
        long double stored = test_get(from->type, values, i);
        long double expected = convert(from, to, stored, &fits);
        long double found = test_get(to->type, converted, i);
        if (!TEST_CHECK(test_is_same(found, expected),
                        "%s %.21Lg into %s is %.21Lg, expected %.21Lg", from->name, stored,
                        to->name, found, expected) ||
            !TEST_CHECK(!has_fits(to) || verdicts[i] == fits, "fits(%s, %s %.21Lg) is %d", to->name,
                        from->name, stored, verdicts[i]))
            return;
    }
}

static void check_casts(const test_backend *backend, const format *from, const char *const *targets,
                        int target_count, int64_t count, const void *values)
{
    kl_buffer parameters = {0}, expression = {0};
    void *outputs[2 * TARGETS_PER_KERNEL];
    kl_buffer_print(&parameters, "%s x[]", from->name);
    for (int i = 0; i < target_count; i++) {
        format to = format_named(targets[i]);
        kl_buffer_print(&expression, "(%s)x\n", to.name);
        if (has_fits(&to))
            kl_buffer_print(&expression, "fits(%s, x)\n", to.name);
        else
            kl_buffer_print(&expression, "true\n");
        outputs[2 * i] = test_allocate(count * to.bits / 8);
        outputs[2 * i + 1] = test_allocate(count);
    }

    bool ran = test_map_results(backend, parameters.data, expression.data, count, &values, outputs);
    for (int i = 0; i < target_count; i++) {
        format to = format_named(targets[i]);
        if (ran)
            check_target(from, &to, count, values, outputs[2 * i], outputs[2 * i + 1]);
        free(outputs[2 * i]);
        free(outputs[2 * i + 1]);
    }
    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
}

/* An 8-bit source takes every value. To spare compiles, a GPU gives it a third of the targets. */
static void check_source(const void *user, int64_t index)
{
    const test_backend *backend = user;
    int64_t source = index / KERNELS_PER_SOURCE, group = index % KERNELS_PER_SOURCE;
    format from = format_named(names[source]);
    if ((backend->is_gpu && from.bits == 8 && group != source % KERNELS_PER_SOURCE) ||
        (test_is_quick() && index % 10 != 0))
        return;

    test_random random = test_random_for((uint64_t)index);
    bool is_exhaustive = from.bits == 8 && from.type != KERNLET_BOOL;
    int64_t count = is_exhaustive ? 256 : 3000;
    void *values =
        is_exhaustive ? format_patterns(&from, count, 1) : format_samples(&from, count, &random);
    check_casts(backend, &from, names + group * TARGETS_PER_KERNEL, TARGETS_PER_KERNEL, count,
                values);
    free(values);
}

static void test_every_type_converts_to_every_other(void **state)
{
    test_in_parallel(KL_COUNT_OF(names) * KERNELS_PER_SOURCE, check_source, *state);
}

static const char *const halves[] = {"f16", "bf16"};

static void test_all_65536_halves_convert(void **state)
{
    static const char *const targets[] = {"f16", "bf16", "f32",  "f64",
                                          "i32", "u8",   "bool", "q15f16"};
    for (size_t i = 0; i < KL_COUNT_OF(halves); i++) {
        format half = format_named(halves[i]);
        void *patterns = format_patterns(&half, HALF_PATTERNS, 1);
        check_casts(*state, &half, targets, KL_COUNT_OF(targets), HALF_PATTERNS, patterns);
        free(patterns);
    }
}

/* The stored value of `from` that is `steps` beyond the nearest to `value`. */
static long double step_from(const format *from, long double value, int steps)
{
    if (from->type == KERNLET_F32)
        return steps ? nextafterf((float)value, (float)steps * INFINITY) : value;
    if (from->type == KERNLET_F64)
        return steps ? nextafter((double)value, (double)steps * INFINITY) : value;
    return fminl(fmaxl(rintl(ldexpl(value, from->fraction)) + steps, from->least), from->most);
}

static const char *const wide_sources[] = {"f32", "f64", "i32", "i64", "u64", "q31f32"};

static void check_boundaries(const void *user, int64_t index)
{
    format from = format_named(wide_sources[index / 2]), half = format_named(halves[index % 2]);
    void *patterns = format_patterns(&half, HALF_PATTERNS, 1);
    void *values = test_allocate(3 * HALF_PATTERNS * from.bits / 8);
    int64_t count = 0;

    for (int64_t i = 0; i + 1 < HALF_PATTERNS; i++) {
        long double inner = test_get(half.type, patterns, i),
                    outer = test_get(half.type, patterns, i + 1);
        if (isinf(outer))
            outer = 2 * inner - test_get(half.type, patterns, i - 1);
        long double tie = (inner + outer) / 2, stored = fabsl(ldexpl(tie, from.fraction));
        if (isfinite(tie) && (from.is_floating || (stored >= 0.5L && stored <= 2 * from.most))) {
            for (int steps = -1; steps <= 1; steps++)
                test_set(from.type, values, count++, step_from(&from, tie, steps));
        }
    }
    check_casts(user, &from, &half.name, 1, count, values);
    free(values);
    free(patterns);
}

static void test_halves_round_once_at_every_boundary(void **state)
{
    test_in_parallel(2 * KL_COUNT_OF(wide_sources), check_boundaries, *state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_type_converts_to_every_other),
        cmocka_unit_test(test_all_65536_halves_convert),
        cmocka_unit_test(test_halves_round_once_at_every_boundary),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
