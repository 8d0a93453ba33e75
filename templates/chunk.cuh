/* Reading and writing one chunk of one array, whose elements have SIZE bytes. */

typedef unsigned long long kl_bits;

/* Element j is at byte j * SIZE of the words. */
template <int SIZE>
struct kl_chunk : kl_window<SIZE * KL_WIDTH> {
    unsigned pending; /* What kl_chunk_finish() has left to do: an access, plus a misalignment. */
};

template <int SIZE>
KL_DEVICE kl_bits kl_get(const unsigned *words, int j)
{
    if (SIZE == 8)
        return words[2 * j] | (kl_bits)words[2 * j + 1] << 32;
    return words[j * SIZE / 4] >> j * SIZE % 4 * 8;
}

/* Elements must be put in rising order. */
template <int SIZE>
KL_DEVICE void kl_put(unsigned *words, int j, kl_bits bits)
{
    unsigned &word = words[j * SIZE / 4];
    const int byte = j * SIZE % 4;
    if (byte == 0)
        word = (unsigned)bits;
    else
        word = __byte_perm(word, (unsigned)bits, byte == 1 ? 0x40 : byte == 2 ? 0x5410 : 0x4210);
    if (SIZE == 8)
        words[2 * j + 1] = (unsigned)(bits >> 32);
}

/* Drops the first element and appends one. This lets a loop over elements stay rolled. */
template <int SIZE>
KL_DEVICE void kl_rotate(kl_chunk<SIZE> &chunk, kl_bits bits)
{
    unsigned *words = chunk.words;
    words[chunk.WORDS] = (unsigned)bits;
    if (SIZE == 8)
        words[chunk.WORDS + 1] = (unsigned)(bits >> 32);
#pragma unroll
    for (int i = 0; i < chunk.WORDS; i++)
        words[i] =
            SIZE < 4 ? __funnelshift_r(words[i], words[i + 1], SIZE * 8) : words[i + SIZE / 4];
}

