/* The evaluator's core: runs a script's steps over one thread's elements, by the rows of ops.h. */

typedef unsigned kl_registers[KL_CELL_WORDS];

/* Addresses in shared memory, from which a thread counts its own cells and the constants'. */
struct kl_cells {
    unsigned own, constants;

    KL_METHOD kl_cells(const kl_script &script)
    {
        const unsigned start = __cvta_generic_to_shared(kl_shared);
        own = start + script.constant_count * KL_CELL_BYTES + threadIdx.x * script.thread_bytes;
        constants = start - KL_FIRST_CONSTANT * KL_CELL_BYTES;
    }
    KL_METHOD char *writable(unsigned cell) const
    {
        return (char *)__cvta_shared_to_generic(own + cell * KL_CELL_BYTES);
    }
    KL_METHOD const char *operator[](unsigned cell) const
    {
        const unsigned first = cell < KL_FIRST_CONSTANT ? own : constants;
        return (const char *)__cvta_shared_to_generic(first + cell * KL_CELL_BYTES);
    }
};

KL_DEVICE void kl_fetch(kl_registers &words, const char *cell)
{
    kl_read_aligned<KL_CELL_BYTES>(words, cell);
}

template <int BYTES = KL_CELL_BYTES>
KL_DEVICE void kl_save(const unsigned *words, char *cell)
{
    if (BYTES == 4)
        *(unsigned *)cell = words[0];
    if (BYTES == 8)
        *(uint2 *)cell = {words[0], words[1]};
#pragma unroll
    for (int i = 0; i < BYTES / 16; i++, words += 4)
        ((uint4 *)cell)[i] = {words[0], words[1], words[2], words[3]};
}

/* For the whole block, before anything else. */
KL_DEVICE void kl_spread_constants(const kl_script &script)
{
#pragma unroll 1
    for (int i = threadIdx.x; i < script.constant_count * KL_CELL_WORDS; i += KL_THREADS)
        ((unsigned *)kl_shared)[i] = script.constants[i / KL_CELL_WORDS];
}

#define KL_APART static __device__ __noinline__

/*
 * Hides which function is called. The assembler would otherwise share one set of registers between
 * caller and callee, and spill the caller's for good to suit the callee's greediest branch.
 */
template <typename Function>
KL_DEVICE Function *kl_apart(Function *function)
{
    return (Function *)((kl_bits)function + blockIdx.z); /* Which is 0. */
}

