/* Random values of a machine type, as their bits, with the edge cases among them. */
#ifndef TEST_CPU_DRAW_H
#define TEST_CPU_DRAW_H

#include "expr/opcodes.h"
#include "support/random.h"

#include <float.h>

static inline double draw_real(test_random *random)
{
    static const double edges[] = {0,      0.5,     1,       2,        2.5,    88.5, 709.9,
                                   0x1p31, 0x1p32,  0x1p63,  0x1p64,   65519,  1e30, 1e300,
                                   1e-40,  FLT_MAX, DBL_MAX, INFINITY, 5e-324, NAN};
    const double sign = test_one_in(random, 3) ? -1 : 1;
    if (test_one_in(random, 4))
        return sign * TEST_PICK(random, edges);
    const int64_t range = test_one_in(random, 4) ? 140 : 8;
    return sign * ldexp(test_random_unit(random), (int)test_random_between(random, -range, range));
}

static inline uint64_t draw(test_random *random, kernlet_type type)
{
    if (type == KERNLET_F32)
        return kl_f32_to_bits((float)draw_real(random));
    if (type == KERNLET_F64)
        return kl_f64_to_bits(draw_real(random));
    if (type == KERNLET_BOOL)
        return test_one_in(random, 2);
    const int32_t spare_bits = 64 - 8 * kernlet_type_size(type);
    const uint64_t magnitude = test_one_in(random, 4)
                                   ? UINT64_C(1) << test_random_between(random, 0, 63 - spare_bits)
                                   : test_random_bits(random) >> test_random_between(random, 0, 63);
    return (test_one_in(random, 3) ? -magnitude : magnitude) << spare_bits >> spare_bits;
}

#endif
