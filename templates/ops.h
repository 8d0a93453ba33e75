/*
 * What each operation of a program means. NVRTC compiles this file for the GPU, and the host
 * compiler for the CPU back end and for constant folding. Every operation is pure and total.
 *
 * KL_OPS(X) lists them all, as X(name, arity, result, A, B, C, cost, meaning). Each row defines
 * `result kl_<name>(A a, B b, C c)`, with `void` in the columns past its arity. The cost is roughly
 * the number of GPU instructions that it inlines to. No row calls another.
 *
 * Defining every row costs NVRTC half as much again as a whole small kernel. So a source may first
 * define KL_ONLY_USED_OPS, and KL_USE_<name> as 1 for each operation that it calls.
 */
#ifndef KL_OPS_H
#define KL_OPS_H

#if defined(__CUDACC_RTC__) || defined(__CUDACC__)
#define KL_GPU 1
#define KL_INLINE __device__ __forceinline__
#define KL_EITHER(gpu, host) gpu
#else
#include <math.h>
#include <string.h>
#define KL_GPU 0
#define KL_INLINE static inline __attribute__((always_inline, unused))
#define KL_EITHER(gpu, host) host
#endif

typedef unsigned char kl_bool; /* 0 or 1. */
typedef signed char kl_i8;
typedef short kl_i16;
typedef int kl_i32;
typedef long long kl_i64;
typedef unsigned char kl_u8;
typedef unsigned short kl_u16;
typedef unsigned kl_u32;
typedef unsigned long long kl_u64;
typedef float kl_f32;
typedef double kl_f64;

#define KL_I64_MAX 0x7fffffffffffffffLL

/* ---- What the GPU has built in, and the host spells otherwise -------------------------------- */

#if !KL_GPU
#define KL_DEFINE_COPY(name, To, From)                                                             \
    KL_INLINE To name(From from)                                                                   \
    {                                                                                              \
        To to;                                                                                     \
        memcpy(&to, &from, sizeof to);                                                             \
        return to;                                                                                 \
    }
KL_DEFINE_COPY(kl_host_float_bits, kl_u32, float)
KL_DEFINE_COPY(kl_host_bits_float, float, kl_u32)
KL_DEFINE_COPY(kl_host_double_bits, kl_u64, double)
KL_DEFINE_COPY(kl_host_bits_double, double, kl_u64)

/* Plain lgamma() writes a global. Strict C11 does not declare this form. */
double lgamma_r(double x, int *sign); /* NOLINT(readability-redundant-declaration) */

KL_INLINE double kl_host_lgamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

/* Both reduce x exactly, so whole and half turns give exact results. */
KL_INLINE double kl_host_sinpi(double x)
{
    const double turn = remainder(x, 2.0);
    const double folded = fabs(turn) > 0.5 ? copysign(1.0, turn) - turn : turn;
    return folded == 0 ? copysign(0.0, x) : (double)sinl(3.14159265358979323846264L * folded);
}

KL_INLINE double kl_host_cospi(double x)
{
    return (double)sinl(3.14159265358979323846264L * (0.5L - fabs(remainder(x, 2.0))));
}

KL_INLINE double kl_host_exp10(double x) { return pow(10.0, x); }
#endif

#define KL_BITS(x) KL_EITHER(__float_as_uint, kl_host_float_bits)(x)
#define KL_FLOAT(bits) KL_EITHER(__uint_as_float, kl_host_bits_float)(bits)
#define KL_CLZ64(x) KL_EITHER(__clzll((kl_i64)(x)), ((x) ? __builtin_clzll(x) : 64))
#define KL_RSQRTF(x) KL_EITHER(rsqrtf(x), (1.0f / sqrtf(x)))

/* ---- Halves ---------------------------------------------------------------------------------- */

KL_INLINE kl_f32 kl_widen_f16(kl_u16 half)
{
#if KL_GPU
    kl_f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
#else
    const kl_u32 magnitude = (half & 0x7fffU) << 13;
    const kl_u32 normal = magnitude + (magnitude >= 0x0f800000U ? 0x70000000U : 0x38000000U);
    const kl_u32 subnormal = KL_BITS(KL_FLOAT(magnitude + 0x38800000U) - 0x1p-14f);
    return KL_FLOAT((magnitude < 0x00800000U ? subnormal : normal) | (half & 0x8000U) << 16);
#endif
}

