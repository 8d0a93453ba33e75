/* The types of ops.h, and what the GPU and the host spell differently. */
#ifndef KL_OPS_BASE_H
#define KL_OPS_BASE_H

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

KL_INLINE kl_u64 kl_magnitude(kl_i64 a) { return a < 0 ? 0 - (kl_u64)a : (kl_u64)a; }

typedef struct kl_wide {
    kl_u64 high, low;
} kl_wide;

KL_INLINE kl_wide kl_wide_of(kl_u64 high, kl_u64 low)
{
    const kl_wide wide = {high, low};
    return wide;
}

KL_INLINE kl_wide kl_wide_add(kl_wide a, kl_wide b)
{
    return kl_wide_of(a.high + b.high + (a.low + b.low < a.low), a.low + b.low);
}

#endif
