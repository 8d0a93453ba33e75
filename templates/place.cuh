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

/*
 * Locates `position + distances[u]` for each u. Only `position` is divided in 64 bits: the
 * distances are short, and the first is 0.
 */
template <int COUNT>
KL_DEVICE void kl_locate_near(const kl_walk &walk, const kl_array &array, long long position,
                              const int (&distances)[COUNT], kl_place (&places)[COUNT])
{
    long long first = array.origin + position * array.step;
#pragma unroll
    for (int u = 0; u < COUNT; u++)
        places[u] = {u ? (unsigned)distances[u] * array.step : 0, 0, KL_FAR, false};

        /* From the longest period to the shortest, which the places are left describing. */
#pragma unroll 1
    for (unsigned jumping = array.jumping; jumping;) {
        const int k = 31 - __clz(jumping);
        jumping ^= 1u << k;
        const kl_period &period = walk.periods[k];
        const long long quotient = kl_quotient(position, period);
        const kl_bits to_go = (quotient + 1) * period.length - position;
        const unsigned phase = period.near - min(to_go, (kl_bits)period.near);
        first += quotient * array.jumps[k];
#pragma unroll
        for (int u = 0; u < COUNT; u++) {
            const unsigned reached = phase + (u ? distances[u] : 0);
            const unsigned laps = u ? __umulhi(reached, period.near_magic) : 0;
            places[u] = {places[u].address + laps * array.jumps[k], array.jumps[k],
                         (laps + 1) * period.near - reached, places[u].room < KL_WIDTH};
        }
    }
#pragma unroll
    for (int u = 0; u < COUNT; u++)
        places[u].address += first;
}

KL_DEVICE kl_place kl_locate(const kl_walk &walk, const kl_array &array, long long position)
{
    const int distances[1] = {0};
    kl_place places[1];
    kl_locate_near(walk, array, position, distances, places);
    return places[0];
}
