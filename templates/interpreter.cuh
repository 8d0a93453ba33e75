/* The evaluator's core: runs a script's steps over one thread's cells, by the rows of ops.h. */

enum { KL_REGISTERS = 2 * KL_CELL_WORDS };
typedef unsigned kl_registers[KL_REGISTERS];

KL_DEVICE char *kl_own_cells(const kl_script &script)
{
    return kl_shared + threadIdx.x * script.thread_bytes;
}

KL_DEVICE void kl_fetch(kl_registers &words, const char *own, kl_cells cells)
{
    kl_read_aligned<KL_CELL_WORDS * 4>(words, own + cells.first * (KL_CELL_WORDS * 4));
    kl_read_aligned<KL_CELL_WORDS * 4>(words + KL_CELL_WORDS,
                                       own + cells.second * (KL_CELL_WORDS * 4));
}

KL_DEVICE void kl_save_cell(char *own, int cell, const unsigned *words)
{
    uint4 *quads = (uint4 *)(own + cell * (KL_CELL_WORDS * 4));
    quads[0] = {words[0], words[1], words[2], words[3]};
    quads[1] = {words[4], words[5], words[6], words[7]};
}

KL_DEVICE void kl_save(const kl_registers &words, char *own, kl_cells cells)
{
    if (cells.first != KL_NO_CELL)
        kl_save_cell(own, cells.first, words);
    if (cells.second != KL_NO_CELL)
        kl_save_cell(own, cells.second, words + KL_CELL_WORDS);
}

KL_DEVICE void kl_fetch_operand(kl_registers &words, const kl_registers &previous,
                                const kl_script &script, const char *own, kl_cells cells)
{
    if (cells.first < KL_CONSTANT_AT) {
        kl_fetch(words, own, cells);
    } else if (cells.first == KL_CONSTANT_AT) {
        const unsigned low = script.constants[cells.second][0];
        const unsigned high = script.constants[cells.second][1];
#pragma unroll
        for (int i = 0; i < KL_REGISTERS; i++)
            words[i] = i < KL_CELL_WORDS ? low : high;
    } else if (cells.first == KL_PREVIOUS) {
#pragma unroll
        for (int i = 0; i < KL_REGISTERS; i++)
            words[i] = previous[i];
    }
}

/* Element i of some registers, as whichever type a row takes. */
struct kl_operand {
    const kl_registers &words;
    int i;

    template <typename T>
    KL_METHOD operator T() const
    {
        const kl_bits high = sizeof(T) == 8 ? words[i % KL_CELL_WORDS + KL_CELL_WORDS] : 0;
        return kl_from_bits<T>(words[i] | high << 32);
    }
};

template <typename Result, typename... Operands>
KL_DEVICE constexpr bool kl_is_narrow(Result (*)(Operands...))
{
    return ((sizeof(Result) < 8) && ... && (sizeof(Operands) < 8));
}

template <auto OPERATION, typename Result, typename... Operands>
static __device__ __noinline__ Result kl_called(Operands... operands)
{
    return OPERATION(operands...);
}

/* Only cheap rows are inlined for each element, or the evaluator would take minutes to compile. */
template <auto OPERATION, int COST, typename Result, typename... Operands>
KL_DEVICE Result kl_run_row(Result (*)(Operands...), kl_operand a, kl_operand b, kl_operand c)
{
    constexpr auto operation = COST > 7 ? kl_called<OPERATION, Result, Operands...> : OPERATION;
    if constexpr (sizeof...(Operands) == 1)
        return operation(a);
    else if constexpr (sizeof...(Operands) == 2)
        return operation(a, b);
    else
        return operation(a, b, c);
}

/* Leaves the result in `a`. */
template <auto OPERATION, int COST>
KL_DEVICE void kl_apply(kl_registers &a, const kl_registers &b, const kl_registers &c)
{
#pragma unroll
    for (int i = 0; i < (kl_is_narrow(OPERATION) ? KL_REGISTERS : KL_CELL_WORDS); i++) {
        const auto result = kl_run_row<OPERATION, COST>(OPERATION, {a, i}, {b, i}, {c, i});
        a[i] = (unsigned)kl_bits_of(result);
        if (sizeof result == 8)
            a[i % KL_CELL_WORDS + KL_CELL_WORDS] = kl_bits_of(result) >> 32;
    }
}

#define KL_NAME_ROW(name, ...) KL_ROW_##name,
enum { KL_OPS(KL_NAME_ROW) };

#define KL_APPLY_ROW(name, arity, Result, A, B, C, cost, meaning)                                  \
    case KL_ROW_##name:                                                                            \
        kl_apply<kl_##name, cost>(a, b, c);                                                        \
        break;

static __device__ __noinline__ void kl_interpret(const kl_script &script)
{
    char *own = kl_own_cells(script);
    kl_registers a = {};
    const kl_script_step *const end = script.steps + script.step_count;
#pragma unroll 1
    for (const kl_script_step *next = script.steps; next < end; next++) {
        const kl_script_step step = *next;
        kl_registers b, c;
        kl_fetch_operand(c, a, script, own, step.operands[2]);
        kl_fetch_operand(b, a, script, own, step.operands[1]);
        kl_fetch_operand(a, a, script, own, step.operands[0]);
        switch (step.row) {
            KL_OPS(KL_APPLY_ROW)
        }
        kl_save(a, own, step.result);
    }
}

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
