#include "support/random.h"

#include <stdlib.h>
#include <string.h>

unsigned long test_seed(void)
{
    const char *text = getenv("KERNLET_TEST_SEED");
    return text ? strtoul(text, NULL, 10) : 1;
}

test_random test_random_for(uint64_t case_number)
{
    test_random mixer = {((uint64_t)test_seed() << 32) + case_number};
    return (test_random){test_random_bits(&mixer)};
}

uint64_t test_random_bits(test_random *random)
{
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

int64_t test_random_between(test_random *random, int64_t low, int64_t high)
{
    return low + (int64_t)(test_random_bits(random) % (uint64_t)(high - low + 1));
}

double test_random_unit(test_random *random)
{
    return (double)(test_random_bits(random) >> 11) * 0x1p-53;
}

void test_random_fill(test_random *random, void *memory, int64_t bytes)
{
    char *next = memory;
    uint64_t bits = test_random_bits(random);
    for (; bytes >= 8; bytes -= 8, next += 8, bits = test_random_bits(random))
        memcpy(next, &bits, 8);
    memcpy(next, &bits, (size_t)bytes);
}
