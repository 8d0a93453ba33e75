/*
 * The spliced body: loads and computes one thread's share of a tile. The emitter has defined
 * kl_evaluate() for one element, and these lists:
 *
 *     KL_INPUTS(X)   X(number, type, kl_kind) for each input
 *     KL_RESULTS(X)  X(number, type) for each result
 *
 * The variant's walk says which positions make a share, and reads and writes them. Reading has a
 * start and a finish, so that the loads of all the inputs are in flight together.
 */

typedef struct kl_arrays {
    kl_array at[KL_ARRAY_COUNT];
} kl_arrays;

template <typename T>
KL_DEVICE T kl_value_at(const unsigned *words, int j)
{
    kl_bits bits = kl_get<sizeof(T)>(words, j);
    if constexpr (sizeof(T) == 1) {
        /* One instruction, off the busiest pipe, where a shift and a mask would be two on it. */
        const int byte = (T)-1 < 0 ? __dp4a((int)words[j / 4], 1 << j % 4 * 8, 0)
                                   : __dp4a(words[j / 4], 1u << j % 4 * 8, 0u);
        __builtin_assume(byte >= ((T)-1 < 0 ? -128 : 0));
        __builtin_assume(byte <= ((T)-1 < 0 ? 127 : 255));
        return byte;
    }
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T>
KL_DEVICE kl_bits kl_bits_of(T value)
{
    kl_bits bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

#define KL_DECLARE(n, type, kind) kl_chunks<sizeof(type), kind> in##n;
#define KL_START(n, type, kind) kl_read_start(in##n, walk, arrays.at[n], share);
#define KL_STAGE(n, type, kind)                                                                    \
    if (kind != KL_INDEX && arrays.at[n].access == KL_ACCESS_STAGED)                               \
        in##n.staged = kl_stage<sizeof(type)>(walk, arrays.at[n], share);
#define KL_FINISH(n, type, kind) kl_read_finish(in##n, walk, arrays.at[n], share);
#define KL_ARGUMENT(n, type, kind) , kl_value_at<type>(in##n.at[u].words, j)

/*
 * Calls take(u, j, results) for element j of each chunk u, in rising order. Positions outside the
 * array give results too, from arbitrary inputs: every operation is total, so that does no harm.
 */
template <typename Take>
KL_DEVICE void kl_compute(const kl_walk &walk, const kl_arrays &arrays, const kl_uniforms &uniforms,
                          const kl_share &share, Take take)
{
    KL_INPUTS(KL_DECLARE)
    KL_INPUTS(KL_START)
#if KL_IS_TILED
    KL_INPUTS(KL_STAGE)
    __syncthreads();
#endif
    KL_INPUTS(KL_FINISH)
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++) {
#pragma unroll
        for (int j = 0; j < KL_WIDTH; j++)
            take(u, j, kl_evaluate(uniforms KL_INPUTS(KL_ARGUMENT)));
    }
}
