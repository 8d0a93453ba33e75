#include "expr/harness.h"

#include "expr/types.h"

#include <string.h>

static const char parameters[] =
    "float x[], float y[], double d[], f16 h[], bf16 g[], u8 a[], u8 b[], int i[], u32 u[], "
    "bool flag[], q7f8 s[], q24f7 q[], q24f7 r[], q31f32 w[], float t";

static void test_programs_hold_only_the_work_that_is_needed(void **state)
{
    (void)state;
    static const struct {
        const char *text, *results;
        int32_t math;
        const char *operations;
    } rows[] = {
        {"2 // 10 * y", NULL, 0, "mul_f32"},
        {"x * sqrt(2) * (1 - 0.1)", NULL, 0, "mul_f32 mul_f32"},
        {"x * 1e300", NULL, 0, "f32_to_f64 mul_f64"},
        {"x * (t*t + 1)", NULL, 0, "mul_f32"},
        {"(x + y) * (x + y)", NULL, 0, "add_f32 mul_f32"},
        {"float unused = sin(x); y", NULL, 0, ""},
        {"pow(x, 2) / 4", NULL, 0, "mul_f32 mul_f32"},
        {"y / sqrt(x)", NULL, 0, "sqrt_f32 div_f32"},
        {"y / sqrt(x)", NULL, KERNLET_MATH_FAST, "rsqrt_f32 mul_f32"},
        {"1 / sqrt(x)", NULL, KERNLET_MATH_FAST, "rsqrt_f32"},
        {"1 / sqrt(d)", NULL, KERNLET_MATH_FAST, "sqrt_f64 div_f64"},
        {"h", NULL, 0, ""},
        {"g", "bf16", 0, ""},
        {"flag", NULL, 0, "ne_u8"},
        {"w", NULL, 0, ""},
        {"h * 0.5", NULL, 0, "f16_to_f32 mul_f32 f32_to_f16"},
        {"a > 200", NULL, 0, "lt_u8"},
        {"a != b", NULL, 0, "ne_u8"},
        {"a < 256", NULL, 0, ""},
        {"a + b", "u8", 0, "add_u8"},
        {"max(a, b)", "u8", 0, "max_u8"},
        {"a > b ? a - b : 0", "u8", 0, "lt_u8 sub_u8 select_u8"},
        {"a * 0.5f", NULL, 0, "u8_to_f32 mul_f32"},
        {"(x > 0) & (y > 0)", "bool", 0, "lt_f32 lt_f32 and_bool"},
        {"u % 8", NULL, 0, "and_u32"},
        {"x", "q24f7", 0, "mul_f32 rint_f32 f32_to_i32"},
        {"q > 0.5", NULL, 0, "lt_i32"},
        {"s * s", NULL, 0, "i16_to_i32 mul_i32 round_shift_i32 min_i32 i32_to_i16"},
        {"q * r", NULL, 0,
         "i32_to_i64 i32_to_i64 mul_i64 round_shift_i64 max_i64 min_i64 i64_to_i32"},
    };
    int failures = 0;
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        kl_program *program = build(parameters, rows[i].text, rows[i].results, rows[i].math);
        kl_buffer list = list_operations(program);
        if (strcmp(list.data, rows[i].operations) != 0) {
            print_error("%s: %s\n", rows[i].text, list.data);
            failures++;
        }
        kl_buffer_release(&list);
        kl_program_destroy(program);
    }
    assert_int_equal(failures, 0);
}

static void test_a_long_chain_of_conditions_is_shallow(void **state)
{
    (void)state;
    enum { LINKS = 2000, MOST_INSTRUCTIONS = 3 * LINKS, MOST_DEPTH = 64 };
    static int32_t depths[MOST_INSTRUCTIONS];
    kl_buffer text = {0};
    repeat(&text, "i == # || ", LINKS);
    kl_buffer_print(&text, "false");
    kl_program *program = build("int i[]", text.data, NULL, 0);

    assert_in_range(program->instruction_count, 1, MOST_INSTRUCTIONS);
    for (int32_t i = 0; i < program->instruction_count; i++) {
        const kl_instruction *instruction = &program->instructions[i];
        for (int32_t k = 0; k < kl_opcodes[instruction->opcode].arity; k++)
            depths[i] = (int32_t)kl_max(depths[i], depths[instruction->operands[k]] + 1);
        assert_in_range(depths[i], 0, MOST_DEPTH);
    }
    for (uint64_t value = 0; value <= LINKS; value++)
        assert_int_equal(run(program, &(kl_scalar){KERNLET_I32, value}), value < LINKS);
    kl_program_destroy(program);
    kl_buffer_release(&text);
}

