/* Reads a caller's scalar as the type of its parameter. This runs on every call. */
#include "expr/expr.h"

#include "base/error.h"
#include "expr/environment.h"
#include "expr/types.h"

#include <float.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold a value of any type exactly");

static long double value_of(kl_scalar scalar)
{
    switch (scalar.type) {
    case KERNLET_F64:
        return kl_f64_from_bits(scalar.bits);
    case KERNLET_F32:
        return kl_f32_from_bits((uint32_t)scalar.bits);
    case KERNLET_F16:
        return kl_f16_to_f32((uint16_t)scalar.bits);
    case KERNLET_BF16:
        return kl_bf16_to_f32((uint16_t)scalar.bits);
    case KERNLET_U64:
        return scalar.bits;
    default: {
        const long double steps = (int64_t)kl_integer_from_bits(scalar.type, scalar.bits);
        return kl_is_fixed(scalar.type) ? ldexpl(steps, -kl_fraction_bits(scalar.type)) : steps;
    }
    }
}

static kernlet_type literal_type(kl_scalar scalar)
{
    if (scalar.type == KERNLET_BOOL || !kl_is_integer(scalar.type))
        return scalar.type == KERNLET_BOOL ? KERNLET_BOOL : KERNLET_F64;
    const kl_int128 value = kl_integer_from_bits(scalar.type, scalar.bits);
    return value >= INT32_MIN && value <= INT32_MAX ? KERNLET_I32
           : value <= INT64_MAX                     ? KERNLET_I64
                                                    : KERNLET_U64;
}

static uint64_t half_bits(long double value, kernlet_type half)
{
    /* Only a 64-bit integer has more digits than a double. Its last must not be lost in a tie. */
    const double nearest = (double)value;
    const uint64_t too_large = fabsl(nearest) > fabsl(value),
                   too_small = fabsl(nearest) < fabsl(value);
    const uint64_t odd = (kl_f64_to_bits(nearest) - too_large) | too_large | too_small;
    const float single = kl_f64_to_odd_f32(kl_f64_from_bits(odd));
    return half == KERNLET_F16 ? kl_f32_to_f16(single) : kl_f32_to_bf16(single);
}

static uint64_t fixed_bits(long double value, kernlet_type format)
{
    const kl_range range = kl_type_range(format);
    const long double steps = isnan(value) ? 0 : rintl(ldexpl(value, kl_fraction_bits(format)));
    return kl_integer_to_bits(
        format, (int64_t)fminl(fmaxl(steps, (int64_t)range.least), (int64_t)range.most));
}

/* Returns false for a value that an integer type cannot hold. */
__attribute__((noinline)) static bool convert(kl_scalar from, kl_scalar *to)
{
    const long double value = value_of(from);
    if (to->type == KERNLET_F32) {
        to->bits = kl_f32_to_bits((float)value);
    } else if (to->type == KERNLET_F64) {
        to->bits = kl_f64_to_bits((double)value);
    } else if (to->type == KERNLET_BOOL) {
        to->bits = value != 0;
    } else if (kl_is_half(to->type)) {
        to->bits = half_bits(value, to->type);
    } else if (kl_is_fixed(to->type)) {
        to->bits = fixed_bits(value, to->type);
    } else {
        const kl_range range = kl_type_range(to->type);
        if (!(value >= (int64_t)range.least && value <= (uint64_t)range.most))
            return false;
        to->bits =
            kl_integer_to_bits(to->type, value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value);
        return value_of(*to) == value;
    }
    return true;
}

static bool convert_in_default_environment(kl_scalar from, kl_scalar *to)
{
    if (kl_is_default_environment())
        return convert(from, to);
    fenv_t saved;
    kl_enter_default_environment(&saved);
    const bool holds = convert(from, to);
    kl_leave_default_environment(&saved);
    return holds;
}

kernlet_status kl_scalar_read(const kl_parameter *parameter, kernlet_type type, const void *value,
                              kl_scalar *out_scalar, kernlet_error *error)
{
    kl_scalar given = {.type = type == KERNLET_AS_DECLARED ? parameter->type : type};
    const int32_t size = kernlet_type_size(given.type);
    if (given.type == KERNLET_NUMBER)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the scalar for '%s' needs a stated type, such as KERNLET_F64: `number` "
                       "does not say how it is stored",
                       parameter->name);
    if (size == 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "the scalar for '%s' has an unknown type, %d",
                       parameter->name, type);
    memcpy(&given.bits, value, (size_t)size);
    if (given.type == KERNLET_BOOL)
        given.bits = given.bits != 0;

    kl_scalar read = given;
    read.type = parameter->type == KERNLET_NUMBER ? literal_type(given) : parameter->type;
    if (read.type != given.type && !convert_in_default_environment(given, &read))
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' is %s, which cannot hold %.*Lg",
                       parameter->name, kl_name_of(read.type).text,
                       kl_is_integer(given.type) ? 20 : DBL_DIG, value_of(given));
    *out_scalar = read;
    return KERNLET_OK;
}
