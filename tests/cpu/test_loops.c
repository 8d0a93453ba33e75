/* Every loop of every instruction set that this processor runs, against the scalar operation. */
#include "base/util.h"
#include "cpu/code.h"
#include "support/random.h"

#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { GROUPS = 128, COUNT = GROUPS * KL_GROUP, BYTES = COUNT * sizeof(uint64_t) + 1 };

/* SLEEF is within 1.5 of the true value, and the C library within 5. */
enum { MATH_ULPS = 6 };

enum { NO_OPERAND = -1, DIVISORS = 150 };

static double draw_real(test_random *random)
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

static uint64_t draw(test_random *random, kernlet_type type)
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

static uint64_t element(const kl_lanes *lanes, int32_t size, int64_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, lanes->data + index / KL_GROUP * lanes->step + index % KL_GROUP * size,
           (size_t)size);
    return bits;
}

static bool is_nan(kl_opcode opcode, uint64_t bits)
{
    if (opcode == KL_OP_f32_to_f16)
        return isnan(kl_f16_to_f32((kl_u16)bits));
    if (kl_opcodes[opcode].type == KERNLET_F32)
        return isnan(kl_f32_from_bits((kl_u32)bits));
    return kl_opcodes[opcode].type == KERNLET_F64 && isnan(kl_f64_from_bits(bits));
}

static bool agrees(kl_opcode opcode, uint64_t got, uint64_t expected)
{
    if (is_nan(opcode, got) || is_nan(opcode, expected))
        return is_nan(opcode, got) && is_nan(opcode, expected);
    const uint64_t sign = UINT64_C(1) << (8 * kernlet_type_size(kl_opcodes[opcode].type) - 1);
    if (kl_is_math_function(opcode) && got == 0 && expected == sign + 1)
        return true; /* Neighbours: zero, and the negative number nearest to it. */
    const uint64_t distance = got > expected ? got - expected : expected - got;
    return distance <= (kl_is_math_function(opcode) ? MATH_ULPS : 0);
}

/* `same` says which operand, if any, is one value repeated. Every address is odd. */
static bool check_loop(const kl_isa *isa, kl_opcode opcode, int32_t same, int round)
{
    static char memory[4][BYTES];
    const kl_opcode_info *info = &kl_opcodes[opcode];
    test_random random = test_random_for((uint64_t)round * KL_OPCODE_COUNT + opcode);
    kl_lanes lanes[4];
    int32_t sizes[4];
    for (int32_t k = 0; k < 4; k++) {
        const kernlet_type type = k < info->arity ? info->operand_types[k] : info->type;
        sizes[k] = kernlet_type_size(type);
        lanes[k] = (kl_lanes){memory[k] + 1, k == same ? 0 : sizes[k] * KL_GROUP};
        uint64_t bits = 0;
        for (int64_t i = 0; k < info->arity && i < COUNT; i++) {
            bits = k == same && i > 0 ? bits : draw(&random, type);
            memcpy(lanes[k].data + i * sizes[k], &bits, (size_t)sizes[k]);
        }
    }

    kl_loop *special = same == 1 ? isa->loops_for_same_b[opcode] : NULL;
    (special ? special : isa->loops[opcode])(lanes[3].data, &lanes[0], &lanes[1], &lanes[2],
                                             GROUPS);

    for (int64_t i = 0; i < COUNT; i++) {
        uint64_t values[4];
        for (int32_t k = 0; k < 4; k++)
            values[k] = element(&lanes[k], sizes[k], i);
        const uint64_t expected = kl_evaluate(opcode, values[0], values[1], values[2]);
        if (!agrees(opcode, values[3], expected)) {
            print_error("%s: %s(%#lx, %#lx, %#lx) gave %#lx for %#lx\n", isa->name, info->name,
                        values[0], values[1], values[2], values[3], expected);
            return false;
        }
    }
    return true;
}

static void check_loops(const kl_isa *isa)
{
    int failures = 0;
    for (kl_opcode opcode = KL_INPUT + 1; opcode < KL_OPCODE_COUNT; opcode++) {
        bool passes = check_loop(isa, opcode, NO_OPERAND, 0) &&
                      check_loop(isa, opcode, (int32_t)opcode % kl_opcodes[opcode].arity, 1);
        for (int round = 0; isa->loops_for_same_b[opcode] && round < DIVISORS; round++)
            passes = passes && check_loop(isa, opcode, 1, round);
        failures += !passes;
    }
    assert_int_equal(failures, 0);
}

static void test_baseline_loops(void **state)
{
    (void)state;
    check_loops(&kl_isa_baseline);
}

static void test_widest_loops(void **state)
{
    (void)state;
    if (kl_isa_best() == &kl_isa_baseline)
        skip();
    check_loops(kl_isa_best());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_baseline_loops),
        cmocka_unit_test(test_widest_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
