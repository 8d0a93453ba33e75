/* The evaluator's reducer, which acts as the one of KL_SCRIPT_REDUCERS that the launch chose. */

/* Room for any reducer, or any total. */
template <int WORDS>
struct kl_box {
    kl_bits words[WORDS];

    template <typename T>
    KL_METHOD void put(const T &content)
    {
        static_assert(sizeof content <= sizeof words, "the box is too small");
        memcpy(words, &content, sizeof content);
    }
    template <typename T>
    KL_METHOD T as() const
    {
        T content;
        memcpy(&content, words, sizeof content);
        return content;
    }
};

/* Runs statements with `Reducer` as the chosen type, and `Own` as that of its total. */
#define KL_AS_CHOSEN(...)                                                                          \
    switch (kl_chosen_reducer) {                                                                   \
        KL_SCRIPT_REDUCERS(KL_REDUCER_CASE, __VA_ARGS__)                                           \
    }
#define KL_REDUCER_CASE(number, Type, ...)                                                         \
    case number: {                                                                                 \
        typedef Type Reducer;                                                                      \
        typedef decltype(Reducer().total()) Own;                                                   \
        __VA_ARGS__;                                                                               \
        break;                                                                                     \
    }

struct kl_any_reducer {
    enum { OUTPUTS = 1 };
    typedef kl_box<2> Total;
    kl_box<4> state = {};
    kl_value value; /* The elements of a step are taken together, at its end. */
    kl_mask passed = 0;

    KL_METHOD kl_any_reducer() { KL_AS_CHOSEN(state.put(Reducer())); }
    KL_METHOD void take(int bit, bool, const kl_results &results)
    {
        KL_ADD_HIT(passed, bit, results.passes);
        value = results.source;
    }
    KL_METHOD void flush() {} /* Each step ends with one. */
    template <typename Reducer, typename Step>
    KL_METHOD void settle_as(Reducer reducer, const kl_tally &tally, const Step &step)
    {
        kl_each_result(value, passed, [&](int bit, const kl_results &results) {
            reducer.take(bit, kl_has_bit(step.real, bit), results);
        });
        reducer.settle(tally, step);
        reducer.flush();
        state.put(reducer);
    }
    template <typename Step>
    KL_METHOD void settle(const kl_tally &tally, const Step &step)
    {
        KL_AS_CHOSEN(settle_as(state.as<Reducer>(), tally, step));
    }
    KL_METHOD Total total()
    {
        Total total = {};
        KL_AS_CHOSEN(total.put(state.as<Reducer>().total()));
        return total;
    }
    KL_DEVICE void merge(Total &total, const Total &other)
    {
        KL_AS_CHOSEN(auto merged = total.as<Own>(); Reducer::merge(merged, other.as<Own>());
                     total.put(merged));
    }
    KL_DEVICE void write(const Total &total, const kl_work &work, const kl_tally &tally,
                         const long long *addresses)
    {
        KL_AS_CHOSEN(Reducer::write(total.as<Own>(), work, tally, addresses));
    }
};
