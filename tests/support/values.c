#include "support/values.h"

#include "support/runner.h"

#include <math.h>
#include <string.h>

enum { HALF_SIGN = 0x8000 };

static int half_fraction_bits(kernlet_type type) { return type == KERNLET_F16 ? 10 : 7; }

static int half_lowest_exponent(kernlet_type type) { return type == KERNLET_F16 ? -14 : -126; }

static int half_infinity(kernlet_type type) { return type == KERNLET_F16 ? 0x7c00 : 0x7f80; }

static long double decode_half(kernlet_type type, int bits)
{
    int fraction_bits = half_fraction_bits(type);
    int magnitude = bits & ~HALF_SIGN;
    long double value = magnitude == half_infinity(type) ? INFINITY : NAN;

    if (magnitude < half_infinity(type)) {
        int binades = magnitude >> fraction_bits ? (magnitude >> fraction_bits) - 1 : 0;
        value = ldexpl(magnitude - (binades << fraction_bits),
                       half_lowest_exponent(type) + binades - fraction_bits);
    }
    return bits & HALF_SIGN ? -value : value;
}

static uint64_t encode_half(kernlet_type type, long double value)
{
    int fraction_bits = half_fraction_bits(type);
    int lowest = half_lowest_exponent(type);
    long double magnitude = half_infinity(type) + (isnan(value) ? 1 << (fraction_bits - 1) : 0);

    if (isfinite(value)) {
        int exponent = fabsl(value) < ldexpl(1, lowest) ? lowest : ilogbl(value);
        long double steps = rintl(ldexpl(fabsl(value), fraction_bits - exponent));
        magnitude = fminl(magnitude, steps + ((exponent - lowest) << fraction_bits));
    }
    return (uint64_t)magnitude | (signbit(value) ? HALF_SIGN : 0);
}

/* Its members share their low bytes, since every supported machine is little-endian. */
typedef union element {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint64_t bits;
    float f32;
    double f64;
} element;

long double test_get(kernlet_type type, const void *array, int64_t index)
{
    element value = {.bits = 0};
    int32_t size = kernlet_type_size(type);
    memcpy(&value, (const char *)array + index * size, (size_t)size);

    switch (kernlet_type_storage(type)) {
    case KERNLET_I8:
        return value.i8;
    case KERNLET_I16:
        return value.i16;
    case KERNLET_I32:
        return value.i32;
    case KERNLET_I64:
        return value.i64;
    case KERNLET_F16:
    case KERNLET_BF16:
        return decode_half(type, (int)value.bits);
    case KERNLET_F32:
        return value.f32;
    case KERNLET_F64:
        return value.f64;
    default:
        return value.bits;
    }
}

void test_set(kernlet_type type, void *array, int64_t index, long double value)
{
    element stored;
    if (type == KERNLET_F16 || type == KERNLET_BF16)
        stored.bits = encode_half(type, value);
    else if (type == KERNLET_F32)
        stored.f32 = (float)value;
    else if (type == KERNLET_F64)
        stored.f64 = (double)value;
    else
        stored.bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;

    int32_t size = kernlet_type_size(type);
    memcpy((char *)array + index * size, &stored, (size_t)size);
}

bool test_is_same(long double a, long double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

bool test_is_floating(kernlet_type type) { return type >= KERNLET_F16 && type <= KERNLET_F64; }

kernlet_type test_type(const char *name)
{
    kernlet_type type = KERNLET_AS_DECLARED;
    kernlet_error error;
    if (kernlet_type_parse(name, &type, &error) != KERNLET_OK)
        fail_msg("%s: %s", name, error.message);
    return type;
}
