/* What a reduction means: the partials of a bundle of lines, from the first term to the answers. */
#ifndef KL_CPU_TALLY_H
#define KL_CPU_TALLY_H

#include "cpu/code.h"

/* A tally is memory with partials for each of the program's results. This describes a call's. */
typedef struct kl_tallying {
    const kl_cpu_code *code;
    const kl_reduction *reduction;
    const kl_fold *folds[KERNLET_MAX_ARRAYS];
    int64_t capacity; /* In lines: a whole number of groups. */
    int64_t bytes;
    bool is_masked; /* An extreme with a filter, whose second result is searched for a kept term. */
    int32_t output_count;
} kl_tallying;

void kl_tallying_choose(kl_tallying *how, const kl_cpu_code *code, const kl_reduction *reduction,
                        int64_t most_lines);

static inline kl_partials kl_tally_partials(const kl_tallying *how, char *tally, int32_t result)
{
    kl_word *values = (kl_word *)tally + 2 * how->capacity * result;
    return (kl_partials){values, values + how->capacity};
}

void kl_tally_clear(const kl_tallying *how, char *tally, int64_t lines);
void kl_tally_merge(const kl_tallying *how, char *tally, char *later, int64_t lines);

/* Whether every line has a match for a search, or a term that an extreme's filter keeps. */
bool kl_tally_has_positions(const kl_tallying *how, char *tally, int64_t lines);

/*
 * Turns a result's partials into its output's elements, which spoils them. Returns where those lie,
 * densely and each of `*out_size` bytes.
 */
char *kl_tally_finish(const kl_tallying *how, char *tally, int32_t result, int64_t lines,
                      int32_t *out_size);

#endif
