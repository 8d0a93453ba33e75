/* A chunk of one array in registers, and plain accesses to elements of SIZE bytes. */

typedef unsigned long long kl_bits;

#define KL_METHOD __device__ __forceinline__
#define KL_PASS (KL_THREADS * KL_WIDTH)
#define KL_TILE (KL_PASS * KL_UNROLL)

extern __shared__ __align__(16) char kl_shared[];

#if __CUDACC_VER_MAJOR__ == 12 /* NVRTC 12.1, for one, declares __dp4a() and never defines it. */
#define __dp4a kl_dp4a
template <typename T>
KL_DEVICE T kl_dp4a(T a, T b, T sum)
{
    if ((T)-1 < 0)
        asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    else
        asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#endif

/* Element j is at byte j * SIZE of the words. */
template <int SIZE>
using kl_chunk = kl_window<SIZE * KL_WIDTH>;

template <int SIZE>
KL_DEVICE kl_bits kl_get(const unsigned *words, int j)
{
    if (SIZE == 8)
        return words[2 * j] | (kl_bits)words[2 * j + 1] << 32;
    return words[j * SIZE / 4] >> j * SIZE % 4 * 8;
}

/* One instruction, off the busiest pipe, where a shift and a mask would be two on it. */
template <typename T>
KL_DEVICE int kl_extended_byte(const unsigned *words, int j)
{
    return (T)-1 < 0 ? __dp4a((int)words[j / 4], 1 << j % 4 * 8, 0)
                     : __dp4a(words[j / 4], 1u << j % 4 * 8, 0u);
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

template <typename T>
KL_DEVICE kl_bits kl_bits_of(T value)
{
    kl_bits bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

template <typename T>
KL_DEVICE T kl_from_bits(kl_bits bits)
{
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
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

/* Writes one element of any size at any byte address. */
KL_DEVICE void kl_store(long long address, int size, kl_bits bits)
{
    char *bytes = kl_global(address);
    if (address & (size - 1)) {
#pragma unroll 1
        for (int i = 0; i < size; i++, bits >>= 8)
            kl_write_element<1>(bytes + i, bits);
    } else if (size == 4) {
        kl_write_element<4>(bytes, bits);
    } else if (size == 8) {
        kl_write_element<8>(bytes, bits);
    } else if (size == 2) {
        kl_write_element<2>(bytes, bits);
    } else {
        kl_write_element<1>(bytes, bits);
    }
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
    KL_LEADER, /* The input whose chunks the flat variant aligns, if it aligns no output's. */
    KL_INDEX   /* Its elements are their own addresses. */
};

/* One thread's chunks of one array. */
template <int SIZE, kl_kind KIND = KL_ARRAY>
struct kl_chunks {
    kl_chunk<SIZE> at[KL_UNROLL];
    unsigned pending; /* A walk's own note from kl_read_start() to kl_read_finish(). */
};

/* A bit for each element of a thread's chunks, in rising order of position. */
#if KL_WIDTH * KL_UNROLL > 32
typedef kl_bits kl_mask;
#else
typedef unsigned kl_mask;
#endif

/* For a count of at least 1. */
KL_DEVICE kl_mask kl_first_bits(int count) { return (kl_mask)-1 >> (sizeof(kl_mask) * 8 - count); }

/* In this form, which the optimiser would not keep, the assembler tests seven bits at once. */
KL_DEVICE bool kl_has_bit(kl_mask mask, int bit)
{
    unsigned word = (kl_bits)mask >> (bit & 32);
    asm("and.b32 %0, %0, %1;" : "+r"(word) : "r"(1u << bit % 32));
    return word;
}

/* Left alone, the compiler spends a select and an add on this, and bytes outrun the ALU. */
KL_DEVICE void kl_add_if(unsigned condition, unsigned &sum, unsigned term)
{
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p add.u32 %0, %0, %1; }"
        : "+r"(sum)
        : "r"(term), "r"(condition));
}

/* Threads that reduce the same lines, as do the teams of that number over blockIdx.y. */
typedef struct kl_team {
    int first_bit, end_bit; /* Of a thread's number, the bits that tell members apart. */
    int number, member;
} kl_team;

typedef struct kl_arrays {
    kl_array at[KL_ARRAY_COUNT];
} kl_arrays;

/* The arguments that every kernel has. */
typedef struct kl_work {
    const kl_walk &walk;
    const kl_arrays &arrays;
    const kl_uniforms &uniforms;
} kl_work;

#define KL_KERNEL extern "C" __global__ void __launch_bounds__(KL_MAX_THREADS, KL_MIN_BLOCKS)
#define KL_ARGUMENT(type) const __grid_constant__ type
#define KL_WORK                                                                                    \
    KL_ARGUMENT(kl_walk) walk, KL_ARGUMENT(kl_arrays) arrays, KL_ARGUMENT(kl_uniforms) uniforms

/* For KL_VALUES: chunks in which a thread keeps its results. */
#define KL_DECLARE_KEPT(n, type) kl_chunks<sizeof(type)> kept##n;
#define KL_KEEP(n, type)                                                                           \
    kl_put<sizeof(type)>(kept##n.at[bit / KL_WIDTH].words, bit % KL_WIDTH,                         \
                         kl_bits_of<type>(results.out##n));
