/* Collects a mask of the elements that pass a test, which are added in rising order. */

struct kl_hits {
    unsigned words[2] = {};

    KL_METHOD void add(int bit, unsigned passes) { KL_ADD_HIT(words[bit / 32], bit % 32, passes); }

    KL_METHOD kl_mask drain()
    {
        const kl_mask mask = words[0] | (kl_bits)words[1] << 32;
        words[0] = words[1] = 0;
        return mask;
    }
};

KL_DEVICE kl_bits kl_rank(const kl_question &question, long long count, long long position)
{
    return question.backward ? position + 1 : count - position;
}

/* The hit that a search meets first, among at least one. */
KL_DEVICE int kl_best_bit(const kl_question &question, kl_mask hits)
{
    return 63 - __clzll(question.backward ? hits : hits & -hits);
}