KL_INLINE kl_u16 kl_round_f16(kl_f32 value)
{
#if KL_GPU
    kl_u16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const kl_u32 magnitude = KL_BITS(value) & 0x7fffffffU;
    const kl_u32 normal = (magnitude - 0x38000000U + 0xfffU + (magnitude >> 13 & 1)) >> 13;
    /* The last place of 0.5f is the smallest half, so the addition does the rounding. */
    const kl_u32 subnormal = KL_BITS(KL_FLOAT(magnitude) + 0.5f) - 0x3f000000U;
    const kl_u32 finite = magnitude < 0x38800000U ? subnormal : normal;
    const kl_u32 beyond = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    return (kl_u16)((magnitude < 0x47800000U ? finite : beyond) | (KL_BITS(value) >> 16 & 0x8000U));
#endif
}

KL_INLINE kl_u16 kl_round_bf16(kl_f32 value)
{
#if KL_GPU && __CUDA_ARCH__ >= 800
    kl_u16 half;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const kl_u32 bits = KL_BITS(value);
    return (kl_u16)((value != value ? bits | 0x400000U : bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
#endif
}

/* An inexact float whose last bit is forced to 1 rounds to a half as the exact value would. */
KL_INLINE kl_f32 kl_odd_from_double(kl_f64 value)
{
    const kl_f32 nearest = (kl_f32)value;
    const kl_u32 too_large = fabs((kl_f64)nearest) > fabs(value);
    const kl_u32 too_small = fabs((kl_f64)nearest) < fabs(value);
    return KL_FLOAT((KL_BITS(nearest) - too_large) | too_large | too_small);
}

KL_INLINE kl_f32 kl_odd_from_integer(kl_u64 value)
{
    const kl_u64 dropped = 0xffffffffffULL >> KL_CLZ64(value | 1);
    return (kl_f32)((value | ((value & dropped) + dropped)) & ~dropped);
}

/* ---- Fixed point: exact results in 128 bits, with no double ---------------------------------- */

typedef struct kl_wide {
    kl_u64 high, low;
} kl_wide;

KL_INLINE kl_u64 kl_magnitude(kl_i64 a) { return a < 0 ? 0 - (kl_u64)a : (kl_u64)a; }

KL_INLINE kl_wide kl_wide_of(kl_u64 high, kl_u64 low)
{
    const kl_wide wide = {high, low};
    return wide;
}

KL_INLINE kl_wide kl_wide_add(kl_wide a, kl_wide b)
{
    return kl_wide_of(a.high + b.high + (a.low + b.low < a.low), a.low + b.low);
}

KL_INLINE kl_wide kl_wide_sub(kl_wide a, kl_wide b)
{
    return kl_wide_of(a.high - b.high - (a.low < b.low), a.low - b.low);
}

KL_INLINE kl_wide kl_wide_mul(kl_u64 a, kl_u64 b)
{
    return kl_wide_of(KL_EITHER(__umul64hi(a, b), (kl_u64)((__uint128_t)a * b >> 64)), a * b);
}

/* a * 2^count, in two's complement. Only the count's low six bits are read. */
KL_INLINE kl_wide kl_wide_scale(kl_i64 a, kl_i32 count)
{
    return kl_wide_of((kl_u64)(a >> 1 >> (~count & 63)), (kl_u64)a << (count & 63));
}

KL_INLINE kl_i64 kl_wide_saturate(kl_wide a)
{
    const kl_bool fits = (kl_i64)a.high == (kl_i64)a.low >> 63;
    return fits ? (kl_i64)a.low : ((kl_i64)a.high >> 63) ^ KL_I64_MAX;
}

/* a * b / 2^count, for a count from 0 to 127. */
KL_INLINE kl_i64 kl_scaled_product(kl_i64 a, kl_i64 b, kl_i32 count)
{
    const kl_i64 high = KL_EITHER(__mul64hi(a, b), (kl_i64)((__int128_t)a * b >> 64));
    const kl_u64 low = (kl_u64)a * (kl_u64)b;
    const kl_i32 up = ~count & 63, down = count & 63;
    const kl_u64 middle = (kl_u64)high << 1 << up | low >> down;
    const kl_u64 bottom = low << 1 << up;
    const kl_wide whole = count & 64 ? kl_wide_of((kl_u64)(high >> 63), (kl_u64)(high >> down))
                                     : kl_wide_of((kl_u64)(high >> down), middle);
    const kl_u64 fraction = count & 64 ? middle | (bottom != 0) : bottom;
    const kl_bool round_up = (fraction | (whole.low & 1)) > 1ULL << 63;
    return kl_wide_saturate(kl_wide_add(whole, kl_wide_of(0, round_up)));
}

/* One base-2^32 digit of long division. The divisor's top bit is set, and `*rest` is below it. */
KL_INLINE kl_u64 kl_quotient_digit(kl_u64 *rest, kl_u64 next, kl_u64 divisor)
{
    kl_u64 digit = *rest / (divisor >> 32 | 0x80000000U); /* At most 2 too large. */
    kl_wide left =
        kl_wide_sub(kl_wide_of(*rest >> 32, *rest << 32 | next), kl_wide_mul(digit, divisor));
    for (; (kl_i64)left.high < 0; digit--)
        left = kl_wide_add(left, kl_wide_of(0, divisor));
    *rest = left.low;
    return digit;
}

/* a * 2^count / b, for a count from 0 to 127. */
KL_INLINE kl_i64 kl_scaled_quotient(kl_i64 a, kl_i64 b, kl_i32 count)
{
    const kl_u64 top = kl_magnitude(a), limit = (kl_u64)KL_I64_MAX + ((a ^ b) < 0);
    kl_u64 divisor = kl_magnitude(b), quotient, rest;
    if (top == 0 || divisor == 0)
        return 0;

    count &= 127;
    if (count <= KL_CLZ64(top)) {
        quotient = (top << count) / divisor;
        rest = (top << count) - quotient * divisor;
    } else {
        const kl_i32 spare = KL_CLZ64(divisor);
        count += spare;
        divisor <<= spare;
        if (count - KL_CLZ64(top) > 64)
            return (kl_i64)limit;
        const kl_u64 low = count < 64 ? top << count : 0;
        rest = count < 64 ? top >> (64 - count) : top << (count - 64);
        if (rest >= divisor)
            return (kl_i64)limit;
        quotient = kl_quotient_digit(&rest, low >> 32, divisor) << 32;
        quotient |= kl_quotient_digit(&rest, low & 0xffffffffU, divisor);
    }
    quotient = quotient >= limit ? limit : quotient + (rest + (quotient & 1) > divisor - rest);
    return (kl_i64)((a ^ b) < 0 ? 0 - quotient : quotient);
}

KL_INLINE kl_i32 kl_nearest_quotient(kl_i32 a, kl_i32 b)
{
    const kl_u32 top = (kl_u32)kl_magnitude(a), divisor = (kl_u32)kl_magnitude(b) | (b == 0);
    const kl_u32 whole = top / divisor, rest = top - whole * divisor;
    const kl_u32 quotient = whole + (rest + (whole & 1) > divisor - rest);
    return b == 0 ? 0 : (kl_i32)((a ^ b) < 0 ? 0 - quotient : quotient);
}

/*
 * a * 2^count / b, for magnitudes below 2^32 and a count from 0 to 31, without a 64-bit division.
 * A float gives the fraction's first 19 bits, and a second step the rest, to within 1.
 */
KL_INLINE kl_i64 kl_short_quotient(kl_i64 a, kl_i64 b, kl_i32 count)
{
    const kl_u32 bottom = b < 0 ? 0 - (kl_u32)b : (kl_u32)b, divisor = bottom ? bottom : 1;
    const kl_u32 top = bottom == 0 ? 0 : a < 0 ? 0 - (kl_u32)a : (kl_u32)a;
    const kl_u32 whole = top / divisor, rest = top - whole * divisor, unit = 1U << (count & 31);
    const kl_f32 inverse = KL_EITHER(__fdividef(1, (kl_f32)divisor), 1 / (kl_f32)divisor);

    kl_u32 fraction = (kl_u32)((kl_f32)rest * (kl_f32)unit * inverse);
    const kl_u64 dividend = (kl_u64)rest * unit;
    if (count > 19)
        fraction +=
            (kl_u32)(kl_i32)((kl_f32)(kl_i64)(dividend - (kl_u64)fraction * divisor) * inverse);
    const kl_i64 excess = (kl_i64)(dividend - (kl_u64)fraction * divisor);
    /* The estimate is cut toward zero, so only a second step can leave it too large. */
    const kl_i64 half = (divisor - ((whole * unit + fraction) & 1)) >> 1;
    fraction += (kl_u32)(excess > half) - (kl_u32)(count > 19 && excess < -half);
    const kl_u64 quotient = (kl_u64)whole * unit + fraction;
    return (kl_i64)((a ^ b) < 0 ? 0 - quotient : quotient);
}

/*
 * The integer nearest to a root. A float estimate, refined where it has too few digits, comes
 * within 1 of it; r is the nearest exactly when -r < x - r*r <= r.
 */
KL_INLINE kl_i32 kl_nearest_root32(kl_i32 x)
{
    const kl_f32 estimate = (kl_f32)(x < 1 ? 1 : x);
    const kl_i32 root = (kl_i32)(estimate * KL_RSQRTF(estimate) + 0.5f);
    const kl_i32 excess = (kl_i32)((kl_u32)x - (kl_u32)root * (kl_u32)root);
    return x < 1 ? 0 : root + (excess > root) - (excess <= -root);
}

KL_INLINE kl_i64 kl_nearest_root64(kl_u64 x)
{
    /* Estimating from just below keeps the root within 32 bits, where multiplying is cheap. */
    const kl_f32 estimate = (kl_f32)(x | 1), inverse = KL_RSQRTF(estimate);
    const kl_u32 rough = (kl_u32)(estimate * inverse * 0.999999f + 0.5f);
    const kl_f32 step = (kl_f32)(kl_i64)(x - (kl_u64)rough * rough) * inverse * 0.5f;
    const kl_i64 root = (kl_i64)rough + (kl_i32)step;
    const kl_i64 excess = (kl_i64)(x - (kl_u64)root * (kl_u64)root);
    return root + (excess > root) - (excess <= -root);
}

KL_INLINE kl_i64 kl_nearest_root128(kl_wide x)
{
    if (x.high == 0)
        return kl_nearest_root64(x.low);
    if (x.high >> 62)
        return KL_I64_MAX;

    const kl_i32 half = (65 - KL_CLZ64(x.high)) / 2;
    kl_u64 root = (kl_u64)kl_nearest_root64(x.high << (64 - 2 * half) | x.low >> 2 * half) << half;
    const kl_f32 slope = 0x1p31f / (kl_f32)root;
    kl_wide excess = kl_wide_sub(x, kl_wide_mul(root, root));
    for (kl_i32 step = 0; step < 2; step++) {
        const kl_f32 upper = (kl_f32)(kl_i64)(excess.high << 32 | excess.low >> 32);
        root += (kl_u64)(kl_i64)((upper + (kl_f32)(kl_u32)excess.low * 0x1p-32f) * slope);
        excess = kl_wide_sub(x, kl_wide_mul(root, root));
    }
    const kl_bool too_small = (kl_i64)kl_wide_sub(kl_wide_of(0, root), excess).high < 0;
    const kl_bool too_large = (kl_i64)kl_wide_add(kl_wide_of(0, root - 1), excess).high < 0;
    return kl_wide_saturate(kl_wide_of(0, root + too_small - too_large));
}

KL_INLINE kl_wide kl_wide_square(kl_i64 a) { return kl_wide_mul(kl_magnitude(a), kl_magnitude(a)); }

/* ---- The table ------------------------------------------------------------------------------- */

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */

/*
 * The functions of a math library, as M(X, name, arity, cost, source, sleef, limit32, limit64).
 * Each gives the operations <name>_f32 and <name>_f64.
 * - source: LIBM if the host's C library has it; OWN if kl_host_<name>() stands in; LOG for a
 *   logarithm, since under ftz CUDA's take a negative subnormal double for zero.
 * - sleef: the accuracy suffix of SLEEF's vector function, as in Sleef_sinf8_u10avx2, or `none`.
 * - limits: the largest magnitude of `a` for which SLEEF's function is right; 0 for any.
 */
#define KL_MATH_FUNCTIONS(M, X)                                                                    \
    M(X, sin,       1, 100, LIBM, u10,  0,    0)                                                   \
    M(X, cos,       1, 100, LIBM, u10,  0,    0)                                                   \
    M(X, tan,       1, 110, LIBM, u10,  0,    0)                                                   \
    M(X, sinpi,     1,  25, OWN,  u05,  4e6,  2e8)                                                 \
    M(X, cospi,     1,  25, OWN,  u05,  4e6,  2e8)                                                 \
    M(X, asin,      1,  30, LIBM, u10,  0,    0)                                                   \
    M(X, acos,      1,  30, LIBM, u10,  0,    0)                                                   \
    M(X, atan,      1,  30, LIBM, u10,  0,    0)                                                   \
    M(X, atan2,     2,  70, LIBM, u10,  0,    0)                                                   \
    M(X, sinh,      1,  30, LIBM, u10,  88,   709)                                                 \
    M(X, cosh,      1,  20, LIBM, u10,  88,   709)                                                 \
    M(X, tanh,      1,  20, LIBM, u10,  0,    0)                                                   \
    M(X, asinh,     1,  60, LIBM, u10,  1e19, 1e154)                                               \
    M(X, acosh,     1,  60, LIBM, u10,  1e19, 1e154)                                               \
    M(X, atanh,     1,  50, LIBM, u10,  0,    0)                                                   \
    M(X, exp,       1,  10, LIBM, u10,  0,    0)                                                   \
    M(X, exp2,      1,   5, LIBM, u10,  0,    0)                                                   \
    M(X, exp10,     1,  12, OWN,  u10,  0,    0)                                                   \
    M(X, expm1,     1,  30, LIBM, u10,  0,    0)                                                   \
    M(X, log,       1,  25, LOG,  u10,  0,    0)                                                   \
    M(X, log2,      1,  30, LOG,  u10,  0,    0)                                                   \
    M(X, log10,     1,  30, LOG,  u10,  0,    0)                                                   \
    M(X, log1p,     1,  35, LIBM, u10,  1e37, 1e306)                                               \
    M(X, logb,      1,  15, LIBM, none, 0,    0)                                                   \
    M(X, pow,       2, 100, LIBM, u10,  0,    0)                                                   \
    M(X, cbrt,      1,  20, LIBM, u10,  0,    0)                                                   \
    M(X, hypot,     2,  30, LIBM, u05,  0,    0)                                                   \
    M(X, erf,       1,  30, LIBM, u10,  0,    0)                                                   \
    M(X, erfc,      1,  50, LIBM, u15,  0,    0)                                                   \
    M(X, tgamma,    1, 150, LIBM, none, 0,    0)                                                   \
    M(X, lgamma,    1, 250, OWN,  none, 0,    0)                                                   \
    M(X, fmod,      2,  70, LIBM, none, 0,    0)                                                   \
    M(X, remainder, 2,  90, LIBM, none, 0,    0)                                                   \
    M(X, nextafter, 2,  20, LIBM, none, 0,    0)

#define KL_ARGUMENTS_1 (a)
#define KL_ARGUMENTS_2 (a, b)
#define KL_SECOND_1(T) void
#define KL_SECOND_2(T) T
#define KL_FROM_LIBM(name, f) name##f
#define KL_FROM_OWN(name, f) KL_EITHER(name##f, kl_host_##name)
#define KL_FROM_LOG(name, f) KL_EITHER(KL_LOG_##f(name), name##f)
#define KL_LOG_f(name) name##f
#define KL_LOG_(name) a < 0 ? __longlong_as_double(KL_I64_MAX) : name
#define KL_MATH_ROWS(X, name, arity, cost, source, sleef, limit32, limit64)                        \
    X(name##_f32, arity, kl_f32, kl_f32, KL_SECOND_##arity(kl_f32), void, cost,                    \
      KL_FROM_##source(name, f) KL_ARGUMENTS_##arity)                                              \
    X(name##_f64, arity, kl_f64, kl_f64, KL_SECOND_##arity(kl_f64), void, 2 * cost,                \
      KL_FROM_##source(name, ) KL_ARGUMENTS_##arity)

#define KL_UNARY(X, name, T, cost, meaning) X(name, 1, T, T, void, void, cost, meaning)
#define KL_BINARY(X, name, T, cost, meaning) X(name, 2, T, T, T, void, cost, meaning)
#define KL_CONVERT(X, name, To, From, cost, meaning) X(name, 1, To, From, void, void, cost, meaning)
#define KL_CAST(X, From, To) KL_CONVERT(X, From##_to_##To, kl_##To, kl_##From, 1, a)

/* Rows that every type of number has. */
#define KL_NUMBER_ROWS(X, T)                                                                       \
    X(eq_##T, 2, kl_bool, kl_##T, kl_##T, void, 1, a == b)                                         \
    X(ne_##T, 2, kl_bool, kl_##T, kl_##T, void, 1, a != b)                                         \
    X(lt_##T, 2, kl_bool, kl_##T, kl_##T, void, 1, a < b)                                          \
    X(le_##T, 2, kl_bool, kl_##T, kl_##T, void, 1, a <= b)                                         \
    X(select_##T, 3, kl_##T, kl_bool, kl_##T, kl_##T, 1, a ? b : c)                                \
    KL_CONVERT(X, bool_to_##T, kl_##T, kl_bool, 1, a)

/* Truncates and saturates; NaN gives 0. */
#define KL_TRUNCATE(X, From, To, least, most)                                                      \
    KL_CONVERT(X, From##_to_##To, kl_##To, kl_##From, 5,                                           \
               a >= (kl_##From)(most) ? (most) : a > (kl_##From)(least) ? (kl_##To)a               \
                                               : a == a ? (least) : 0)

/* Arithmetic wraps, so it is done in the unsigned type U. */
#define KL_INTEGER_ROWS(X, T, U, least, most)                                                      \
    KL_NUMBER_ROWS(X, T)                                                                           \
    KL_BINARY(X, add_##T, kl_##T, 1, (U)a + (U)b)                                                  \
    KL_BINARY(X, sub_##T, kl_##T, 1, (U)a - (U)b)                                                  \
    KL_BINARY(X, mul_##T, kl_##T, 1, (U)a * (U)b)                                                  \
    KL_BINARY(X, and_##T, kl_##T, 1, a & b)                                                        \
    KL_BINARY(X, or_##T, kl_##T, 1, a | b)                                                         \
    KL_BINARY(X, xor_##T, kl_##T, 1, a ^ b)                                                        \
    KL_BINARY(X, min_##T, kl_##T, 1, a < b ? a : b)                                                \
    KL_BINARY(X, max_##T, kl_##T, 1, a > b ? a : b)                                                \
    KL_CAST(X, T, i8) KL_CAST(X, T, i16) KL_CAST(X, T, i32) KL_CAST(X, T, i64)                     \
    KL_CAST(X, T, u8) KL_CAST(X, T, u16) KL_CAST(X, T, u32) KL_CAST(X, T, u64)                     \
    KL_CAST(X, T, f32) KL_CAST(X, T, f64)                                                          \
    KL_TRUNCATE(X, f32, T, least, most)                                                            \
    KL_TRUNCATE(X, f64, T, least, most)

/* A double holds a quotient of 32-bit integers well enough, and the host divides those in SIMD. */
#define KL_DIVIDE_32(T, a, b) (T)(KL_EITHER((a) / (b), (kl_f64)(a) / (kl_f64)(b)))
#define KL_DIVIDE_64(T, a, b) ((a) / (b))
/* Both divide by 1 where the hardware would trap: by 0, and for a signed type by -1. */
#define KL_UNSIGNED_QUOTIENT(U, width) KL_DIVIDE_##width(U, a, b | !b)
#define KL_SIGNED_QUOTIENT(S, U, width) (U)KL_DIVIDE_##width(S, a, (U)b + 1 < 2 ? 1 : b)
#define KL_SHIFT(U, width, op) (kl_u32)b < width ? (U)a op (b & (width - 1)) : 0

/* Rows that only the promoted types need. */
#define KL_PROMOTED_ROWS(X, S, U, width, cost)                                                     \
    KL_BINARY(X, div_##U, kl_##U, cost, b ? KL_UNSIGNED_QUOTIENT(kl_##U, width) : 0)               \
    KL_BINARY(X, rem_##U, kl_##U, cost, a - KL_UNSIGNED_QUOTIENT(kl_##U, width) * (b | !b))        \
    KL_BINARY(X, div_##S, kl_##S, cost,                                                            \
              KL_SIGNED_QUOTIENT(kl_##S, kl_##U, width) * ((kl_##U)b + 1 < 2 ? (kl_##U)b : 1))     \
    KL_BINARY(X, rem_##S, kl_##S, cost, (kl_##U)b + 1 < 2 ? 0                                      \
              : (kl_##U)a - KL_SIGNED_QUOTIENT(kl_##S, kl_##U, width) * (kl_##U)b)                 \
    KL_UNARY(X, abs_##S, kl_##S, 1, a < 0 ? 0 - (kl_##U)a : (kl_##U)a)                             \
    X(shl_##U, 2, kl_##U, kl_##U, kl_i32, void, 1, KL_SHIFT(kl_##U, width, <<))                    \
    X(shr_##U, 2, kl_##U, kl_##U, kl_i32, void, 1, KL_SHIFT(kl_##U, width, >>))                    \
    X(shl_##S, 2, kl_##S, kl_##S, kl_i32, void, 1, KL_SHIFT(kl_##U, width, <<))                    \
    X(shr_##S, 2, kl_##S, kl_##S, kl_i32, void, 1, a >> ((kl_u32)b < width ? b : width - 1))       \
    /* a / 2^b to nearest even, for b from 1 to width - 1, where adding the half cannot wrap. */   \
    X(round_shift_##S, 2, kl_##S, kl_##S, kl_i32, void, width / 8,                                 \
      (kl_##S)((kl_##U)a + ((kl_##U)-1 >> 1 >> ((0U - b) & (width - 1)))                         \
               + (a >> (b & (width - 1)) & 1))                                                     \
          >> (b & (width - 1)))

/* `f` is the suffix of the C library's names; `under_half` is the largest value below 0.5. */
#define KL_FLOAT_ROWS(X, T, f, under_half, slow)                                                   \
    KL_NUMBER_ROWS(X, T)                                                                           \
    KL_BINARY(X, add_##T, kl_##T, 1, a + b)                                                        \
    KL_BINARY(X, sub_##T, kl_##T, 1, a - b)                                                        \
    KL_BINARY(X, mul_##T, kl_##T, 1, a * b)                                                        \
    KL_BINARY(X, div_##T, kl_##T, slow, a / b)                                                     \
    KL_BINARY(X, min_##T, kl_##T, 2, ((a < b) | (a != a)) ? a : b)                                 \
    KL_BINARY(X, max_##T, kl_##T, 2, ((a > b) | (a != a)) ? a : b)                                 \
    KL_BINARY(X, fmin_##T, kl_##T, 2, ((a < b) | (b != b)) ? a : b)                                \
    KL_BINARY(X, fmax_##T, kl_##T, 2, ((a > b) | (b != b)) ? a : b)                                \
    KL_BINARY(X, copysign_##T, kl_##T, 1, copysign##f(a, b))                                       \
    KL_UNARY(X, neg_##T, kl_##T, 1, -a)                                                            \
    KL_UNARY(X, abs_##T, kl_##T, 1, fabs##f(a))                                                    \
    KL_UNARY(X, sqrt_##T, kl_##T, slow, sqrt##f(a))                                                \
    KL_UNARY(X, rsqrt_##T, kl_##T, slow / 2, KL_EITHER(rsqrt##f(a), 1 / sqrt##f(a)))               \
    KL_UNARY(X, floor_##T, kl_##T, 1, floor##f(a))                                                 \
    KL_UNARY(X, ceil_##T, kl_##T, 1, ceil##f(a))                                                   \
    KL_UNARY(X, trunc_##T, kl_##T, 1, trunc##f(a))                                                 \
    KL_UNARY(X, rint_##T, kl_##T, 1, rint##f(a))                                                   \
    KL_UNARY(X, round_##T, kl_##T, 3,                                                              \
             KL_EITHER(round##f(a), trunc##f(a + copysign##f(under_half, a))))                     \
    X(fma_##T, 3, kl_##T, kl_##T, kl_##T, kl_##T, 1, fma##f(a, b, c))                              \
    X(ldexp_##T, 2, kl_##T, kl_##T, kl_i32, void, 15, ldexp##f(a, b))

#define KL_BIT_ROWS(X)                                                                             \
    KL_BINARY(X, and_bool, kl_bool, 1, a & b)                                                      \
    KL_BINARY(X, or_bool, kl_bool, 1, a | b)                                                       \
    KL_BINARY(X, xor_bool, kl_bool, 1, a ^ b)                                                      \
    X(select_bool, 3, kl_bool, kl_bool, kl_bool, kl_bool, 1, a ? b : c)                            \
    KL_CONVERT(X, popcount_u32, kl_i32, kl_u32, 1, KL_EITHER(__popc, __builtin_popcount)(a))       \
    KL_CONVERT(X, popcount_u64, kl_i32, kl_u64, 3, KL_EITHER(__popcll, __builtin_popcountll)(a))   \
    KL_CONVERT(X, clz_u32, kl_i32, kl_u32, 2,                                                      \
               KL_EITHER(__clz((kl_i32)a), a ? __builtin_clz(a) : 32))                             \
    KL_CONVERT(X, clz_u64, kl_i32, kl_u64, 5, KL_CLZ64(a))                                         \
    KL_CONVERT(X, f32_to_bits, kl_u32, kl_f32, 0, KL_BITS(a))                                      \
    KL_CONVERT(X, f32_from_bits, kl_f32, kl_u32, 0, KL_FLOAT(a))                                   \
    KL_CONVERT(X, f64_to_bits, kl_u64, kl_f64, 0,                                                  \
               KL_EITHER(__double_as_longlong, kl_host_double_bits)(a))                            \
    KL_CONVERT(X, f64_from_bits, kl_f64, kl_u64, 0,                                                \
               KL_EITHER(__longlong_as_double((kl_i64)a), kl_host_bits_double(a)))

#define KL_HALF_ROWS(X)                                                                            \
    KL_CONVERT(X, f16_to_f32, kl_f32, kl_u16, 1, kl_widen_f16(a))                                  \
    KL_CONVERT(X, bf16_to_f32, kl_f32, kl_u16, 1, KL_FLOAT((kl_u32)a << 16))                       \
    KL_CONVERT(X, f32_to_f16, kl_u16, kl_f32, 1, kl_round_f16(a))                                  \
    KL_CONVERT(X, f32_to_bf16, kl_u16, kl_f32, 1, kl_round_bf16(a))                                \
    KL_CONVERT(X, f64_to_odd_f32, kl_f32, kl_f64, 7, kl_odd_from_double(a))                        \
    /* Whether narrowing b to a neither overflowed nor gave zero. */                               \
    X(stands_for, 2, kl_bool, kl_f32, kl_f64, void, 6,                                             \
      (a == 0) == (b == 0) && (fabsf(a) > 3.4028235e38f) == (fabs(b) > 1.7976931348623157e308))    \
    KL_CONVERT(X, u64_to_odd_f32, kl_f32, kl_u64, 14, kl_odd_from_integer(a))                      \
    KL_CONVERT(X, i64_to_odd_f32, kl_f32, kl_i64, 18,                                              \
               copysignf(kl_odd_from_integer(kl_magnitude(a)), a < 0 ? -1.0f : 1.0f))

/* Each rounds to nearest even and saturates. In the first three, c scales one operand by 2^c. */
#define KL_FIXED_ROWS(X)                                                                           \
    X(scaled_add, 3, kl_i64, kl_i64, kl_i64, kl_i32, 12,                                            \
      kl_wide_saturate(kl_wide_add(kl_wide_scale(a, c), kl_wide_scale(b, 0))))                     \
    X(scaled_sub, 3, kl_i64, kl_i64, kl_i64, kl_i32, 12,                                            \
      kl_wide_saturate(kl_wide_sub(kl_wide_scale(a, c), kl_wide_scale(b, 0))))                     \
    X(scaled_sub_right, 3, kl_i64, kl_i64, kl_i64, kl_i32, 12,                                     \
      kl_wide_saturate(kl_wide_sub(kl_wide_scale(a, 0), kl_wide_scale(b, c))))                     \
    X(scaled_mul, 3, kl_i64, kl_i64, kl_i64, kl_i32, 30, kl_scaled_product(a, b, c))                \
    X(scaled_div, 3, kl_i64, kl_i64, kl_i64, kl_i32, 200, kl_scaled_quotient(a, b, c))              \
    X(short_div, 3, kl_i64, kl_i64, kl_i64, kl_i32, 45, kl_short_quotient(a, b, c))                \
    X(scaled_sqrt, 2, kl_i64, kl_i64, kl_i32, void, 150,                                            \
      kl_nearest_root128(kl_wide_scale(a < 0 ? 0 : a, b)))                                         \
    KL_BINARY(X, scaled_hypot, kl_i64, 170,                                                         \
              kl_nearest_root128(kl_wide_add(kl_wide_square(a), kl_wide_square(b))))               \
    KL_BINARY(X, round_div_i32, kl_i32, 30, kl_nearest_quotient(a, b))                             \
    KL_UNARY(X, root_i32, kl_i32, 14, kl_nearest_root32(a))                                        \
    KL_CONVERT(X, root_u64, kl_i64, kl_u64, 30, kl_nearest_root64(a))

/* Everything but the math library's functions. */
#define KL_BASIC_OPS(X)                                                                            \
    KL_INTEGER_ROWS(X, i8, kl_u32, -128, 127)                                                      \
    KL_INTEGER_ROWS(X, i16, kl_u32, -32768, 32767)                                                 \
    KL_INTEGER_ROWS(X, i32, kl_u32, -2147483647 - 1, 2147483647)                                   \
    KL_INTEGER_ROWS(X, i64, kl_u64, -KL_I64_MAX - 1, KL_I64_MAX)                                   \
    KL_INTEGER_ROWS(X, u8, kl_u32, 0, 255)                                                         \
    KL_INTEGER_ROWS(X, u16, kl_u32, 0, 65535)                                                      \
    KL_INTEGER_ROWS(X, u32, kl_u32, 0U, ~0U)                                                       \
    KL_INTEGER_ROWS(X, u64, kl_u64, 0ULL, ~0ULL)                                                   \
    KL_PROMOTED_ROWS(X, i32, u32, 32, 20)                                                          \
    KL_PROMOTED_ROWS(X, i64, u64, 64, 80)                                                          \
    KL_FLOAT_ROWS(X, f32, f, 0.49999997f, 10)                                                      \
    KL_FLOAT_ROWS(X, f64, , 0.49999999999999994, 20)                                               \
    KL_CAST(X, f32, f64) KL_CAST(X, f64, f32)                                                      \
    KL_BIT_ROWS(X) KL_HALF_ROWS(X) KL_FIXED_ROWS(X)

#define KL_OPS(X) KL_BASIC_OPS(X) KL_MATH_FUNCTIONS(KL_MATH_ROWS, X)

#define KL_PARAMETERS_1(A, B, C) (A a)
#define KL_PARAMETERS_2(A, B, C) (A a, B b)
#define KL_PARAMETERS_3(A, B, C) (A a, B b, C c)
#define KL_DEFINE_OP(name, arity, Result, A, B, C, cost, meaning)                                  \
    KL_INLINE Result kl_##name KL_PARAMETERS_##arity(A, B, C) { return (Result)(meaning); }

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#ifdef KL_ONLY_USED_OPS
/* KL_USE_<name> being 1 inserts a comma, which moves KL_DEFINE_OP into second place. */
#define KL_COMMA_IF_1 ,
#define KL_SECOND(first, second, ...) second
#define KL_SKIP_OP(...)
#define KL_PICK(probe) KL_SECOND(probe KL_DEFINE_OP, KL_SKIP_OP, )
#define KL_PROBE(flag) KL_PICK(KL_COMMA_IF_##flag)
#define KL_DEFINER(flag) KL_PROBE(flag)
#define KL_DEFINE_IF_USED(name, ...) KL_DEFINER(KL_USE_##name)(name, __VA_ARGS__)
#define KL_USE_f32_from_bits 1
#define KL_USE_f64_from_bits 1
KL_OPS(KL_DEFINE_IF_USED)
#else
KL_OPS(KL_DEFINE_OP)
#endif

#endif
