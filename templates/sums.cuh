/* The reducer of sums. Terms go into a cheap partial sum, and that now and then into a wide one. */

template <typename T>
struct kl_integer_sum {
    typedef kl_bits Total;
    unsigned narrow = 0; /* Only for terms of up to 16 bits. */
    Total wide = 0;

    KL_METHOD void add(bool is_real, T value)
    {
        if (sizeof(T) < 4)
            kl_add_if(is_real, narrow, value);
        else if (is_real)
            wide += value;
    }
    KL_METHOD void flush() { wide = total(), narrow = 0; }
    KL_METHOD Total total() { return wide + (int)narrow; }
    KL_DEVICE void merge(Total &total, Total other) { total += other; }
    KL_DEVICE void write(Total total, long long address, int) { kl_store(address, 8, total); }
};

/*
 * Kahan's compensation keeps a thread's long run as accurate as the tree over the threads: what a
 * flush rounds away begins the next partial sum.
 */
template <typename T>
struct kl_float_sum {
    typedef T Total;
    T partial = 0, flushed = 0;

    KL_METHOD void add(bool is_real, T value)
    {
        if (is_real)
            partial += value;
    }
    KL_METHOD void flush()
    {
        const T sum = total();
        partial = isfinite(sum) ? partial - (sum - flushed) : 0;
        flushed = sum;
    }
    KL_METHOD Total total() { return flushed + partial; }
    KL_DEVICE void merge(Total &total, Total other) { total += other; }
    KL_DEVICE void write(Total total, long long address, int)
    {
        kl_store(address, sizeof total, kl_bits_of(total));
    }
};

/* Fixed point is summed exactly, and rounded once. */
template <typename T>
struct kl_fixed_sum {
    typedef kl_wide Total;
    long long narrow = 0; /* Only for terms of up to 32 bits. */
    Total wide = {};

    KL_METHOD void add(bool is_real, T value)
    {
        if (is_real && sizeof(T) < 8)
            narrow += value;
        else if (is_real)
            merge(wide, {value < 0 ? ~0ull : 0, (kl_bits)value});
    }
    KL_METHOD void flush() { merge(wide, {(kl_bits)(narrow >> 63), (kl_bits)narrow}), narrow = 0; }
    KL_METHOD Total total() { return flush(), wide; }
    KL_DEVICE void merge(Total &total, Total other) { total = kl_wide_add(total, other); }
    KL_DEVICE void write(Total total, long long address, int fraction_bits)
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
#define KL_ONE_MORE(n, Sum) +1
#define KL_DECLARE_SUM(n, Sum) Sum sum##n;
#define KL_DECLARE_TOTAL(n, Sum) typename Sum::Total of##n;
#define KL_ADD(n, Sum) sum##n.add(is_real, results.out##n);
#define KL_FLUSH(n, Sum) sum##n.flush();
#define KL_TOTAL(n, Sum) sum##n.total(),
#define KL_MERGE(n, Sum) Sum::merge(total.of##n, other.of##n);
#define KL_WRITE_SUM(n, Sum) Sum::write(total.of##n, addresses[n], kl_output(work, n).format);

template <typename Chosen = void>
struct kl_sums {
    enum { OUTPUTS = KL_SUMS(KL_ONE_MORE) };
    struct Total {
        KL_SUMS(KL_DECLARE_TOTAL)
    };
    KL_SUMS(KL_DECLARE_SUM)

    KL_METHOD void take(int, bool is_real, const kl_results &results) { KL_SUMS(KL_ADD); }
    template <typename Step>
    KL_METHOD void settle(const kl_tally &, const Step &)
    {
    }
    KL_METHOD void flush() { KL_SUMS(KL_FLUSH); }
    KL_METHOD Total total() { return {KL_SUMS(KL_TOTAL)}; }
    KL_DEVICE void merge(Total &total, const Total &other) { KL_SUMS(KL_MERGE); }
    KL_DEVICE void write(const Total &total, const kl_work &work, const kl_tally &,
                         const long long *addresses)
    {
        KL_SUMS(KL_WRITE_SUM);
    }
};
