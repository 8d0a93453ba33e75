/*
 * The spliced body: loads and computes one thread's share of a tile. The emitter has defined
 * kl_evaluate() for one element, and these lists:
 *
 *     KL_INPUTS(X)   X(number, type, is an index) for each input
 *     KL_RESULTS(X)  X(number, type) for each result
 */

typedef struct kl_arrays {
    kl_array at[KL_ARRAY_COUNT];
} kl_arrays;

template <typename T>
KL_DEVICE T kl_value_of(kl_bits bits)
{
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

#define KL_DECLARE(n, type, is_index) kl_chunks<sizeof(type), is_index> in##n;
#define KL_START(n, type, is_index) kl_read_start(in##n, walk, arrays.at[n], share);
#define KL_STAGE(n, type, is_index)                                                                \
    if (!is_index && arrays.at[n].access == KL_ACCESS_STAGED)                                      \
        in##n.staged = kl_stage<sizeof(type)>(walk, arrays.at[n], share);
#define KL_FINISH(n, type, is_index) kl_read_finish(in##n, walk, arrays.at[n], share);
#define KL_ARGUMENT(n, type, is_index)                                                             \
    , kl_value_of<type>(kl_get<sizeof(type)>(in##n.at[u].words, j))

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
#if KL_VARIANT == KL_TILED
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
