/*
 * What each operation of a program means. NVRTC compiles this file for the GPU, and the host
 * compiler for the CPU back end and for constant folding. Every operation is pure and total.
 *
 * KL_OPS(X) lists them all, as X(name, arity, result, A, B, C, cost, meaning). Each row defines
 * `result kl_<name>(A a, B b, C c)`, with `void` in the columns past its arity. The cost is roughly
 * the number of GPU instructions that it inlines to. No row calls another.
 */
#ifndef KL_OPS_H
#define KL_OPS_H

#include "ops_fixed.h"
#include "ops_halves.h"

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

#define KL_OPERAND(T) T
#define KL_PARAMETERS_1(A, B, C) (KL_OPERAND(A) a)
#define KL_PARAMETERS_2(A, B, C) (KL_OPERAND(A) a, KL_OPERAND(B) b)
#define KL_PARAMETERS_3(A, B, C) (KL_OPERAND(A) a, KL_OPERAND(B) b, KL_OPERAND(C) c)
#define KL_DEFINE_OP(name, arity, Result, A, B, C, cost, meaning)                                  \
    KL_INLINE Result kl_##name KL_PARAMETERS_##arity(A, B, C) { return (Result)(meaning); }

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

KL_OPS(KL_DEFINE_OP)

#endif
