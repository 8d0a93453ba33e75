/* For the rows of ops.h: conversions of f16 and bf16, with no toolkit header. */
#ifndef KL_OPS_HALVES_H
#define KL_OPS_HALVES_H

#include "ops_base.h"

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

#endif
