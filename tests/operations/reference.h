/* What each operation makes of one line of values, by the plainest loop. */
#ifndef TEST_REFERENCE_H
#define TEST_REFERENCE_H

#include "support/support.h"

/* Element i of the line is values[start + i * step]. Fixed point is its raw integer. */
typedef struct line {
    kernlet_type type;
    const long double *values;
    const bool *is_kept;
    int64_t start, step, length;
} line;

bool is_extreme(kernlet_op op);

/* Of the output, for an expression of `type`. */
kernlet_type reference_type(kernlet_op op, kernlet_type type);

/* For a search, count, sum or extreme. False for the extreme of nothing. */
bool reference_reduce(kernlet_op op, const line *of, long double *out_value);

#endif
