/* The fixed-point operations of ops.h, against the compiler's own 128-bit arithmetic. */
#include "expr/harness.h"

typedef __int128_t wide;

enum { TRIALS = 400000 };

static uint64_t next_word(void)
{
    static uint64_t state;
    uint64_t word = state += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

/* Of every magnitude, often beside a power of two or with low bits clear, where ties arise. */
static int64_t next_operand(void)
{
    const uint64_t choice = next_word(), top = choice & 63, bottom = choice >> 6 & 63;
    uint64_t word = next_word() >> top;
    if ((choice >> 12 & 3) == 0)
        word = (UINT64_C(1) << top) + (choice >> 14 & 3) - 2;
    else if ((choice >> 12 & 3) == 1)
        word = word >> bottom << bottom;
    return (int64_t)(choice >> 16 & 1 ? 0 - word : word);
}

static int64_t saturated(wide value)
{
    return value > INT64_MAX ? INT64_MAX : value < INT64_MIN ? INT64_MIN : (int64_t)value;
}

static wide magnitude(wide value) { return value < 0 ? -value : value; }

static int64_t rounded_quotient(wide a, wide b)
{
    if (b == 0)
        return 0;
    const wide whole = magnitude(a / b), rest = magnitude(a % b), other = magnitude(b) - rest;
    const wide nearest = whole + (rest > other || (rest == other && whole % 2));
    return saturated((a < 0) != (b < 0) ? -nearest : nearest);
}

static int64_t rounded_root(__uint128_t square)
{
    __uint128_t root = 0;
    for (int32_t bit = 63; bit >= 0; bit--) {
        const __uint128_t trial = root | UINT64_C(1) << bit;
        root = trial * trial <= square ? trial : root;
    }
    return saturated((wide)(root + (square - root * root > root)));
}

static void test_sums_products_and_quotients_are_exact(void **state)
{
    (void)state;
    for (int32_t i = 0; i < TRIALS; i++) {
        const int64_t a = next_operand(), b = next_operand();
        const int32_t long_count = (int32_t)(next_word() % 127), count = long_count % 64;
        const wide unit = (wide)1 << count, long_unit = (wide)1 << long_count;
        assert_int_equal(kl_scaled_add(a, b, count), saturated(a * unit + b));
        assert_int_equal(kl_scaled_sub(a, b, count), saturated(a * unit - b));
        assert_int_equal(kl_scaled_sub_right(a, b, count), saturated(a - b * unit));
        assert_int_equal(kl_scaled_mul(a, b, long_count), rounded_quotient((wide)a * b, long_unit));

        const wide most = ((wide)1 << 126) / long_unit;
        const int64_t beyond = b == 0 ? 0 : (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
        assert_int_equal(kl_scaled_div(a, b, long_count),
                         magnitude(a) > most ? beyond : rounded_quotient(a * long_unit, b));
        assert_int_equal(kl_round_div_i32((int32_t)a / 2, (int32_t)b),
                         rounded_quotient((int32_t)a / 2, (int32_t)b));
        if (count > 0)
            assert_int_equal(kl_round_shift_i64(a / 2, count), rounded_quotient(a / 2, unit));
    }
}

static void test_short_quotients_are_exact(void **state)
{
    (void)state;
    for (int32_t i = 0; i < 4 * TRIALS; i++) {
        const int64_t a = next_operand() % (INT64_C(1) << 32),
                      b = next_operand() % (INT64_C(1) << 32);
        const int32_t count = i % 32;
        const wide unit = (wide)1 << count;
        assert_int_equal(kl_short_div(a, b, count), rounded_quotient(a * unit, b));

        /* A dividend that puts the quotient just beside a half, where the estimate may err. */
        const int64_t near = (int64_t)((next_word() % unit * 2 + 1) * (wide)b / (2 * unit));
        assert_int_equal(kl_short_div(near, b, count), rounded_quotient(near * unit, b));
    }
}

static void test_roots_are_the_nearest_integers(void **state)
{
    (void)state;
    for (int32_t i = 0; i < TRIALS; i++) {
        const int64_t a = next_operand(), b = next_operand();
        const int32_t count = (int32_t)(next_word() % 64);
        assert_int_equal(kl_scaled_sqrt(a, count),
                         a < 0 ? 0 : rounded_root((__uint128_t)a << count));
        assert_int_equal(kl_scaled_hypot(a, b),
                         rounded_root((__uint128_t)((wide)a * a) + (__uint128_t)((wide)b * b)));
        assert_int_equal(kl_root_u64((uint64_t)a), rounded_root((uint64_t)a));
        assert_int_equal(kl_root_i32((int32_t)a), (int32_t)a < 0 ? 0 : rounded_root((uint32_t)a));

        /* The answer changes just above r*r + r. */
        const uint64_t r = (uint32_t)b, large = (uint64_t)a >> 1 | 1;
        assert_int_equal(kl_root_u64(r * r + r), r);
        assert_int_equal(kl_root_u64(r * r + r + 1), r + 1);
        const kl_wide edge = kl_wide_mul(large - 1, large);
        assert_int_equal(kl_nearest_root128(edge), large - 1);
        assert_int_equal(kl_nearest_root128(kl_wide_add(edge, kl_wide_of(0, 1))), large);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sums_products_and_quotients_are_exact),
        cmocka_unit_test(test_short_quotients_are_exact),
        cmocka_unit_test(test_roots_are_the_nearest_integers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
