/* The evaluator's core: runs a script's steps over one thread's elements, by the rows of ops.h. */

typedef unsigned kl_registers[KL_CELL_WORDS];

/* Not `kl_shared` plus an offset, for which each step would ask the hardware where that is. */
KL_DEVICE char *kl_shared_at(unsigned address) { return (char *)__cvta_shared_to_generic(address); }

/*
 * Addresses in shared memory, from which a thread counts its own cells and the constants'. No loop
 * advances a pointer to them: NVRTC 13.0 can take for ever to settle which memory it points to.
 */
struct kl_cells {
    unsigned own, constants;

    KL_METHOD kl_cells(const kl_script &script)
    {
        const unsigned start = __cvta_generic_to_shared(kl_shared);
        own = start + script.constant_count * KL_CELL_BYTES + threadIdx.x * script.thread_bytes;
        constants = start - KL_FIRST_CONSTANT * KL_CELL_BYTES;
    }
    KL_METHOD unsigned address_of(unsigned cell) const
    {
        return (cell < KL_FIRST_CONSTANT ? own : constants) + cell * KL_CELL_BYTES;
    }
    KL_METHOD const char *operator[](unsigned cell) const { return kl_shared_at(address_of(cell)); }
    KL_METHOD char *writable(unsigned cell) const
    {
        return kl_shared_at(own + cell * KL_CELL_BYTES);
    }
};

KL_DEVICE void kl_fetch(kl_registers &words, const char *cell)
{
    kl_read_aligned<KL_CELL_BYTES>(words, cell);
}

template <int WORDS>
KL_DEVICE void kl_save(const unsigned (&words)[WORDS], char *address)
{
    if (WORDS == 1)
        *(unsigned *)address = words[0];
#pragma unroll
    for (int i = 0; i + 4 <= WORDS; i += 4)
        *(uint4 *)(address + i * 4) = {words[i], words[i + 1], words[i + 2], words[i + 3]};
}

/* For the whole block, before anything else. */
KL_DEVICE void kl_spread_constants(const kl_script &script)
{
#pragma unroll 1
    for (int i = threadIdx.x; i < script.constant_count * KL_CELL_WORDS; i += KL_THREADS)
        ((unsigned *)kl_shared)[i] = script.constants[i / KL_CELL_WORDS];
}

template <typename T>
KL_DEVICE kl_bits kl_extended(T value)
{
    return sizeof(T) < 4 ? (unsigned)value : kl_bits_of(value);
}

/* Calls a row with as many operands as it takes. bits_of(n) gives the bits of each. */
template <typename R, typename A, typename Bits>
KL_DEVICE R kl_call_row(R (*row)(A), Bits bits_of)
{
    return row(kl_from_bits<A>(bits_of(0)));
}

template <typename R, typename A, typename B, typename Bits>
KL_DEVICE R kl_call_row(R (*row)(A, B), Bits bits_of)
{
    return row(kl_from_bits<A>(bits_of(0)), kl_from_bits<B>(bits_of(1)));
}

template <typename R, typename A, typename B, typename C, typename Bits>
KL_DEVICE R kl_call_row(R (*row)(A, B, C), Bits bits_of)
{
    return row(kl_from_bits<A>(bits_of(0)), kl_from_bits<B>(bits_of(1)),
               kl_from_bits<C>(bits_of(2)));
}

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
    KL_METHOD bool reads_cells() const { return words[0] < 0xffff0000; }
    KL_METHOD bool has_sequel() const { return words[1] > 0xffffff; }
    KL_METHOD bool then(unsigned sequel) const { return words[1] & sequel << 24; }
    KL_METHOD unsigned input() const { return byte(6); }
};

/* ---- Slow steps ------------------------------------------------------------------------------ */

#define KL_NAME_ROW(name, ...) KL_ROW_##name,
enum { KL_OPS(KL_NAME_ROW) };

#define KL_OR_IS(name, ...) || row == KL_ROW_##name
#define KL_OR_IS_OF(T) || (row >= KL_ROW_eq_##T && row <= KL_ROW_##T##_to_f64)
KL_DEVICE constexpr bool kl_is_slow(int row)
{
    return !(false KL_QUICK_ROWS(KL_OR_IS, KL_OR_IS, KL_OR_IS, KL_OR_IS) KL_TWIN_ROWS(KL_OR_IS)
                 KL_NARROW_TYPES(KL_OR_IS_OF));
}

