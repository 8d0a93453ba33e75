/* The evaluator's core: runs a script's steps over one thread's cells, by the rows of ops.h. */

enum { KL_REGISTERS = 2 * KL_CELL_WORDS };
typedef unsigned kl_registers[KL_REGISTERS];

KL_DEVICE char *kl_own_cells(const kl_script &script)
{
    return kl_shared + threadIdx.x * script.thread_bytes;
}

KL_DEVICE void kl_fetch(kl_registers &words, const char *own, kl_cells cells)
{
    kl_read_aligned<KL_CELL_BYTES>(words, own + cells.first * KL_CELL_BYTES);
    kl_read_aligned<KL_CELL_BYTES>(words + KL_CELL_WORDS, own + cells.second * KL_CELL_BYTES);
}

KL_DEVICE void kl_save(const kl_registers &words, char *own, kl_cells cells)
{
#pragma unroll
    for (int i = 0; i < KL_REGISTERS; i += 4) {
        char *cell = own + (i < KL_CELL_WORDS ? cells.first : cells.second) * KL_CELL_BYTES;
        *(uint4 *)(cell + i * 4 % KL_CELL_BYTES) = {words[i], words[i + 1], words[i + 2],
                                                    words[i + 3]};
    }
}

template <typename Result, typename... Operands>
KL_DEVICE constexpr bool kl_is_quick(Result (*)(Operands...), int cost)
{
    return ((cost <= KL_QUICK_COST && sizeof(Result) < 8) && ... && (sizeof(Operands) < 8));
}

/* Calls a row with as many operands as it takes. bits_of(n, size) gives the bits of each. */
template <typename R, typename A, typename Bits>
KL_DEVICE R kl_call_row(R (*row)(A), Bits bits_of)
{
    return row(kl_from_bits<A>(bits_of(0, sizeof(A))));
}

template <typename R, typename A, typename B, typename Bits>
KL_DEVICE R kl_call_row(R (*row)(A, B), Bits bits_of)
{
    return row(kl_from_bits<A>(bits_of(0, sizeof(A))), kl_from_bits<B>(bits_of(1, sizeof(B))));
}

template <typename R, typename A, typename B, typename C, typename Bits>
KL_DEVICE R kl_call_row(R (*row)(A, B, C), Bits bits_of)
{
    return row(kl_from_bits<A>(bits_of(0, sizeof(A))), kl_from_bits<B>(bits_of(1, sizeof(B))),
               kl_from_bits<C>(bits_of(2, sizeof(C))));
}

#define KL_NAME_ROW(name, ...) KL_ROW_##name,
enum { KL_OPS(KL_NAME_ROW) };

/* ---- Slow steps: 8 elements, one after another, from cell to cell ---------------------------- */

typedef struct kl_source {
    const char *low, *high;
    kl_bits constant;
    bool is_constant;
} kl_source;

template <auto ROW, int COST>
KL_DEVICE void kl_apply_slowly(const kl_source (&sources)[3], char *low, char *high)
{
    if constexpr (!kl_is_quick(ROW, COST)) {
#pragma unroll 1
        for (int i = 0; i < KL_CELL_WORDS; i++) {
            /* Threads 8 apart share their banks, so they take the words in different orders. */
            const int byte = (i ^ threadIdx.x / 8 % 4) * 4;
            const auto result = kl_call_row(ROW, [&](int n, int size) {
                const kl_source &source = sources[n];
                if (source.is_constant)
                    return source.constant;
                const kl_bits above = size == 8 ? kl_read_element<4>(source.high + byte) : 0;
                return kl_read_element<4>(source.low + byte) | above << 32;
            });
            kl_write_element<4>(low + byte, kl_bits_of(result));
            if (sizeof result == 8)
                kl_write_element<4>(high + byte, kl_bits_of(result) >> 32);
        }
    }
}

