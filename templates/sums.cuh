/* The reducer of sums. Terms go into a cheap partial sum, and that now and then into a wide one. */

template <typename T>
struct kl_integer_sum {
    decltype(T() + 0) narrow = 0; /* Only for terms of up to 16 bits. */
    kl_bits total = 0;

    KL_METHOD void add(T value)
    {
        if (sizeof(T) < 4)
            narrow += value;
        else
            total += value;
    }
    KL_METHOD void flush() { total += narrow, narrow = 0; }
    KL_METHOD void merge(kl_bits other) { total += other; }
    KL_METHOD void write(long long address, int) { kl_store(address, 8, total); }
};

/* Kahan's compensation keeps a thread's long run as accurate as the tree over the threads. */
template <typename T>
struct kl_float_sum {
    T partial = 0, total = 0, lost = 0;

    KL_METHOD void add(T value) { partial += value; }
    KL_METHOD void flush() { merge(partial), partial = 0; }
    KL_METHOD void merge(T other)
    {
        const T wanted = other + lost, sum = total + wanted;
        lost = isfinite(sum) ? wanted - (sum - total) : 0;
        total = sum;
    }
    KL_METHOD void write(long long address, int)
    {
        kl_store(address, sizeof(T), kl_bits_of(total));
    }
};

struct kl_exact {
    kl_bits high, low;
};

/* Fixed point is summed exactly, and rounded once. */
template <typename T>
struct kl_fixed_sum {
    long long narrow = 0; /* Only for terms of up to 32 bits. */
    kl_exact total = {};

    KL_METHOD void add(T value)
    {
        if (sizeof(T) < 8)
            narrow += value;
        else
            merge({value < 0 ? ~0ull : 0, (kl_bits)value});
    }
    KL_METHOD void flush() { merge({(kl_bits)(narrow >> 63), (kl_bits)narrow}), narrow = 0; }
    KL_METHOD void merge(kl_exact other)
    {
        total.low += other.low;
        total.high += other.high + (total.low < other.low);
    }
    KL_METHOD void write(long long address, int fraction_bits)
    {
        const bool is_negative = (long long)total.high < 0;
        const kl_bits low = is_negative ? -total.low : total.low;
        const kl_bits high = is_negative ? ~total.high + !low : total.high;
        /* The top 64 bits round as the whole would, if their last shows that more were set. */
        const int dropped = 64 - __clzll(high);
        const kl_bits top =
            high ? high << (64 - dropped) | low >> 1 >> (dropped - 1) | (low << (64 - dropped) != 0)
                 : low;
        const double scale = kl_from_bits<double>((kl_bits)(1023 + dropped - fraction_bits) << 52);
        kl_store(address, 8, kl_bits_of((is_negative ? -scale : scale) * (double)top));
    }
};

/* KL_SUMS(X) gives X(number, sum) for each result. The evaluator's list names `Chosen`. */
#define KL_DECLARE_SUM(n, Sum) Sum sum##n;
#define KL_DECLARE_TOTAL(n, Sum) decltype(Sum::total) total##n;
#define KL_ADD(n, Sum) sum##n.add(results.out##n);
#define KL_FLUSH(n, Sum) sum##n.flush();
#define KL_TOTAL(n, Sum) sum##n.total,
#define KL_MERGE(n, Sum) sum##n.merge(other.total##n);
#define KL_WRITE_SUM(n, Sum)                                                                       \
    sum##n.write(address_of(kl_output(work, n)), kl_output(work, n).format);

template <typename Chosen = void>
struct kl_sums {
    struct totals {
        KL_SUMS(KL_DECLARE_TOTAL)
    };
    KL_SUMS(KL_DECLARE_SUM)

    KL_METHOD void take(int, bool is_real, const kl_results &results)
    {
        if (is_real) {
            KL_SUMS(KL_ADD)
        }
    }
    template <typename Step>
    KL_METHOD void settle(const kl_tally &, const Step &step)
    {
        if (step.is_due) {
            KL_SUMS(KL_FLUSH)
        }
    }
    KL_METHOD totals total()
    {
        KL_SUMS(KL_FLUSH)
        return {KL_SUMS(KL_TOTAL)};
    }
    KL_METHOD void merge(const totals &other) { KL_SUMS(KL_MERGE) }
    template <typename Address>
    KL_METHOD void write(const kl_work &work, const kl_tally &, Address address_of)
    {
        KL_SUMS(KL_FLUSH)
        KL_SUMS(KL_WRITE_SUM)
    }
};
