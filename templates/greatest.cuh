/* The reducer of extremes: the first NaN, or else the first of the greatest values. */

template <typename T>
struct kl_greatest {
    enum { IS_FLOAT = (T)0.5 != 0, NONE = -1 };
    struct leader {
        T value;
        long long position;
    };

    leader best = {least(), NONE};
    int best_bit = NONE; /* In this step. */
    kl_hits kept;

    static KL_METHOD T least()
    {
        if constexpr (IS_FLOAT)
            return (T)kl_from_bits<float>(0xff800000);
        else
            return (T)-1 < 0 ? (T)(1ull << (sizeof(T) * 8 - 1)) : 0;
    }
    static KL_METHOD bool beats(T value, T other) { return !(value <= other) & (other == other); }

    KL_METHOD void take(int bit, bool is_real, const kl_results &results)
    {
        const T value = results.out0;
        if (is_real & (bool)KL_TEST(results) & beats(value, best.value))
            best.value = value, best_bit = bit;
        if (KL_HAS_TEST)
            kept.add(bit, KL_TEST(results));
    }
    template <typename Step>
    KL_METHOD void settle(const kl_tally &, const Step &step)
    {
        /* The least value of all beats nothing, yet may be all that there is. */
        const kl_mask candidates = KL_HAS_TEST ? kept.drain() & step.real : step.real;
        if (best_bit == NONE && best.position == NONE)
            best_bit = __ffsll(candidates) - 1;
        if (best_bit != NONE)
            best.position = kl_position_of(step.share, best_bit);
        best_bit = NONE;
    }
    KL_METHOD leader total() { return best; }
    KL_METHOD void merge(const leader &other)
    {
        const bool is_earlier = (kl_bits)other.position < (kl_bits)best.position;
        if (is_earlier ? !beats(best.value, other.value) : beats(other.value, best.value))
            best = other;
    }
    template <typename Address>
    KL_METHOD void write(const kl_work &work, const kl_tally &tally, Address address_of)
    {
        if (best.position == NONE) {
            tally.receipt.mailbox->is_empty = 1;
            return;
        }
        const kl_array &output = kl_output(work, 0);
        kl_bits bits = kl_bits_of(best.value);
        if (tally.is_reversed)
            bits ^= IS_FLOAT ? 1ull << (sizeof(T) * 8 - 1) : ~0ull;
        if (IS_FLOAT && output.format == KL_FORMAT_F16)
            bits = kl_f32_to_f16(kl_from_bits<float>(bits));
        if (IS_FLOAT && output.format == KL_FORMAT_BF16)
            bits >>= 16;
        kl_store(address_of(output), output.size, tally.gives_position ? best.position : bits);
    }
};