#define KL_SLOW_CASE(name, arity, Result, A, B, C, cost, meaning)                                  \
    case KL_ROW_##name:                                                                            \
        return kl_apply_slowly<kl_##name, cost>(sources, low, high);

static __device__ __noinline__ void kl_step_slowly(const kl_script &script, kl_script_step step)
{
    char *own = kl_own_cells(script);
    kl_source sources[3];
#pragma unroll
    for (int n = 0; n < 3; n++) {
        const kl_cells cells = step.operands[n];
        const bool is_constant = cells.first == KL_CONSTANT_AT;
        sources[n] = {own + cells.first * KL_CELL_BYTES, own + cells.second * KL_CELL_BYTES,
                      is_constant ? script.constants[cells.second] : 0, is_constant};
    }
    char *low = own + step.result.first * KL_CELL_BYTES;
    char *high = own + step.result.second * KL_CELL_BYTES;
    switch (step.row) {
        KL_OPS(KL_SLOW_CASE)
    }
}

/* ---- Quick steps: 16 elements at once, in registers ------------------------------------------ */

/* Tells the compiler that nothing in the registers need be kept. */
KL_DEVICE void kl_discard(kl_registers &words)
{
#pragma unroll
    for (unsigned &word : words)
        asm volatile("" : "=r"(word));
}

KL_DEVICE void kl_fetch_operand(kl_registers &words, const kl_script &script, const char *own,
                                kl_cells cells)
{
    if (cells.first != KL_CONSTANT_AT) {
        kl_fetch(words, own, cells);
        return;
    }
    const unsigned constant = (unsigned)script.constants[cells.second];
#pragma unroll
    for (unsigned &word : words)
        word = constant;
}

/* Leaves the result in `a`. Few rows have a third operand, so they fetch it themselves. */
template <auto ROW, int ARITY, int COST>
KL_DEVICE void kl_apply_quickly(kl_registers &a, const kl_registers &b, const kl_script &script,
                                const char *own, kl_cells third)
{
    if constexpr (kl_is_quick(ROW, COST)) {
        kl_registers c;
        if (ARITY == 3)
            kl_fetch_operand(c, script, own, third);
#pragma unroll
        for (int i = 0; i < KL_REGISTERS; i++)
            a[i] = kl_bits_of(kl_call_row(ROW, [&](int n, int) {
                return n == 0 ? a[i] : n == 1 ? b[i] : c[i];
            }));
    }
}

#define KL_QUICK_CASE(name, arity, Result, A, B, C, cost, meaning)                                 \
    case KL_ROW_##name:                                                                            \
        kl_apply_quickly<kl_##name, arity, cost>(a, b, script, own, step.operands[2]);             \
        break;

/* Runs the quick steps from `next` on, and returns the first that is not. */
static __device__ __noinline__ int kl_step_quickly(const kl_script &script, int next)
{
    char *own = kl_own_cells(script);
    kl_registers a, b;
    kl_discard(a);
#pragma unroll 1
    for (kl_script_step step = script.steps[next], following; step.is_quick; step = following) {
        following = script.steps[++next];
        if (step.operands[1].first == KL_PREVIOUS)
            memcpy(b, a, sizeof b);
        else if (step.operands[1].first != KL_NO_CELL)
            kl_fetch_operand(b, script, own, step.operands[1]);
        else
            kl_discard(b);
        if (step.operands[0].first != KL_PREVIOUS)
            kl_fetch_operand(a, script, own, step.operands[0]);
        switch (step.row) {
            KL_OPS(KL_QUICK_CASE)
        }
        if (step.result.first != KL_NO_CELL)
            kl_save(a, own, step.result);
    }
    return next;
}

KL_DEVICE void kl_interpret(const kl_script &script)
{
#pragma unroll 1
    for (int next = 0; next < script.step_count;) {
        if (script.steps[next].is_quick)
            next = kl_step_quickly(script, next);
        else
            kl_step_slowly(script, script.steps[next++]);
    }
}