KL_DEVICE char *kl_global(long long address)
{
    char *pointer = (char *)address;
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

template <int SIZE>
KL_DEVICE kl_bits kl_read_element(const char *address)
{
    return SIZE == 1   ? *(const unsigned char *)address
           : SIZE == 2 ? *(const unsigned short *)address
           : SIZE == 4 ? *(const unsigned *)address
                       : *(const kl_bits *)address;
}

template <int SIZE>
KL_DEVICE void kl_write_element(char *address, kl_bits bits)
{
    if (SIZE == 1)
        *(unsigned char *)address = (unsigned char)bits;
    else if (SIZE == 2)
        *(unsigned short *)address = (unsigned short)bits;
    else if (SIZE == 4)
        *(unsigned *)address = (unsigned)bits;
    else
        *(kl_bits *)address = bits;
}

template <int BYTES>
KL_DEVICE void kl_write_aligned(char *address, const unsigned *words)
{
    if (BYTES == 4) {
        *(unsigned *)address = words[0];
    } else if (BYTES == 8) {
        *(uint2 *)address = uint2{words[0], words[1]};
    } else {
#pragma unroll
        for (int i = 0; i < BYTES / 16; i++, words += 4)
            ((uint4 *)address)[i] = uint4{words[0], words[1], words[2], words[3]};
    }
}

KL_DEVICE long long kl_quotient(long long position, const kl_period &period, int shift)
{
    return __umul64hi(position, period.magic) >> shift;
}

typedef struct kl_place {
    long long address;
    long long jump;    /* The jump that comes soonest, */
    unsigned room;     /* and how many positions lie before it, or KL_AMPLE. */
    bool is_irregular; /* Another jump, too, falls within the chunk. */
} kl_place;

enum { KL_AMPLE = 1 << 30 };

KL_DEVICE kl_place kl_locate(const kl_walk &walk, const kl_array &array, long long position)
{
    kl_place place = {array.origin + position * array.step, 0, KL_AMPLE, false};
#if KL_VARIANT != KL_FLAT
    /* From the longest period to the shortest, so that `place` is left describing the shortest. */
#pragma unroll 1
    for (unsigned jumping = array.jumping; jumping;) {
        const int k = 31 - __clz(jumping);
        jumping ^= 1u << k;
        const long long quotient = kl_quotient(position, walk.periods[k], walk.shifts[k]);
        place.jump = array.jumps[k];
        place.address += quotient * place.jump;
        place.is_irregular = place.room < KL_WIDTH;
        place.room =
            min((kl_bits)((quotient + 1) * walk.periods[k].length - position), (kl_bits)KL_AMPLE);
    }
#endif
    return place;
}

KL_DEVICE bool kl_is_element(const kl_walk &walk, long long position)
{
    return (kl_bits)position < (kl_bits)walk.count;
}

KL_DEVICE bool kl_is_whole(const kl_walk &walk, long long position)
{
    return position >= 0 && position <= walk.count - KL_WIDTH;
}

/* Calls visit(j, address) for each element of a whole chunk that is not irregular. */
template <typename Visit>
KL_DEVICE void kl_each_element(const kl_array &array, const kl_place &place, Visit visit)
{
    const unsigned jumps_before = array.wraps << min(place.room, KL_WIDTH);
    const long long leap = array.step + place.jump;
    long long address = place.address;
#pragma unroll
    for (int j = 0; j < KL_WIDTH; j++) {
        visit(j, address);
        address += jumps_before >> (j + 1) & 1 ? leap : array.step;
    }
}

/* An index is an array whose elements are their own addresses. */
template <int SIZE, bool IS_INDEX>
KL_DEVICE kl_bits kl_element_at(long long address)
{
    return IS_INDEX ? address : kl_read_element<SIZE>(kl_global(address));
}

/* Reads any chunk at all, element by element. */
template <int SIZE, bool IS_INDEX>
KL_DEVICE void kl_chunk_gather(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                               long long position)
{
    if ((KL_VARIANT != KL_FLAT || IS_INDEX) && kl_is_whole(walk, position)) {
        const kl_place place = kl_locate(walk, array, position);
        if (!place.is_irregular) {
            kl_each_element(array, place, [&](int j, long long address) {
                kl_put<SIZE>(chunk.words, j, kl_element_at<SIZE, IS_INDEX>(address));
            });
            return;
        }
    }
    if (position >= walk.count)
        return;
#pragma unroll 1
    for (int j = 0; j < KL_WIDTH; j++) {
        kl_bits bits = 0;
        if (kl_is_element(walk, position + j))
            bits = kl_element_at<SIZE, IS_INDEX>(kl_locate(walk, array, position + j).address);
        kl_rotate(chunk, bits);
    }
}

/* Starts a wide load if the chunk allows one. Nothing here waits for memory. */
template <int SIZE>
KL_DEVICE void kl_chunk_start(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                              long long position)
{
    enum { BYTES = SIZE * KL_WIDTH };
    const unsigned access = KL_VARIANT == KL_FLAT ? KL_ACCESS_FORWARD : array.access;
    chunk.pending = KL_ACCESS_GATHERED;
    if (access >= KL_ACCESS_GATHERED || !kl_is_whole(walk, position))
        return;
    const kl_place place = kl_locate(walk, array, position);
    if (place.room < KL_WIDTH)
        return;
    if (access == KL_ACCESS_REPEATED) {
        kl_put<SIZE>(chunk.words, 0, kl_read_element<SIZE>(kl_global(place.address)));
        chunk.pending = access;
        return;
    }
    const long long address = place.address - (access == KL_ACCESS_REVERSED ? BYTES - SIZE : 0);
    const unsigned shift = kl_misalignment<BYTES>((const char *)address);
    /* The low halves can only err toward gathering a chunk that did not need it. */
    const unsigned margin =
        min((unsigned)address - array.low, array.high - (unsigned)address - BYTES);
    if (shift && margin < chunk.UNIT)
        return;
    kl_window_read(chunk, kl_global(address), shift);
    chunk.pending = access | shift;
}

template <int SIZE>
KL_DEVICE void kl_chunk_reverse(kl_chunk<SIZE> &chunk)
{
    const kl_chunk<SIZE> old = chunk;
#pragma unroll
    for (int i = 0; i < chunk.WORDS; i++) {
        const unsigned word = old.words[(chunk.WORDS - 1 - i) ^ (SIZE == 8)];
        chunk.words[i] = SIZE < 4 ? __byte_perm(word, 0, SIZE == 1 ? 0x0123 : 0x1032) : word;
    }
}

template <int SIZE>
KL_DEVICE void kl_chunk_repeat(kl_chunk<SIZE> &chunk)
{
    if (SIZE < 4)
        chunk.words[0] *= SIZE == 1 ? 0x01010101 : 0x00010001;
#pragma unroll
    for (int i = 1; i < chunk.WORDS; i++)
        chunk.words[i] = chunk.words[SIZE == 8 ? i % 2 : 0];
}

template <int SIZE>
KL_DEVICE void kl_chunk_finish(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                               long long position)
{
    const unsigned pending = chunk.pending;
    if (!pending)
        return;
    if (pending == KL_ACCESS_GATHERED) {
        kl_chunk_gather<SIZE, false>(chunk, walk, array, position);
    } else if (KL_VARIANT != KL_FLAT && pending == KL_ACCESS_REPEATED) {
        kl_chunk_repeat(chunk);
    } else {
        kl_window_slide<SIZE>(chunk, pending % 16);
        if (KL_VARIANT != KL_FLAT && pending & KL_ACCESS_REVERSED)
            kl_chunk_reverse(chunk);
    }
}

/* The flat variant is launched only when every output's chunks are aligned. */
template <int SIZE>
KL_DEVICE void kl_chunk_write(kl_chunk<SIZE> &chunk, const kl_walk &walk, const kl_array &array,
                              long long position)
{
    enum { BYTES = SIZE * KL_WIDTH };
    if (kl_is_whole(walk, position)) {
        const kl_place place = kl_locate(walk, array, position);
        if (KL_VARIANT == KL_FLAT || (array.access == KL_ACCESS_FORWARD && place.room >= KL_WIDTH &&
                                      !kl_misalignment<BYTES>((const char *)place.address))) {
            kl_write_aligned<BYTES>(kl_global(place.address), chunk.words);
            return;
        }
        if (!place.is_irregular) {
            kl_each_element(array, place, [&](int j, long long address) {
                kl_write_element<SIZE>(kl_global(address), kl_get<SIZE>(chunk.words, j));
            });
            return;
        }
    }
    if (position >= walk.count)
        return;
#pragma unroll 1
    for (int j = 0; j < KL_WIDTH; j++) {
        if (kl_is_element(walk, position + j))
            kl_write_element<SIZE>(kl_global(kl_locate(walk, array, position + j).address),
                                   kl_get<SIZE>(chunk.words, 0));
        kl_rotate(chunk, 0);
    }
}
