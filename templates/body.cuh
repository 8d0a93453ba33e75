/*
 * The spliced body: loads and computes one thread's share of a tile. The emitter has defined
 * kl_evaluate() for one element, and these:
 *
 *     KL_INPUTS(X)        X(number, type, kl_kind) for each input
 *     KL_VALUES(X)        X(number, type) for each result that is stored or reduced
 *     KL_TEST(results)    whether an element matches, or the filter keeps it
 *
 * The variant's walk says which positions make a share, and reads and writes them. Reading has a
 * start and a finish, so that the loads of all the inputs are in flight together.
 */

/* A byte stays an int: given it as a byte, the compiler would extend it again. */
template <typename T>
KL_DEVICE auto kl_value_at(const unsigned *words, int j)
{
    if constexpr (sizeof(T) == 1)
        return kl_extended_byte<T>(words, j);
    else
        return kl_from_bits<T>(kl_get<sizeof(T)>(words, j));
}

#define KL_DECLARE(n, type, kind) kl_chunks<sizeof(type), kind> in##n;
#define KL_START(n, type, kind) kl_read_start(inputs.in##n, work.walk, work.arrays.at[n], share);
#define KL_STAGE(n, type, kind)                                                                    \
    if (kind != KL_INDEX && work.arrays.at[n].access == KL_ACCESS_STAGED)                          \
        inputs.in##n.pending = kl_stage<sizeof(type)>(work.walk, work.arrays.at[n], share);
#define KL_FINISH(n, type, kind) kl_read_finish(inputs.in##n, work.walk, work.arrays.at[n], share);
#define KL_ELEMENT(n, type, kind) , kl_value_at<type>(inputs.in##n.at[u].words, j)

/* The size of an output's elements; and a call of X that has it as a constant. */
#define KL_SIZE(n, type) sizeof(type)
#define KL_WITH_SIZE(X, n, type) X(sizeof(type), n, type)
#define KL_ADD_HIT(word, bit, passes) kl_add_if(passes, word, 1u << (bit))

struct kl_inputs {
    KL_INPUTS(KL_DECLARE)
};

/*
 * Calls take(bit, results) for each element of the share, in rising order. Positions outside the
 * array give results too, from arbitrary inputs: every operation is total, so that does no harm.
 */
template <typename Take>
KL_DEVICE void kl_compute(const kl_work &work, const kl_share &share, kl_inputs &inputs, Take take)
{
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
            take(u * KL_WIDTH + j, kl_evaluate(work.uniforms KL_INPUTS(KL_ELEMENT)));
    }
}

KL_DEVICE const kl_array &kl_output(const kl_work &work, int n)
{
    return work.arrays.at[KL_INPUT_COUNT + n];
}