/* To COUNT elements, from this byte of the cells on. */
template <int COUNT, typename Result, typename... Operands>
KL_DEVICE void kl_apply_at(Result (*row)(Operands...), kl_packed_step step, kl_cells cells,
                           int byte)
{
    constexpr int sizes[] = {sizeof(Operands)...};
    unsigned lows[3][COUNT], highs[3][COUNT] = {};
#pragma unroll
    for (int n = 0; n < sizeof...(Operands); n++) {
        kl_read_aligned<COUNT * 4>(lows[n], cells[step.operand(n)] + byte);
        if (sizes[n] == 8)
            kl_read_aligned<COUNT * 4>(highs[n], cells[step.operand(n)] + KL_CELL_BYTES + byte);
    }
    unsigned low[COUNT], high[COUNT];
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
        const kl_bits bits = kl_extended(
            kl_call_row(row, [&](int n) { return lows[n][j] | (kl_bits)highs[n][j] << 32; }));
        low[j] = bits, high[j] = bits >> 32;
    }
    kl_save(low, cells.writable(step.result()) + byte);
    if (sizeof(Result) == 8)
        kl_save(high, cells.writable(step.result() + 1) + byte);
}

template <auto ROW, int COUNT>
static __device__ __noinline__ void kl_apply_slowly(kl_packed_step step, kl_cells cells)
{
    /* Threads 8 apart share their banks, so they take single words in different orders. */
    const int twist = COUNT == 1 ? threadIdx.x / 8 % 4 * 4 : 0;
#pragma unroll 1
    for (int byte = 0; byte < KL_CELL_BYTES; byte += COUNT * 4)
        kl_apply_at<COUNT>(ROW, step, cells, byte ^ twist);
}

typedef void kl_slow_step(kl_packed_step, kl_cells);

template <int NUMBER, auto ROW, int COST>
KL_DEVICE constexpr kl_slow_step *kl_slow_step_for()
{
    if constexpr (kl_is_slow(NUMBER))
        return kl_apply_slowly < ROW, COST <= 25 ? 4 : 1 > ;
    return nullptr;
}

/*
 * Called through a pointer, each saves just the registers that it needs. Around a direct call, the
 * assembler would spill the caller's for good, to suit the greediest row.
 */
#define KL_SLOW_STEP(name, arity, Result, A, B, C, cost, meaning)                                  \
    kl_slow_step_for<KL_ROW_##name, kl_##name, cost>(),
__constant__ kl_slow_step *const kl_slow_steps[] = {KL_OPS(KL_SLOW_STEP)};

/* ---- Quick steps ----------------------------------------------------------------------------- */

/* Where a thread's inputs are. */
typedef struct kl_feed {
    long long position; /* Of its first chunk. */
    unsigned direct;    /* A bit for each array that needs no walk. The other inputs are at home. */
    bool writes;
} kl_feed;

/* If the size were a constant here, the compiler would keep offsets for each size in registers. */
KL_DEVICE char *kl_direct_chunk(const kl_array &array, long long position, int u)
{
    const unsigned size = (unsigned)array.step;
    return kl_global(array.origin + position * size) +
           (kl_bits)(KL_THREADS * size) * (u * KL_WIDTH);
}

/* The threads divide between them a tile that some block will soon take. */
KL_DEVICE void kl_prefetch_ahead(const kl_array &array, const char *first_chunk)
{
    const unsigned ahead =
        gridDim.x * gridDim.y * KL_TILE + threadIdx.x * (KL_CELL_WORDS - KL_WIDTH);
    const unsigned bytes = ahead * (unsigned)array.step;
    const kl_bits address = __cvta_generic_to_global(first_chunk);
    if (array.high - (unsigned)address > bytes)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(address + bytes));
}

template <typename T>
KL_DEVICE void kl_load(kl_registers &a, kl_packed_step step, kl_cells cells, kl_feed feed,
                       const kl_arrays &arrays)
{
    enum { SIZE = sizeof(T), CHUNK_BYTES = SIZE * KL_WIDTH };
    char *home = cells.writable(step.operand(2));
    if (!(feed.direct >> step.input() & 1))
        return kl_fetch(a, home);

    const kl_array &array = arrays.at[step.input()];
    unsigned words[SIZE * KL_CELL_WORDS / 4];
#pragma unroll
    for (int u = 0; u < KL_UNROLL; u++)
        kl_read_aligned<CHUNK_BYTES>(words + u * CHUNK_BYTES / 4,
                                     kl_direct_chunk(array, feed.position, u));
    /* Wider elements, beside a map's stores, would crowd the cache. */
    if (SIZE <= 2 || (SIZE == 4 && !feed.writes))
        kl_prefetch_ahead(array, kl_direct_chunk(array, feed.position, 0));
#pragma unroll
    for (int i = 0; i < KL_CELL_WORDS; i++)
        a[i] = SIZE == 1 ? kl_extended_byte<T>(words, i) : kl_extended((T)kl_get<SIZE>(words, i));
    if (SIZE == 8) {
        kl_save(a, home);
#pragma unroll
        for (int i = 0; i < KL_CELL_WORDS; i++)
            a[i] = kl_get<SIZE>(words, i) >> 32;
        kl_save(a, home + KL_CELL_BYTES);
    }
}

/* For element i. other(i) is the operand that is not in `a`. */
template <auto ROW, bool IS_SWAPPED, typename Other>
KL_DEVICE auto kl_call_quickly(const kl_registers &a, Other other, int i)
{
    return kl_call_row(ROW, [&](int n) { return n == IS_SWAPPED ? a[i] : other(i); });
}

