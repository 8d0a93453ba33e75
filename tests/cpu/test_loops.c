/* Every loop of every instruction set that this processor runs, against the scalar operation. */
#include "base/util.h"
#include "cpu/code.h"
#include "draw.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { GROUPS = 128, COUNT = GROUPS * KL_GROUP, BYTES = COUNT * sizeof(uint64_t) + 1 };

/* SLEEF is within 1.5 of the true value, and the C library within 5. */
enum { MATH_ULPS = 6 };

enum { NO_OPERAND = -1, DIVISORS = 150 };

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

static void check_fusion(const kl_isa *isa, const kl_fusion *fusion, int32_t side)
{
    static char memory[4][BYTES];
    const kernlet_type type = kl_opcodes[fusion->outer].type;
    const int32_t size = kernlet_type_size(type);
    test_random random = test_random_for(fusion->outer + fusion->inner);
    kl_lanes lanes[4];
    for (int32_t k = 0; k < 4; k++) {
        lanes[k] = (kl_lanes){memory[k] + 1, size * KL_GROUP};
        for (int64_t i = 0; i < COUNT; i++)
            memcpy(lanes[k].data + i * size, &(uint64_t){draw(&random, type)}, (size_t)size);
    }
    fusion->loops[side](lanes[3].data, &lanes[0], &lanes[1], &lanes[2], GROUPS);

    for (int64_t i = 0; i < COUNT; i++) {
        uint64_t operands[2];
        operands[side] =
            kl_evaluate(fusion->inner, element(&lanes[0], size, i), element(&lanes[1], size, i), 0);
        operands[!side] = element(&lanes[2], size, i);
        if (!agrees(fusion->outer, element(&lanes[3], size, i),
                    kl_evaluate(fusion->outer, operands[0], operands[1], 0)))
            fail_msg("%s: %s of %s on side %d", isa->name, kl_opcodes[fusion->outer].name,
                     kl_opcodes[fusion->inner].name, side);
    }
}

static void test_fused_loops_round_twice(void **state)
{
    (void)state;
    for (int32_t rank = 0; kl_isa_at(rank); rank++)
        for (const kl_fusion *fusion = kl_isa_at(rank)->fusions; fusion->loops[0]; fusion++)
            for (int32_t side = 0; side < 2; side++)
                check_fusion(kl_isa_at(rank), fusion, side);
}

static double apply(const kl_isa *isa, kl_opcode opcode, double a, double b)
{
    const bool is_float = kl_opcodes[opcode].type == KERNLET_F32;
    const int32_t size = is_float ? sizeof(float) : sizeof(double);
    kl_group groups[3];
    kl_group_fill(&groups[0], is_float ? kl_f32_to_bits((float)a) : kl_f64_to_bits(a), size);
    kl_group_fill(&groups[1], is_float ? kl_f32_to_bits((float)b) : kl_f64_to_bits(b), size);
    const kl_lanes lanes[] = {
        {(char *)&groups[0], 0}, {(char *)&groups[1], 0}, {(char *)&groups[2], 0}};
    isa->loops[opcode](lanes[2].data, &lanes[0], &lanes[1], &lanes[1], 1);
    const uint64_t bits = element(&lanes[2], size, 0);
    return is_float ? kl_f32_from_bits((kl_u32)bits) : kl_f64_from_bits(bits);
}

/* An error of one ulp here would turn (int)log10(1000) into 2. */
static void test_whole_roots_powers_and_logarithms_are_exact(void **state)
{
    (void)state;
    for (int32_t rank = 0; kl_isa_at(rank); rank++) {
        const kl_isa *isa = kl_isa_at(rank);
        for (int wide = 0; wide < 2; wide++) {
            for (int n = 0; n <= 250; n++) {
                assert_true(apply(isa, KL_OP_cbrt_f32 + wide, -n * n * n, 0) == -n);
                assert_true(apply(isa, KL_OP_pow_f32 + wide, n, 3) == n * n * n);
                assert_true(apply(isa, KL_OP_log2_f32 + wide, ldexp(1, n - 125), 0) == n - 125);
            }
            for (int n = 0; n <= 10; n++)
                assert_true(apply(isa, KL_OP_log10_f32 + wide, pow(10, n), 0) == n);
        }
    }
}

static void test_loops_match_the_scalar_operations(void **state)
{
    (void)state;
    for (int32_t rank = 0; kl_isa_at(rank); rank++)
        check_loops(kl_isa_at(rank));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_loops_match_the_scalar_operations),
        cmocka_unit_test(test_fused_loops_round_twice),
        cmocka_unit_test(test_whole_roots_powers_and_logarithms_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
