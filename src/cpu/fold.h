/* The innermost loops of the reductions, which fold a block's terms into its lines' partials. */
#ifndef KL_CPU_FOLD_H
#define KL_CPU_FOLD_H

#include "layout/job.h"

#include <string.h>

typedef uint64_t kl_word __attribute__((may_alias));

#define KL_NOWHERE INT64_MAX

/*
 * What is known of some lines so far, in two words each:
 *
 *                  value                             extra
 *     integer sum  the low half of 128 bits          the high half
 *     float sum    a double                          the rounding errors in it, as a double
 *     greatest     an int64_t, uint64_t or double    its position, or KL_NOWHERE
 *     search       nothing                           the position, negated if it goes backward
 */
typedef struct kl_partials {
    kl_word *values, *extras;
} kl_partials;

/* A matrix with dense rows, at any address. */
typedef struct kl_terms {
    const char *data;
    int64_t rows, columns;
    int64_t pitch;    /* Bytes from row to row. */
    int64_t position; /* Of each line's first term here. */
    const kl_reduction *reduction;
} kl_terms;

/* Only a float sum depends on the order in which terms arrive. */
typedef struct kl_fold {
    void (*along_rows)(kl_partials lines, const kl_terms *terms);
    void (*down_columns)(kl_partials lines, const kl_terms *terms);
    void (*merge)(kl_partials lines, kl_partials others, int64_t count);
    uint64_t first_value, first_extra; /* Before any term. */
    /* Of the greatest: copies the terms, with the least value of their type where `keep` is 0. */
    void (*mask)(char *out, const char *terms, const char *keep, int64_t count);
} kl_fold;

/* The arrays are indexed by the terms' machine type. */
typedef struct kl_folds {
    kl_fold sums[KERNLET_F64 + 1]; /* Of 64-bit integers, only the low half is right. */
    kl_fold exact_sum_i64, exact_sum_u64;
    kl_fold greatest[KERNLET_F64 + 1];
    kl_fold search;
    void (*clear)(kl_partials lines, const kl_fold *fold, int64_t count);
    void (*add_errors)(kl_partials lines, int64_t count); /* Of a float sum, to its value. */
    void (*report)(kl_partials lines, const kl_reduction *search, int64_t count); /* As values. */
    bool (*has_positions)(kl_partials lines, int64_t count);
} kl_folds;

/* The nearest of `count` bools that the search wants, or NULL. */
static inline const char *kl_find_test(const char *tests, int64_t count, kl_search search)
{
    return search.backward ? memrchr(tests, search.wanted, (size_t)count)
                           : memchr(tests, search.wanted, (size_t)count);
}

#endif
