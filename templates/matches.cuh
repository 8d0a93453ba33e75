/* The reducers of matches: a count, and a search along an axis. combine.cuh has their contract. */

struct kl_counter {
    kl_hits passed;
    kl_bits count = 0;

    KL_METHOD void take(int bit, bool, const kl_results &results)
    {
        passed.add(bit, KL_TEST(results));
    }
    template <typename Step>
    KL_METHOD void settle(const kl_tally &, const Step &step)
    {
        count += __popcll(passed.drain() & step.real);
    }
    KL_METHOD kl_bits total() { return count; }
    KL_METHOD void merge(kl_bits other) { count += other; }
    template <typename Address>
    KL_METHOD void write(const kl_work &work, const kl_tally &, Address address_of)
    {
        kl_store(address_of(kl_output(work, 0)), 8, count);
    }
};

struct kl_finder {
    kl_hits passed;
    kl_bits rank = 0;

    KL_METHOD void take(int bit, bool, const kl_results &results)
    {
        passed.add(bit, KL_TEST(results));
    }
    template <typename Step>
    KL_METHOD void settle(const kl_tally &tally, const Step &step)
    {
        const kl_question &question = tally.question;
        if (const kl_mask hits = (passed.drain() ^ (question.wanted ? 0 : (kl_mask)-1)) & step.real)
            merge(kl_rank(question, step.count,
                          kl_position_of(step.share, kl_best_bit(question, hits))));
    }
    KL_METHOD kl_bits total() { return rank; }
    KL_METHOD void merge(kl_bits other) { rank = max(rank, other); }
    template <typename Address>
    KL_METHOD void write(const kl_work &work, const kl_tally &tally, Address address_of)
    {
        const kl_array &output = kl_output(work, 0);
        const kl_question &question = tally.question;
        kl_store(address_of(output), output.size,
                 kl_answer(question.report, question.backward, work.walk.axis.length, rank));
    }
};
