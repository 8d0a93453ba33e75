/* How a block puts the picks of a tile side by side in shared memory, and writes them from there.
 */

/* For each of a thread's chunks, 16 bits: the picks before it. Two are summed in each word. */
enum { KL_PAIRS = (KL_UNROLL + 1) / 2 };
typedef unsigned kl_slots[KL_PAIRS];

/* The picks of a warp in each pass, in the same form. */
typedef struct __align__(16) kl_warp_picks { unsigned pairs[4]; }
kl_warp_picks;

/* Counts the picks of the earlier lanes, in the same pass. */
KL_DEVICE void kl_count_in_warp(kl_slots slots, kl_mask picked, kl_warp_picks *of_warps)
{
    const unsigned lane = threadIdx.x % 32;
    kl_warp_picks own = {};
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const unsigned word = (kl_bits)picked >> (u * KL_WIDTH & 32);
        own.pairs[u / 2] += __popc(word & ~(~0u << KL_WIDTH) << u * KL_WIDTH % 32) << u % 2 * 16;
    }
    kl_warp_picks through = own;
#pragma unroll 1
    for (int apart = 1; apart < 32; apart *= 2) {
#pragma unroll
        for (int i = 0; i < KL_PAIRS; i++)
            kl_add_if(lane >= apart, through.pairs[i],
                      __shfl_up_sync(~0u, through.pairs[i], apart));
    }
#pragma unroll
    for (int i = 0; i < KL_PAIRS; i++)
        slots[i] = through.pairs[i] - own.pairs[i];
    if (lane == 31)
        of_warps[threadIdx.x / 32] = through;
}

/* After a barrier, adds those of the earlier warps and passes. Returns the picks of the tile. */
KL_DEVICE unsigned kl_count_in_tile(kl_slots slots, const kl_warp_picks *of_warps)
{
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const kl_warp_picks of_lane = lane < KL_THREADS / 32 ? of_warps[lane] : kl_warp_picks{};
    unsigned picks = 0;
#pragma unroll
    for (int i = 0; i < KL_PAIRS; i++) {
        const unsigned of_all = kl_sum_warp(of_lane.pairs[i]);
        const unsigned before_passes = picks * 0x10001 + (of_all << 16);
        slots[i] += before_passes + kl_sum_warp(lane < warp ? of_lane.pairs[i] : 0);
        picks = (before_passes + of_all) >> 16;
    }
    return picks;
}

/* A store and an add under one predicate, which the compiler would not find by itself. */
#define KL_PUSH_IF(type)                                                                           \
    "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p st.shared." type " [%0], %2; @p add.u32 %0, %0, "    \
    "%3; }"

template <int SIZE>
KL_DEVICE void kl_push_if(unsigned condition, unsigned &to, kl_bits bits)
{
    const unsigned low = bits;
    if constexpr (SIZE == 1)
        asm volatile(KL_PUSH_IF("u8") : "+r"(to) : "r"(condition), "r"(low), "n"(SIZE));
    else if constexpr (SIZE == 2)
        asm volatile(KL_PUSH_IF("u16") : "+r"(to) : "r"(condition), "r"(low), "n"(SIZE));
    else if constexpr (SIZE == 4)
        asm volatile(KL_PUSH_IF("u32") : "+r"(to) : "r"(condition), "r"(low), "n"(SIZE));
    else
        asm volatile(KL_PUSH_IF("u64") : "+r"(to) : "r"(condition), "l"(bits), "n"(SIZE));
}

/* Packs bits_of(u, j) for each pick. */
template <int SIZE, typename Bits>
KL_DEVICE void kl_pack(const kl_array &output, kl_mask picked, const kl_slots slots, Bits bits_of)
{
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
        const unsigned short slot = slots[u / 2] >> u % 2 * 16;
        unsigned to = __cvta_generic_to_shared(kl_shared) + output.stage + slot * SIZE;
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++)
            kl_push_if<SIZE>(kl_has_bit(picked, u * KL_WIDTH + j), to, bits_of(u, j));
    }
}

/* The thread's first unit of a run at `address`, such that each warp writes whole cache lines. */
template <int UNIT>
KL_DEVICE int kl_first_unit(unsigned address)
{
    return (threadIdx.x - address % 128 / UNIT) % KL_THREADS;
}

/* Writes the packed bytes from byte `start` of the output on: as vectors, but for the two ends. */
KL_DEVICE void kl_deliver_bytes(const kl_array &output, long long start, unsigned length)
{
    const char *from = kl_shared + output.stage;
    const long long address = output.origin + start;
    char *to = kl_global(address);
    const unsigned head = min((unsigned)-address % 16, length);
    const unsigned vectors = (length - head) / 16;
    const unsigned loose = threadIdx.x + (threadIdx.x < head ? 0 : vectors * 16);
    if (loose < length)
        to[loose] = from[loose];
#pragma unroll 1
    for (unsigned i = kl_first_unit<16>(address + head); i < vectors; i += KL_THREADS) {
        kl_window<16> window;
        kl_read_aligned<32>(window.words, from + i * 16);
        kl_window_slide<1>(window, head);
        kl_write_aligned<16>(to + head + i * 16, window.words);
    }
}

/* Positions are packed as distances from their tile's bound. */
KL_DEVICE void kl_deliver_positions(const kl_array &output, long long start, unsigned picks,
                                    long long bound)
{
    const short *distances = (const short *)(kl_shared + output.stage);
    const long long address = output.origin + start * 8;
#pragma unroll 1
    for (unsigned i = kl_first_unit<8>(address); i < picks; i += KL_THREADS)
        kl_store(address + i * 8, 8, bound + distances[i]);
}
