/* A chunk of one array in registers, and plain accesses to elements of SIZE bytes. */

typedef unsigned long long kl_bits;

/* Element j is at byte j * SIZE of the words. */
template <int SIZE>
struct kl_chunk : kl_window<SIZE * KL_WIDTH> {
    unsigned pending; /* What is left to do once it is loaded: an access, plus a misalignment. */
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

KL_DEVICE char *kl_global(long long address) { return (char *)__cvta_global_to_generic(address); }

template <int SIZE>
KL_DEVICE kl_bits kl_read_element(const char *address)
{
    return SIZE == 1   ? *(const unsigned char *)address
           : SIZE == 2 ? *(const unsigned short *)address
           : SIZE == 4 ? *(const unsigned *)address
                       : *(const kl_bits *)address;
}

/* For an element at any address. It is slow, and small. */
template <int SIZE>
KL_DEVICE kl_bits kl_read_bytes(const char *address)
{
    kl_bits bits = 0;
#pragma unroll 1
    for (int byte = SIZE - 1; byte >= 0; byte--)
        bits = bits << 8 | kl_read_element<1>(address + byte);
    return bits;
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

/* The compiler would split a plain store, to share a word of it with a narrow store nearby. */
template <int BYTES>
KL_DEVICE void kl_write_aligned(char *address, const unsigned *words)
{
    if (BYTES == 4) {
        *(unsigned *)address = words[0];
    } else if (BYTES == 8) {
        __stwb((uint2 *)address, uint2{words[0], words[1]});
    } else {
#pragma unroll
        for (int i = 0; i < BYTES / 16; i++, words += 4)
            __stwb((uint4 *)address + i, uint4{words[0], words[1], words[2], words[3]});
    }
}

enum kl_kind {
    KL_ARRAY,
    KL_LEADER, /* The first array of a kernel with no outputs: the flat variant aligns its chunks.
                */
    KL_INDEX   /* Its elements are their own addresses. */
};

template <int SIZE, kl_kind KIND>
KL_DEVICE kl_bits kl_element_at(long long address)
{
    return KIND == KL_INDEX ? address : kl_read_element<SIZE>(kl_global(address));
}

/* The misalignment that all the chunks of a dense array share. */
template <int SIZE>
KL_DEVICE unsigned kl_shift_of(const kl_walk &walk, const kl_array &array)
{
    return kl_misalignment<SIZE * KL_WIDTH>((const char *)array.origin - walk.head * SIZE);
}

/* One thread's chunks of one array. */
template <int SIZE, kl_kind KIND = KL_ARRAY>
struct kl_chunks {
    kl_chunk<SIZE> at[KL_UNROLL];
    int staged;
};

/* A bit for each element of a thread's chunks, in rising order of position. */
#if KL_WIDTH * KL_UNROLL > 32
typedef kl_bits kl_mask;
#else
typedef unsigned kl_mask;
#endif

enum { KL_PASS = KL_THREADS * KL_WIDTH, KL_TILE = KL_PASS * KL_UNROLL };

#if !KL_IS_TILED
/* No position of this tile, or of those beyond it, comes before the bound in that direction. */
KL_DEVICE long long kl_tile_bound(const kl_walk &walk, long long tile, bool backward)
{
    return (tile + backward) * KL_TILE - walk.head;
}
#endif