static void test_results_have_the_language_types(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"a + b", "i32"},         {"u + i", "u32"},      {"u + 1L", "i64"},
        {"0xffffffff", "u32"},    {"4294967295", "i64"}, {"-9223372036854775808", "i64"},
        {"a << 1UL", "i32"},      {"x > 0", "bool"},     {"!i", "bool"},
        {"min(u, i)", "i32"},     {"min(u, 5)", "u32"},  {"max(u, i)", "u32"},
        {"i * 0.5", "f64"},       {"x * 0.5", "f32"},    {"x * (double)0.5", "f64"},
        {"x * 1e-60", "f64"},     {"fmax(x, 0)", "f32"}, {"pow(x, i)", "f64"},
        {"sqrt(i)", "f64"},       {"sqrtf(d)", "f32"},   {"clamp(i, 0.5, t)", "f32"},
        {"h * 0.5f", "f16"},      {"pow(h, i)", "f16"},  {"x > 0 ? g : 0", "bf16"},
        {"h + g", "f32"},         {"h + x", "f32"},      {"q * i + 0.5", "q24f7"},
        {"hypot(q, r)", "q24f7"}, {"sin(s)", "f32"},     {"q * d", "f64"},
        {"lround(x)", "i64"},     {"index(1)", "i64"},   {"bitcast(i16, h)", "i16"},
    };
    int failures = 0;
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        kl_program *program = build(parameters, rows[i][0], NULL, 0);
        const kl_result result = program->results[0];
        if (strcmp(kl_name_of(result.declared).text, rows[i][1]) != 0 ||
            program->instructions[result.instruction].type != kl_machine_type(result.declared)) {
            print_error("%s: %s\n", rows[i][0], kl_name_of(result.declared).text);
            failures++;
        }
        kl_program_destroy(program);
    }
    assert_int_equal(failures, 0);
}

static bool is_same_program(const kl_program *a, const kl_program *b)
{
    bool is_same = a->instruction_count == b->instruction_count;
    for (int32_t i = 0; is_same && i < a->instruction_count; i++) {
        const kl_instruction *x = &a->instructions[i], *y = &b->instructions[i];
        is_same = x->opcode == y->opcode && x->type == y->type && x->immediate == y->immediate &&
                  memcmp(x->operands, y->operands, sizeof x->operands) == 0;
    }
    return is_same;
}

static void test_equal_meanings_give_identical_programs(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"2 // 10 * y", "0.2f * y"},
        {"2 // 10 * y", "0.2*x"},
        {"x*t + y", " ( ( y ) /* c */ * t )\n+ x ;"},
        {"float p = y + 1; auto m = x * 3; return m - p;", "x * 3.0f - (y + 1.0)"},
        {"x > 2", "2.0 < x"},
        {"a == 'A'", "a == 0x41"},
    };
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        kl_program *a = build(parameters, rows[i][0], NULL, 0);
        kl_program *b = build(parameters, rows[i][1], NULL, 0);
        if (!is_same_program(a, b))
            fail_msg("%s differs from %s", rows[i][0], rows[i][1]);
        kl_program_destroy(a);
        kl_program_destroy(b);
    }
}

