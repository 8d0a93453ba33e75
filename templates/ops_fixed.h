/* For the rows of ops.h: fixed point, with exact results in 128 bits and no double. */
#ifndef KL_OPS_FIXED_H
#define KL_OPS_FIXED_H

#include "ops_base.h"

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

#endif
