#include "formats.h"

#include <float.h>

format format_named(const char *name)
{
    format of = {.name = name, .type = test_type(name)};
    of.bits = 8 * kernlet_type_size(of.type);
    of.is_floating = test_is_floating(of.type);
    of.is_fixed = strchr(name, 'q') != NULL;
    of.fraction = of.is_fixed ? (int)strtol(strchr(name, 'f') + 1, NULL, 10) : 0;
    of.least = name[0] == 'u' ? 0 : -ldexpl(1, of.bits - 1);
    of.most = of.least + (ldexpl(1, of.bits) - 1);
    if (of.type == KERNLET_BOOL) {
        of.least = 0;
        of.most = 1;
    }
    return of;
}

/* Has a few leading bits and perhaps a last one, so that it is often a tie or just beside one. */
static long double near_a_tie(test_random *random, int digits)
{
    int leading = (int)test_random_between(random, 1, digits);
    uint64_t bits = (test_random_bits(random) >> (64 - leading) | 1) << (digits - leading);
    return (long double)bits + (long double)test_random_between(random, -1, 1);
}

static long double floating_sample(const format *of, test_random *random)
{
    static const long double edges[] = {
        0,       1,       0.5L,    1.5L,    2.5L,         0.1L,    INFINITY, NAN,
        FLT_MAX, FLT_MIN, DBL_MAX, DBL_MIN, FLT_TRUE_MIN, 65504,   65520,    DBL_TRUE_MIN,
        127.5L,  255.5L,  0x1p31L, 0x1p32L, 0x1p63L,      0x1p64L, 32767.5L, 0x1p31L - 0.5L};
    int digits = of->type == KERNLET_F64 ? DBL_MANT_DIG : FLT_MANT_DIG;
    int exponent = (int)test_random_between(random, -70, 70);

    switch (test_random_between(random, 0, 4)) {
    case 0:
        return TEST_PICK(random, edges);
    case 1:
        return ldexpl(1 + (test_one_in(random, 2) ? -1 : 2) * ldexpl(1, -digits), exponent);
    case 2:
        return (long double)test_random_between(random, 0, 1200) / 4;
    case 3:
        return ldexpl(near_a_tie(random, digits), exponent / 4 - digits);
    default:
        return ldexpl(near_a_tie(random, digits), exponent - digits);
    }
}

static long double whole_sample(const format *of, test_random *random)
{
    int digits = (int)test_random_between(random, 1, of->bits);
    long double step = (long double)test_random_between(random, -1, 1);

    switch (test_random_between(random, 0, 5)) {
    case 0:
        return step + 1;
    case 1:
        return ldexpl(1, test_one_in(random, 2) ? of->bits : digits - 1) + step;
    case 2:
        return ldexpl((long double)test_random_between(random, 0, 70), of->fraction);
    case 3:
        return near_a_tie(random, digits);
    default:
        return test_random_bits(random) >> (64 - digits);
    }
}

long double format_sample(const format *of, test_random *random)
{
    long double value = of->is_floating ? floating_sample(of, random) : whole_sample(of, random);
    if (of->least < 0 && !isnan(value) && test_one_in(random, 2))
        value = -value;
    return of->is_floating ? value : fminl(fmaxl(value, of->least), of->most);
}

void *format_patterns(const format *of, int64_t count, int64_t run)
{
    void *values = test_allocate(count * of->bits / 8);
    for (int64_t i = 0; i < count; i++) {
        int64_t pattern = i / run;
        test_set(of->bits == 8 ? KERNLET_U8 : KERNLET_U16, values, i, pattern);
    }
    return values;
}

void *format_samples(const format *of, int64_t count, test_random *random)
{
    void *values = test_allocate(count * of->bits / 8);
    for (int64_t i = 0; i < count; i++)
        test_set(of->type, values, i, format_sample(of, random));
    return values;
}