static void test_constants_fold_to_the_documented_values(void **state)
{
    (void)state;
    static const char *const truths[] = {
        "1 + 2 * 3 - 4 / 2 == 5",
        "(1 << 2 + 1) == 8",
        "(0 ? 1 : 0 ? 2 : 3) == 3",
        "(1 ? 0 ? 1 : 2 : 3) == 2",
        "(6 ^ 3 & 1 | 8) == 15",
        "- -1 == +1",
        "~0 == -1",
        "INT_MIN / -1 == INT_MIN",
        "INT_MIN % -1 == 0",
        "INT_MAX + 1 == INT_MIN",
        "(1 << 32) == 0",
        "(-8 >> 99) == -1",
        "(1L << 4294967296) == 0",
        "(1 << -1) == 0",
        "-1 < 1u",
        "-1L < UINT64_MAX",
        "min(-1L, UINT64_MAX) == -1",
        "clamp(-5, 0u, 9u) == 0",
        "(int)NAN == 0",
        "(u8)300.0 == 255",
        "(u8)300 == 44",
        "(u64)-1.0 == 0",
        "clz((u8)1) == 7",
        "ctz((i16)0) == 16",
        "popcount((i8)-1) == 8",
        "clz(0L) == 64",
        "isnan(max(1, NAN))",
        "fmax(NAN, 1) == 1",
        "round(2.5) == 3",
        "rint(2.5) == 2",
        "round(0.49999997f) == 0",
        "frac(-0.25) == 0.75",
        "fdim(1, 3) == 0",
        "ilogb(8.0) == 3",
        "ldexp(1, 10) == 1024",
        "sinpi(1e15) == 0",
        "cospi(0.5) == 0",
        "signbit(-0.0)",
        "fpclassify(1e-40f) == FP_SUBNORMAL",
        "!isnormal(0.0)",
        "isunordered(1, NAN)",
        "bitcast(u32, 1.0f) == 0x3f800000",
        "(f16)0.1 == 0.1",
        "(f16)0.1 * 1 != 0.1",
        "(bf16)16842753 == 16908288",
        "(f16)63343.99805 == 63328",
        "sizeof(short) * 2 == 4",
        "fits(u8, 255.9)",
        "!fits(u8, 256)",
        "!fits(q0f7, 0.999)",
        "!fits(f16, 1e5)",
        "!fits(i64, 0x1p63)",
        "!fits(q24f7, NAN)",
        "(int)(q7f8)-1.5 == -1",
        "(q7f8)0 < 1e-9",
        "(q7f8)0 != 1e-9",
        "(q0f63)1 < 1e30",
        "(q0f63)-0.5 + 1.0 == 0.5",
        "'\\n' == 10",
        "ceil((q7f8)-1.5) == -1",
        "floor((q7f8)-1.5) == -2",
        "frac((q7f8)-1.25) == 0.75",
    };
    int failures = 0;
    for (size_t i = 0; i < KL_COUNT_OF(truths); i++) {
        kl_program *program = build("", truths[i], "bool", 0);
        if (program->instruction_count != 1 || run(program, NULL) != 1) {
            print_error("%s\n", truths[i]);
            failures++;
        }
        kl_program_destroy(program);
    }
    assert_int_equal(failures, 0);
}

static void test_fast_pow_is_right_for_a_negative_base(void **state)
{
    (void)state;
    static const float rows[][3] = {{-2, 3, -8}, {-2, 2, 4}, {-2, -1, -0.5F}, {0, 0, 1}};
    kl_program *program = build("float x[], float y[]", "pow(x, y)", NULL, KERNLET_MATH_FAST);
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        const kl_scalar values[] = {{0, kl_f32_to_bits(rows[i][0])},
                                    {0, kl_f32_to_bits(rows[i][1])}};
        assert_int_equal(run(program, values), kl_f32_to_bits(rows[i][2]));
    }
    kl_buffer list = list_operations(program);
    assert_non_null(strstr(list.data, "copysign_f32"));
    kl_buffer_release(&list);
    kl_program_destroy(program);
}

static void test_every_spelling_of_a_type_round_trips(void **state)
{
    (void)state;
    static const struct {
        const char *text, *name;
        int32_t size;
        kernlet_type storage;
    } rows[] = {
        {"unsigned char", "u8", 1, KERNLET_U8},
        {"char", "i8", 1, KERNLET_I8},
        {"long unsigned long int", "u64", 8, KERNLET_U64},
        {" const short ", "i16", 2, KERNLET_I16},
        {"float32", "f32", 4, KERNLET_F32},
        {"bfloat16", "bf16", 2, KERNLET_BF16},
        {"Q24f7", "q24f7", 4, KERNLET_I32},
        {"uq0f32", "uq0f32", 4, KERNLET_U32},
        {"q0f63", "q0f63", 8, KERNLET_I64},
        {"q7f0", "q7f0", 1, KERNLET_I8},
        {"number", "number", 0, KERNLET_NUMBER},
    };
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        kernlet_type type = 0;
        assert_int_equal(kernlet_type_parse(rows[i].text, &type, NULL), KERNLET_OK);
        assert_string_equal(kl_name_of(type).text, rows[i].name);
        assert_int_equal(kernlet_type_size(type), rows[i].size);
        assert_int_equal(kernlet_type_storage(type), rows[i].storage);
    }
    kernlet_type type;
    assert_int_equal(kernlet_type_parse("float x", &type, NULL), KERNLET_ERROR_SYNTAX);
    assert_int_equal(kernlet_type_parse(NULL, &type, NULL), KERNLET_ERROR_ARGUMENT);
    assert_int_equal(kernlet_type_size(-1) + kernlet_type_size(15) + kernlet_type_size(INT32_MAX),
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_programs_hold_only_the_work_that_is_needed),
        cmocka_unit_test(test_a_long_chain_of_conditions_is_shallow),
        cmocka_unit_test(test_results_have_the_language_types),
        cmocka_unit_test(test_equal_meanings_give_identical_programs),
        cmocka_unit_test(test_constants_fold_to_the_documented_values),
        cmocka_unit_test(test_fast_pow_is_right_for_a_negative_base),
        cmocka_unit_test(test_every_spelling_of_a_type_round_trips),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
