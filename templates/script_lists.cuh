/* What the emitter would tell the templates about a program, as the evaluator knows it. */

typedef long long kl_addresses[KL_WIDTH];

/* Where a thread's part of a value lies. A narrow one has arbitrary high words. */
struct kl_value {
    unsigned low, high;

    kl_value() = default;
    KL_METHOD kl_value(const kl_script &script, int n)
    {
        low = kl_cells(script).address_of(script.homes[script.input_count + n]);
        high = low + (script.wide_values >> n & 1) * KL_CELL_BYTES;
    }
};

/* One element's value, as whichever type a reducer takes, and its test. */
struct kl_results {
    struct {
        kl_bits bits;
        template <typename T>
        KL_METHOD operator T() const
        {
            return kl_from_bits<T>(bits);
        }
    } out0;
    unsigned passes;
    kl_value source;
};

template <typename Take>
KL_DEVICE void kl_each_result(kl_value value, kl_mask passed, Take take)
{
    kl_registers low, high;
    kl_fetch(low, kl_shared_at(value.low));
    kl_fetch(high, kl_shared_at(value.high));
#pragma unroll
    for (int bit = 0; bit < KL_CELL_WORDS; bit++)
        take(bit, kl_results{{low[bit] | (kl_bits)high[bit] << 32}, passed >> bit & 1, value});
}

/* The assembler would copy the interpreter into each kernel, so they all become parts of one. */
#undef KL_KERNEL
#undef KL_ARGUMENT
#define KL_KERNEL KL_DEVICE void
#define KL_ARGUMENT(type) const type &

#define KL_INPUTS(X) /* The interpreter loads and prefetches them. */
#define KL_VALUES(X) X(0, kl_u64)
#define KL_SOURCE_0 kept0
#define KL_SUMS(X) X(0, Chosen)
#define KL_SUMS_FLOATS 0 /* It may, but only the launch knows. */
#define KL_REDUCER kl_any_reducer
#define KL_TEST(results) (results).passes
#define KL_TURN_TILES KL_SCRIPT_TURN_TILES
#define KL_HAS_TEST 1
#define KL_HAS_VALUES(work) ((work).uniforms.value_count > 0)

/* A value takes 8 bytes, whatever its output's size. */
#define KL_SIZE(n, type) kl_output(work, n).size
#define KL_WITH_SIZE(X, n, type)                                                                   \
    KL_SIZE(n, type) == 1   ? X(1, n, type)                                                        \
    : KL_SIZE(n, type) == 2 ? X(2, n, type)                                                        \
    : KL_SIZE(n, type) == 4 ? X(4, n, type)                                                        \
                            : X(8, n, type)

/* The tests come from a mask, and in this form the compiler can see that. */
#define KL_ADD_HIT(word, bit, passes) word = ((bit) ? word : 0) | (passes) << (bit)

__shared__ int kl_chosen_reducer; /* Of KL_SCRIPT_REDUCERS. */

KL_DEVICE const kl_array &kl_output(const kl_work &work, int n)
{
    return work.arrays.at[work.uniforms.input_count + work.uniforms.chosen + n];
}
