/* What the emitter would tell the templates about a program, as the evaluator knows it. */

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
    kl_bool passes;
};

/* The assembler would copy the interpreter into each kernel, so they all become parts of one. */
#undef KL_KERNEL
#undef KL_ARGUMENT
#undef KL_PART
#define KL_KERNEL KL_DEVICE void
#define KL_PART static __device__ __noinline__
#define KL_ARGUMENT(type) const type &

#define KL_VALUES(X) X(0, kl_u64)
#define KL_SUMS(X) X(0, Chosen)
#define KL_REDUCERS KL_SCRIPT_REDUCERS
#define KL_TEST(results) (results).passes
#define KL_HAS_TEST 1
#define KL_HAS_VALUES(work) ((work).uniforms.value_count > 0)

KL_DEVICE const kl_array &kl_output(const kl_work &work, int n)
{
    return work.arrays.at[work.uniforms.input_count + work.uniforms.chosen + n];
}