template <typename T>
KL_DEVICE kl_bits kl_extended(T value)
{
    return sizeof(T) < 4 ? (unsigned)value : kl_bits_of(value);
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

/* ---- Slow steps ------------------------------------------------------------------------------ */

#define KL_NAME_ROW(name, ...) KL_ROW_##name,
enum { KL_OPS(KL_NAME_ROW) };

#define KL_OR_IS(name, ...) || row == KL_ROW_##name
#define KL_OR_IS_OF(T) || (row >= KL_ROW_eq_##T && row <= KL_ROW_##T##_to_f64)
KL_DEVICE constexpr bool kl_is_slow(int row)
{
    return !(false KL_QUICK_ROWS(KL_OR_IS, KL_OR_IS, KL_OR_IS) KL_TWIN_ROWS(KL_OR_IS)
                 KL_NARROW_TYPES(KL_OR_IS_OF));
}

template <auto ROW>
KL_DEVICE void kl_apply_slowly(const char *const (&operands)[3], char *results)
{
    /* Threads 8 apart share their banks, so they take the words in different orders. */
    const int twist = threadIdx.x / 8 % 4 * 4;
#pragma unroll 1
    for (int i = 0; i < KL_CELL_BYTES; i += 4) {
        const int byte = i ^ twist;
        const auto result = kl_call_row(ROW, [&](int n, int size) {
            const char *low = operands[n] + byte;
            const kl_bits high = size == 8 ? kl_read_element<4>(low + KL_CELL_BYTES) : 0;
            return kl_read_element<4>(low) | high << 32;
        });
        kl_write_element<4>(results + byte, kl_extended(result));
        if (sizeof result == 8)
            kl_write_element<4>(results + byte + KL_CELL_BYTES, kl_bits_of(result) >> 32);
    }
}

#define KL_SLOW_CASE(name, ...)                                                                    \
    case KL_ROW_##name:                                                                            \
        if constexpr (kl_is_slow(KL_ROW_##name))                                                   \
            kl_apply_slowly<kl_##name>(operands, results);                                         \
        break;

/* A step in registers. Left to itself, the compiler would read it byte by byte. */
struct kl_packed_step {
    unsigned words[2];

    KL_METHOD kl_packed_step(const kl_script_step &step)
    {
        kl_read_aligned<sizeof step>(words, (const char *)&step);
    }
    KL_METHOD unsigned byte(int at) const { return __byte_perm(words[at / 4], 0, 0x4440 + at % 4); }
    KL_METHOD unsigned action() const { return words[0] & 0xffff; }
    KL_METHOD unsigned operand(int n) const { return byte(2 + n); }
    KL_METHOD unsigned result() const { return byte(5); }
    KL_METHOD unsigned input() const { return byte(6); }
};

KL_APART void kl_step_slowly(kl_packed_step step, kl_cells cells)
{
    const char *const operands[3] = {cells[step.operand(0)], cells[step.operand(1)],
                                     cells[step.operand(2)]};
    char *results = cells.writable(step.result());
    switch (step.action() - KL_SLOW) {
        KL_OPS(KL_SLOW_CASE)
    }
}

/* ---- Quick steps ----------------------------------------------------------------------------- */

/* Where a thread's inputs are. */
typedef struct kl_feed {
    long long position; /* Of its first chunk. */
    unsigned direct;    /* A bit for each array that needs no walk. The other inputs are at home. */
} kl_feed;

/* If the size were a constant here, the compiler would keep offsets for each size in registers. */
KL_DEVICE char *kl_direct_chunk(const kl_array &array, long long position, int u)
{
    const unsigned size = (unsigned)array.step;
    return kl_global(array.origin + position * size) +
           (kl_bits)(KL_THREADS * size) * (u * KL_WIDTH);
}

/* An element's low word. A dot product extends a byte in one instruction, off the busiest pipe. */
template <typename T>
KL_DEVICE unsigned kl_word_at(const unsigned *words, int i)
{
    if (sizeof(T) > 1)
        return kl_extended((T)kl_get<sizeof(T)>(words, i));
    return (T)-1 < 0 ? __dp4a((int)words[i / 4], 1 << i % 4 * 8, 0)
                     : __dp4a(words[i / 4], 1u << i % 4 * 8, 0u);
}

template <typename T>
KL_DEVICE void kl_load(kl_registers &a, kl_packed_step step, kl_cells cells, kl_feed feed,
                       const kl_arrays &arrays)
{
    enum { SIZE = sizeof(T), CHUNK_BYTES = SIZE * KL_WIDTH };
    unsigned words[SIZE * KL_CELL_WORDS / 4];
    char *home = cells.writable(step.operand(2));
    if (feed.direct >> step.input() & 1) {
#pragma unroll
        for (int u = 0; u < KL_UNROLL; u++)
            kl_read_aligned<CHUNK_BYTES>(
                words + u * CHUNK_BYTES / 4,
                kl_direct_chunk(arrays.at[step.input()], feed.position, u));
    } else {
        kl_read_aligned<sizeof words>(words, home);
    }
#pragma unroll
    for (int i = 0; i < KL_CELL_WORDS; i++)
        a[i] = kl_word_at<T>(words, i);
    if (SIZE == 8) {
        kl_save(a, home);
#pragma unroll
        for (int i = 0; i < KL_CELL_WORDS; i++)
            a[i] = kl_get<SIZE>(words, i) >> 32;
        kl_save(a, home + KL_CELL_BYTES);
    }
}

/* Few rows have a third operand, so they fetch it themselves. */
template <auto ROW, bool IS_SWAPPED>
KL_DEVICE void kl_apply_quickly(kl_registers &a, const kl_registers &b, const char *third)
{
    kl_registers c;
    kl_fetch(c, third);
#pragma unroll
    for (int i = 0; i < KL_CELL_WORDS; i++)
        a[i] = kl_extended(kl_call_row(ROW, [&](int n, int) {
            return n == 2 ? c[i] : n == IS_SWAPPED ? a[i] : b[i];
        }));
}

KL_DEVICE kl_mask kl_mask_of(const kl_registers &passes)
{
    kl_mask mask = 0;
#pragma unroll
    for (int i = 0; i < KL_CELL_WORDS; i++)
        mask += passes[i] << i;
    return mask;
}

#define KL_LOAD_CASE(action, T)                                                                    \
    case action:                                                                                   \
        kl_load<T>(a, step, cells, feed, work.arrays);                                             \
        break;
#define KL_ROW_CASE(action, name, is_swapped)                                                      \
    case action:                                                                                   \
        kl_apply_quickly<kl_##name, is_swapped>(a, b, cells[step.operand(2)]);                     \
        break;
#define KL_QUICK_CASE(name) KL_ROW_CASE(KL_QUICK_##name, name, false)
#define KL_BOTH_CASES(name) KL_QUICK_CASE(name) KL_ROW_CASE(KL_SWAPPED_##name, name, true)

/* Returns the elements that pass the test. The values are left in their homes. */
KL_DEVICE kl_mask kl_interpret(const kl_work &work, kl_feed feed)
{
    const kl_script &script = work.uniforms;
    const kl_cells cells = script;
    kl_registers a = {}, b = {};
#pragma unroll 1
    for (int next = 0;; next++) {
        const kl_packed_step step = script.steps[next];
        if (step.action() >= KL_SLOW) {
            kl_apart(kl_step_slowly)(step, cells);
            /* So that they need not survive the call. */
            memset(a, 0, sizeof a);
            memset(b, 0, sizeof b);
            continue;
        }
        if (step.operand(0) != KL_NO_CELL)
            kl_fetch(a, cells[step.operand(0)]);
        if (step.operand(1) != KL_NO_CELL)
            kl_fetch(b, cells[step.operand(1)]);
        switch (step.action()) {
        case KL_END:
            return kl_first_bits(KL_CELL_WORDS);
        case KL_END_WITH_TEST:
            return kl_mask_of(a);
        case KL_LOAD_64:
            kl_load<kl_u64>(a, step, cells, feed, work.arrays);
            memset(b, 0, sizeof b);
            break;
            KL_LOAD_CASE(KL_LOAD_I8, kl_i8)
            KL_LOAD_CASE(KL_LOAD_U8, kl_u8)
            KL_LOAD_CASE(KL_LOAD_I16, kl_i16)
            KL_LOAD_CASE(KL_LOAD_U16, kl_u16)
            KL_LOAD_CASE(KL_LOAD_32, kl_u32)
            KL_QUICK_ROWS(KL_QUICK_CASE, KL_QUICK_CASE, KL_BOTH_CASES)
        default:
            __builtin_unreachable();
        }
        if (step.result() != KL_NO_CELL)
            kl_save(a, cells.writable(step.result()));
    }
}
