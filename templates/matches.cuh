/* The reducers of matches: a count, and a search along an axis. combine.cuh has their contract. */

struct kl_matcher {
    enum { OUTPUTS = 1 };
    kl_hits passed;
    kl_bits so_far = 0; /* A count, or a rank. */

    KL_METHOD void take(int bit, bool, const kl_results &results)
    {
        passed.add(bit, KL_TEST(results));
    }
    KL_METHOD void flush() {}
    KL_METHOD kl_bits total() { return so_far; }
};

struct kl_counter : kl_matcher {
    template <typename Step>
    KL_METHOD void settle(const kl_tally &, const Step &step)
    {
        so_far += (unsigned)__popcll(passed.drain() & step.real);
    }
    KL_DEVICE void merge(kl_bits &total, kl_bits other) { total += other; }
    KL_DEVICE void write(kl_bits total, const kl_work &, const kl_tally &,
                         const long long *addresses)
    {
        kl_store(addresses[0], 8, total);
    }
};

struct kl_finder : kl_matcher {
    template <typename Step>
    KL_METHOD void settle(const kl_tally &tally, const Step &step)
    {
        const kl_question &question = tally.question;
        if (const kl_mask hits = (passed.drain() ^ (question.wanted ? 0 : (kl_mask)-1)) & step.real)
            merge(so_far, kl_rank(question, step.count,
                                  kl_position_of(step.share, kl_best_bit(question, hits))));
    }
    KL_DEVICE void merge(kl_bits &total, kl_bits other) { total = max(total, other); }
    KL_DEVICE void write(kl_bits total, const kl_work &work, const kl_tally &tally,
                         const long long *addresses)
    {
        const kl_question &question = tally.question;
        kl_store(addresses[0], kl_output(work, 0).size,
                 kl_answer(question.report, question.backward, work.walk.axis.length, total));
    }
};
