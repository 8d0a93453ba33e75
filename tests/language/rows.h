/* A table of expressions with their inputs and results, written as text. */
#ifndef TEST_ROWS_H
#define TEST_ROWS_H

#include "support/support.h"

/*
 * Semicolons separate one parameter's values from the next, and likewise results. Fixed point is
 * written as its raw integer. A `number` is an i64, or an f64 if it has a point or an exponent.
 * A result reads "f32: 1 2", or "into f32: 1 2" to name that type when compiling.
 */
typedef struct row {
    const char *parameters;
    const char *expression;
    const char *inputs;
    const char *results;
} row;

/* Maps each row, and checks the type and the exact values of each result. */
void check_rows(const test_backend *backend, const row *rows, size_t count, int32_t math);

#define CHECK_ROWS(state, rows) check_rows(*(state), rows, KL_COUNT_OF(rows), KERNLET_MATH_DEFAULT)

#endif
