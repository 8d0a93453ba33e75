/* Seeded random numbers (SplitMix64): the same on every machine. */
#ifndef TEST_RANDOM_H
#define TEST_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct test_random {
    uint64_t state;
} test_random;

/* $KERNLET_TEST_SEED, or 1. */
unsigned long test_seed(void);

/* The generator of one numbered case, so that a case does not depend on those before it. */
test_random test_random_for(uint64_t case_number);

uint64_t test_random_bits(test_random *random);

/* Both ends included. */
int64_t test_random_between(test_random *random, int64_t low, int64_t high);

/* In [0, 1). */
double test_random_unit(test_random *random);

void test_random_fill(test_random *random, void *memory, int64_t bytes);

static inline bool test_one_in(test_random *random, int64_t count)
{
    return test_random_between(random, 1, count) == 1;
}

#define TEST_PICK(random, array)                                                                   \
    ((array)[test_random_bits(random) % (sizeof(array) / sizeof *(array))])

#endif
