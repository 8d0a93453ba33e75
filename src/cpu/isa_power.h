/*
 * Part of isa_math.h: a float's pow, over which both libraries take three times as long. It is
 * 2^(b log2 a) from two series in double, good to 2^-32, so nearly always correctly rounded.
 */
#ifndef KL_CPU_ISA_POWER_H
#define KL_CPU_ISA_POWER_H

#include "base/util.h"
#include "cpu/isa_loops.h"

#include <float.h>
#include <stdalign.h>

/* With a = m 2^k and s = (m - 1) / (m + 1), ln m is 2 (s + s^3/3 + s^5/5 + ...). */
SPECIALISED kl_f64 series_log2(kl_f32 a)
{
    const kl_i32 k = (kl_i32)(kl_f32_to_bits(a) - kl_f32_to_bits((kl_f32)M_SQRT1_2)) >> 23;
    const kl_f64 m = kl_f32_from_bits(kl_f32_to_bits(a) - ((kl_u32)k << 23));
    const kl_f64 s = (m - 1) / (m + 1), s2 = s * s, s4 = s2 * s2;
    const kl_f64 low = fma(s4, fma(s2, 1.0 / 7, 1.0 / 5), fma(s2, 1.0 / 3, 1));
    const kl_f64 high = fma(s4, 1.0 / 13, fma(s2, 1.0 / 11, 1.0 / 9));
    return fma(fma(s4 * s4, high, low), s * (2 * M_LOG2E), k);
}

SPECIALISED kl_f32 series_exp2(kl_f64 unbounded)
{
    const kl_f64 x = fabs(unbounded) < 200 ? unbounded : copysign(200, unbounded);
    /* Adding this leaves the nearest integer in the lowest bits, with a double's bias. */
    const kl_f64 rounder = 0x1.8p52 + 1023;
    const kl_f64 whole = x + rounder;
    const kl_f64 r = (x - (whole - rounder)) * M_LN2, r2 = r * r;
    const kl_f64 low = fma(r2, fma(r, 1.0 / 6, 1.0 / 2), r + 1);
    const kl_f64 top = fma(r2, 1.0 / 40320, fma(r, 1.0 / 5040, 1.0 / 720));
    const kl_f64 high = fma(r2, top, fma(r, 1.0 / 120, 1.0 / 24));
    return (kl_f32)(fma(r2 * r2, high, low) * kl_f64_from_bits(kl_f64_to_bits(whole) << 52));
}

SPECIALISED int is_plain_power(kl_f32 a, kl_f32 b)
{
    return (a >= FLT_MIN) & (a < INFINITY) & (fabsf(b) < INFINITY);
}

/* clang-format off */
DEFINE_LOOP(begin_powers, 2, kl_f64, kl_f32, kl_f32, void,
    EACH_LANE(KL_GROUP) out[i] = b[i] * series_log2(a[i]);)

DEFINE_LOOP(finish_powers, 3, kl_f32, kl_f32, kl_f32, kl_f64,
    alignas(VECTOR_BYTES) kl_f32 rare[KL_GROUP];
    int is_any_rare = 0;
    for (int i = 0; i < KL_GROUP; i++)
        is_any_rare |= !is_plain_power(a[i], b[i]);
    if (is_any_rare) {
        for (int at = 0; at < KL_GROUP; at += VECTOR_BYTES / sizeof(kl_f32))
            *(vector_f32 *)(rare + at) = APPLY(GLIBC_2(pow, f32), VECTORS_2(f32));
        EACH_LANE(KL_GROUP) out[i] = is_plain_power(a[i], b[i]) ? series_exp2(c[i]) : rare[i];
    } else {
        EACH_LANE(KL_GROUP) out[i] = series_exp2(c[i]);
    })
/* clang-format on */

/* In two passes: in one, each element's chain of operations is too long to overlap the next's. */
static void quick_pow_f32(char *out, const kl_lanes *a, const kl_lanes *b, const kl_lanes *c,
                          int64_t groups)
{
    enum { BATCH = 16 };
    alignas(VECTOR_BYTES) kl_f64 batch[BATCH * KL_GROUP];
    const kl_lanes logarithms = {(char *)batch, KL_GROUP * sizeof *batch};
    for (int64_t done = 0; done < groups; done += BATCH) {
        const int64_t count = kl_min(groups - done, BATCH);
        const kl_lanes bases = {a->data + done * a->step, a->step};
        const kl_lanes exponents = {b->data + done * b->step, b->step};
        begin_powers(logarithms.data, &bases, &exponents, c, count);
        finish_powers(out + done * KL_GROUP * sizeof(kl_f32), &bases, &exponents, &logarithms,
                      count);
    }
}

#endif
