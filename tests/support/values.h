/*
 * Elements of any type as long double, which holds each of them exactly. Fixed point is seen as
 * the integer that stores it. This is the tests' own arithmetic: it shares nothing with kernlet's.
 */
#ifndef TEST_VALUES_H
#define TEST_VALUES_H

#include "kernlet.h"

#include <stdbool.h>

long double test_get(kernlet_type type, const void *array, int64_t index);

/* A floating type rounds to nearest even; an integer type takes a whole number, and wraps. */
void test_set(kernlet_type type, void *array, int64_t index, long double value);

/* Equal, with the same sign of zero, or both NaN. */
bool test_is_same(long double a, long double b);

bool test_is_floating(kernlet_type type);

/* kernlet_type_parse(), which must succeed. */
kernlet_type test_type(const char *name);

#endif
