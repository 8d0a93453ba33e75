/* The reducers of extremes: the first NaN, or else the first of the greatest values. */

template <typename T>
struct kl_leader {
    enum { OUTPUTS = 1, IS_FLOAT = (T)0.5 != 0, IS_SIGNED = (T)-1 < 0, NONE = -1 };
    struct Total {
        decltype(T() + 0) value; /* A byte and its padding send NVRTC 13.0 into an endless loop. */
        long long position;
    };
    Total best = {least(), NONE};

    KL_DEVICE T least()
    {
        if constexpr (IS_FLOAT)
            return kl_from_bits<float>(0xff800000);
        else
            return IS_SIGNED ? (T)(1ull << (sizeof(T) * 8 - 1)) : 0;
    }
    KL_DEVICE bool beats(T value, T other) { return !(value <= other) & (other == other); }

    KL_METHOD void flush() {}
    KL_METHOD Total total() { return best; }
    KL_DEVICE void merge(Total &total, const Total &other)
    {
        const bool is_earlier = (kl_bits)other.position < (kl_bits)total.position;
        if (is_earlier ? !beats(total.value, other.value) : beats(other.value, total.value))
            total = other;
    }
    KL_DEVICE void write(const Total &total, const kl_work &work, const kl_tally &tally,
                         const long long *addresses)
    {
        if (KL_HAS_TEST && total.position == NONE) {
            tally.receipt.mailbox->is_empty = 1;
            return;
        }
        const kl_array &output = kl_output(work, 0);
        kl_bits bits = kl_bits_of(total.value);
        if (tally.is_reversed)
            bits ^= IS_FLOAT ? 1ull << (sizeof(T) * 8 - 1) : ~0ull;
        if (IS_FLOAT && output.format == KL_FORMAT_F16)
            bits = kl_f32_to_f16(kl_from_bits<float>(bits));
        if (IS_FLOAT && output.format == KL_FORMAT_BF16)
            bits >>= 16;
        /* Without a filter, no position means that every value is the least of its type. */
        kl_store(addresses[0], output.size, tally.gives_position ? max(total.position, 0ll) : bits);
    }
};

template <typename T, bool IS_NARROW = sizeof(T) < 4>
struct kl_greatest : kl_leader<T> {
    enum { NONE = kl_leader<T>::NONE };
    int best_bit = NONE; /* In this step. */
    kl_hits kept;

    KL_METHOD void take(int bit, bool is_real, const kl_results &results)
    {
        const T value = results.out0;
        T &best = this->best.value;
        const bool may_win = is_real & (bool)KL_TEST(results) & (best == best);
        if (may_win && !(value <= best))
            best = value, best_bit = bit;
        if (KL_HAS_TEST)
            kept.add(bit, KL_TEST(results));
    }
    template <typename Step>
    KL_METHOD void settle(const kl_tally &, const Step &step)
    {
        /* The least value of all beats nothing, yet may be all that a filter keeps. */
        if (KL_HAS_TEST && best_bit == NONE && this->best.position == NONE)
            best_bit = __ffsll(kept.drain() & step.real) - 1;
        if (best_bit != NONE)
            this->best.position = kl_position_of(step.share, best_bit);
        best_bit = NONE;
        kept = {};
    }
};

/*
 * A narrow value shares a key with its bit, so one max() finds both. The key's low byte is
 * LAST - bit, or SETTLED after its step, when only a greater value can pass it.
 */
template <typename T>
struct kl_greatest<T, true> : kl_leader<T> {
    enum { SHIFT = 32 - 8 * sizeof(T), LAST = 64, SETTLED = 255 };
    enum : unsigned { SIGN = 1u << 31, BIAS = kl_leader<T>::IS_SIGNED ? 0 : SIGN };
    int best_key = SIGN;

    KL_METHOD void take(int bit, bool is_real, const kl_results &results)
    {
        /* Left alone, the compiler spends three instructions where one can do. */
        asm("{ .reg .pred p; .reg .b32 key; setp.ne.u32 p, %3, 0; xor.b32 key, %1, %2;"
            "@p max.s32 %0, %0, key; }"
            : "+r"(best_key)
            : "r"((unsigned)results.out0 << SHIFT), "r"(BIAS + LAST - bit),
              "r"((unsigned)(is_real & (bool)KL_TEST(results))));
    }
    template <typename Step>
    KL_METHOD void settle(const kl_tally &, const Step &step)
    {
        const unsigned bit = LAST - (best_key & SETTLED);
        if (bit < LAST) {
            this->best = {(T)((best_key - BIAS) >> SHIFT), kl_position_of(step.share, bit)};
            best_key |= SETTLED;
        }
    }
};
