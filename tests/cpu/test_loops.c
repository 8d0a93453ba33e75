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

/* A walk over a pattern that computes one element, and learns the type of each leaf. */
typedef struct reading {
    const kl_opcode *next;
    int32_t leaf_count;
    kernlet_type leaf_types[3];
    uint64_t leaves[3];
} reading;

/* NOLINTNEXTLINE(misc-no-recursion): a pattern is a few levels deep. */
static uint64_t evaluate_pattern(reading *at, kernlet_type type)
{
    const kl_opcode opcode = *at->next++;
    if (opcode == KL_ANY_VALUE) {
        at->leaf_types[at->leaf_count] = type;
        return at->leaves[at->leaf_count++];
    }
    uint64_t operands[3] = {0};
    for (int32_t k = 0; k < kl_opcodes[opcode].arity; k++)
        operands[k] = evaluate_pattern(at, kl_opcodes[opcode].operand_types[k]);
    return kl_evaluate(opcode, operands[0], operands[1], operands[2]);
}

static void check_fusion(const kl_isa *isa, const kl_fusion *fusion)
{
    static char memory[4][BYTES];
    const kl_opcode root = fusion->pattern[0];
    reading shape = {.next = fusion->pattern};
    evaluate_pattern(&shape, kl_opcodes[root].type);

    test_random random = test_random_for((uint64_t)(fusion - isa->fusions));
    kl_lanes lanes[4];
    int32_t sizes[4];
    for (int32_t k = 0; k < 4; k++) {
        const kernlet_type type =
            k < shape.leaf_count ? shape.leaf_types[k] : kl_opcodes[root].type;
        sizes[k] = kernlet_type_size(type);
        lanes[k] = (kl_lanes){memory[k] + 1, sizes[k] * KL_GROUP};
        for (int64_t i = 0; i < COUNT; i++)
            memcpy(lanes[k].data + i * sizes[k], &(uint64_t){draw(&random, type)},
                   (size_t)sizes[k]);
    }
    fusion->loop(lanes[3].data, &lanes[0], &lanes[1], &lanes[2], GROUPS);

    for (int64_t i = 0; i < COUNT; i++) {
        reading at = {.next = fusion->pattern};
        for (int32_t k = 0; k < 3; k++)
            at.leaves[k] = element(&lanes[k], sizes[k], i);
        if (!agrees(root, element(&lanes[3], sizes[3], i),
                    evaluate_pattern(&at, kl_opcodes[root].type)))
            fail_msg("%s: fusion %td, under %s", isa->name, fusion - isa->fusions,
                     kl_opcodes[root].name);
    }
}

static void test_fused_loops_match_their_operations_in_turn(void **state)
{
    (void)state;
    for (int32_t rank = 0; kl_isa_at(rank); rank++)
        for (const kl_fusion *fusion = kl_isa_at(rank)->fusions; fusion->loop; fusion++)
            check_fusion(kl_isa_at(rank), fusion);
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
        cmocka_unit_test(test_fused_loops_match_their_operations_in_turn),
        cmocka_unit_test(test_whole_roots_powers_and_logarithms_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