template <auto ROW, bool IS_SWAPPED, typename Other>
KL_DEVICE void kl_apply_quickly(kl_registers &a, Other other)
{
#pragma unroll
    for (int i = 0; i < KL_CELL_WORDS; i++)
        a[i] = kl_extended(kl_call_quickly<ROW, IS_SWAPPED>(a, other, i));
}

template <auto ROW, bool IS_SWAPPED, typename Other>
KL_DEVICE kl_mask kl_test_quickly(const kl_registers &a, Other other)
{
    unsigned mask = 0;
#pragma unroll
    for (int i = 0; i < KL_CELL_WORDS; i++)
        kl_add_if(kl_call_quickly<ROW, IS_SWAPPED>(a, other, i), mask, 1u << i);
    return mask;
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
#define KL_ROW_CASE(action, name, is_swapped, other)                                               \
    case action:                                                                                   \
        kl_apply_quickly<kl_##name, is_swapped>(a, other);                                         \
        break;
#define KL_TEST_CASE(action, name, is_swapped, other)                                              \
    case action + KL_AS_TEST:                                                                      \
        passed &= kl_test_quickly<kl_##name, is_swapped>(a, other);                                \
        break;
#define KL_TWO(CASE, action, name, is_swapped)                                                     \
    CASE(action, name, is_swapped, in_b) CASE(action + KL_WITH_CONSTANT, name, is_swapped, constant)

#define KL_UNARY_CASE(name) KL_ROW_CASE(KL_QUICK_##name, name, false, in_b)
#define KL_BINARY_CASES(name) KL_TWO(KL_ROW_CASE, KL_QUICK_##name, name, false)
#define KL_SWAPPED_CASES(name)                                                                     \
    KL_BINARY_CASES(name) KL_TWO(KL_ROW_CASE, KL_SWAPPED_##name, name, true)
#define KL_TEST_CASES(name) KL_TWO(KL_TEST_CASE, KL_QUICK_##name, name, false)
#define KL_SWAPPED_TEST_CASES(name)                                                                \
    KL_TEST_CASES(name) KL_TWO(KL_TEST_CASE, KL_SWAPPED_##name, name, true)

/* Returns the elements that pass the test. The values are left in their homes. */
KL_DEVICE kl_mask kl_interpret(const kl_work &work, kl_feed feed)
{
    const kl_script &script = work.uniforms;
    const kl_cells cells = script;
    kl_registers a = {}, b = {};
    kl_mask passed = kl_first_bits(KL_CELL_WORDS);
    /* A step that needs only the registers takes no branch but the switch and the loop's. */
    kl_packed_step following = script.steps[0];
#pragma unroll 1
    for (int next = 1;; next++) {
        const kl_packed_step step = following;
        if (step.reads_cells()) {
            if (step.action() >= KL_SLOW) {
                kl_slow_steps[step.action() - KL_SLOW](step, cells);
                if (step.then(KL_THEN_END))
                    return passed;
                /* So that they need not survive the call. */
                memset(a, 0, sizeof a);
                memset(b, 0, sizeof b);
                following = script.steps[next];
                continue;
            }
            if (step.operand(0) != KL_NO_CELL)
                kl_fetch(a, cells[step.operand(0)]);
            if (step.operand(1) != KL_NO_CELL)
                kl_fetch(b, cells[step.operand(1)]);
        }
        following = script.steps[next];
        const unsigned word = script.constants[step.operand(2)];
        const auto constant = [&](int) { return word; };
        const auto in_b = [&](int i) { return b[i]; };
        switch (step.action()) {
        case KL_NOTHING:
            break;
        case KL_LOAD_64:
            kl_load<kl_u64>(a, step, cells, feed, work.arrays);
            memset(b, 0, sizeof b);
            break;
            KL_LOAD_CASE(KL_LOAD_I8, kl_i8)
            KL_LOAD_CASE(KL_LOAD_U8, kl_u8)
            KL_LOAD_CASE(KL_LOAD_I16, kl_i16)
            KL_LOAD_CASE(KL_LOAD_U16, kl_u16)
            KL_LOAD_CASE(KL_LOAD_32, kl_u32)
            KL_QUICK_ROWS(KL_UNARY_CASE, KL_BINARY_CASES, KL_BINARY_CASES, KL_SWAPPED_CASES)
            KL_COMPARISONS(KL_TEST_CASES, KL_SWAPPED_TEST_CASES)
        default:
            __builtin_unreachable();
        }
        if (!step.has_sequel())
            continue;
        if (step.then(KL_THEN_SAVE))
            kl_save(a, cells.writable(step.result()));
        if (step.then(KL_THEN_TEST))
            passed &= kl_mask_of(a);
        if (step.then(KL_THEN_END))
            return passed;
    }
}
