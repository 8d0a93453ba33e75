/*
 * Vector loads at any alignment. This file stands alone: include it in your own kernel, compiled by
 * nvcc or NVRTC, and call kernlet_load_vector().
 */
#ifndef KERNLET_LOAD_CUH
#define KERNLET_LOAD_CUH

#define KL_DEVICE static __device__ __forceinline__

/*
 * The hardware loads a vector only from a multiple of its size. So a run of BYTES (4, 8, 16 or 32)
 * at any other address is read as the aligned units that cover it, and then slid into place. The
 * two steps are apart so that a thread can start many loads before it waits for one.
 */
template <int BYTES>
struct kl_window {
    enum { UNIT = BYTES < 16 ? BYTES : 16, WORDS = (BYTES + 3) / 4, SPARE = (UNIT + 3) / 4 };
    unsigned words[WORDS + SPARE];
};

template <int BYTES>
KL_DEVICE void kl_read_aligned(unsigned *words, const char *address)
{
    if (BYTES == 4) {
        words[0] = *(const unsigned *)address;
    } else if (BYTES == 8) {
        const uint2 unit = *(const uint2 *)address;
        words[0] = unit.x, words[1] = unit.y;
    } else {
#pragma unroll
        for (int i = 0; i < BYTES / 16; i++, words += 4) {
            const uint4 unit = ((const uint4 *)address)[i];
            words[0] = unit.x, words[1] = unit.y, words[2] = unit.z, words[3] = unit.w;
        }
    }
}

template <int BYTES>
KL_DEVICE unsigned kl_misalignment(const char *address)
{
    return (unsigned)(unsigned long long)address % kl_window<BYTES>::UNIT;
}

/* If `shift`, the address's misalignment, is not 0, this reads up to a unit more on either side. */
template <int BYTES>
KL_DEVICE void kl_window_read(kl_window<BYTES> &window, const char *address, unsigned shift)
{
    kl_read_aligned<BYTES>(window.words, address - shift);
    if (shift)
        kl_read_aligned<kl_window<BYTES>::UNIT>(window.words + window.WORDS,
                                                address - shift + BYTES);
}

/* `shift` is a multiple of STEP. Selects stand in for indexing, which would leave the registers. */
template <int STEP, int BYTES>
KL_DEVICE void kl_window_slide(kl_window<BYTES> &window, unsigned shift)
{
    unsigned *words = window.words;
    if (window.UNIT > 8) {
#pragma unroll
        for (int i = 0; i < window.WORDS + window.SPARE - 2; i++)
            words[i] = shift & 8 ? words[i + 2] : words[i];
    }
    if (window.UNIT > 4 && STEP <= 4) {
#pragma unroll
        for (int i = 0; i <= window.WORDS; i++)
            words[i] = shift & 4 ? words[i + 1] : words[i];
    }
    if (STEP < 4) {
#pragma unroll
        for (int i = 0; i < window.WORDS; i++)
            words[i] = __funnelshift_r(words[i], words[i + 1], shift * 8);
    }
}

template <typename T>
struct kernlet_vector {
    static_assert(16 % sizeof(T) == 0, "an element must be 1, 2, 4, 8 or 16 bytes");
    enum { LENGTH = 16 / sizeof(T) };
    T at[LENGTH];
};

/*
 * Reads 16 bytes of elements from array[first] on, with one vector load where that address is a
 * multiple of 16 and two where it is not. Only array[0] to array[length - 1] are touched: near
 * either end the elements are read singly, and those outside are given as `fill`.
 */
template <typename T>
KL_DEVICE kernlet_vector<T> kernlet_load_vector(const T *array, long long length, long long first,
                                                T fill = T())
{
    kernlet_vector<T> vector;
    const char *address = (const char *)(array + first);
    const unsigned shift = kl_misalignment<16>(address);
    const long long start = first * (long long)sizeof(T) - shift;

    if (start >= 0 && start + (shift ? 32 : 16) <= length * (long long)sizeof(T)) {
        kl_window<16> window;
        kl_window_read(window, address, shift);
        if (shift)
            kl_window_slide<alignof(T)>(window, shift);
        memcpy(&vector, window.words, 16);
    } else {
#pragma unroll
        for (int i = 0; i < vector.LENGTH; i++)
            vector.at[i] = first + i >= 0 && first + i < length ? array[first + i] : fill;
    }
    return vector;
}

#endif
