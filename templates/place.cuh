/* Where a position lies in an array of any strides. */

KL_DEVICE long long kl_quotient(long long position, const kl_period &period)
{
    return __umul64hi(position, period.magic) >> period.shift;
}

/* A length of 1 has no magic number. */
KL_DEVICE long long kl_quotient_of_any(long long position, const kl_period &period)
{
    return period.length == 1 ? position : kl_quotient(position, period);
}

typedef struct kl_place {
    long long address;
    long long jump;    /* The jump that comes soonest, */
    unsigned room;     /* and how many positions lie before it, up to KL_FAR. */
    bool is_irregular; /* Another jump, too, falls within a chunk from here. */
} kl_place;

KL_DEVICE kl_place kl_locate(const kl_walk &walk, const kl_array &array, long long position)
{
    kl_place place = {array.origin + position * array.step, 0, KL_FAR, false};
    /* From the longest period to the shortest, so that `place` is left describing the shortest. */
#pragma unroll 1
    for (unsigned jumping = array.jumping; jumping;) {
        const int k = 31 - __clz(jumping);
        jumping ^= 1u << k;
        const long long quotient = kl_quotient(position, walk.periods[k]);
        place.jump = array.jumps[k];
        place.address += quotient * place.jump;
        place.is_irregular = place.room < KL_WIDTH;
        place.room =
            min((kl_bits)((quotient + 1) * walk.periods[k].length - position), (kl_bits)KL_FAR);
    }
    return place;
}

/* A position of a lean walk. It is divided once for all arrays, and a period of 0 gives 0. */
typedef struct kl_spot {
    int position, row, plane;
    unsigned room; /* To the end of the row. */
} kl_spot;

KL_DEVICE int kl_short_quotient_of(int position, const kl_period &period)
{
    return __umulhi(position, period.short_magic) >> period.shift;
}

KL_DEVICE kl_spot kl_spot_of(const kl_walk &walk, int position)
{
    const int row = kl_short_quotient_of(position, walk.periods[0]);
    return {position, row, kl_short_quotient_of(position, walk.periods[1]),
            (row + 1u) * (unsigned)walk.periods[0].length - position};
}

/* One instruction. Given a wide product, the assembler would add the terms apart, in three. */
KL_DEVICE long long kl_add_product(long long sum, int a, int b)
{
    asm("{ .reg .b32 low, high; mov.b64 {low, high}, %0; mad.lo.cc.s32 low, %1, %2, low;"
        "madc.hi.s32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
        : "+l"(sum)
        : "r"(a), "r"(b));
    return sum;
}

KL_DEVICE long long kl_address_of(const kl_array &array, const kl_spot &spot)
{
    long long address = kl_add_product(array.origin, spot.position, array.step);
    address = kl_add_product(address, spot.row, array.jumps[0]);
    return kl_add_product(address, spot.plane, array.jumps[1]);
}
