#include "cuda/emit.h"

#include "base/util.h"
#include "expr/types.h"

#include <inttypes.h>

static void emit_type(kl_buffer *source, kernlet_type type)
{
    char name[KERNLET_TYPE_NAME_SIZE];
    kl_buffer_print(source, "kl_%s", kernlet_type_name(type, name));
}

/* As kl_value_at() gives it. */
static kernlet_type input_type(kernlet_type stored)
{
    return kernlet_type_size(stored) == 1 ? KERNLET_I32 : stored;
}

/* Constants and uniforms are given as bits, which no locale or rounding mode can alter. */
static void emit_bits(kl_buffer *source, const kl_instruction *instruction)
{
    if (instruction->type == KERNLET_F32) {
        kl_put_text(source, "kl_f32_from_bits((kl_u32)");
    } else if (instruction->type == KERNLET_F64) {
        kl_put_text(source, "kl_f64_from_bits(");
    } else {
        kl_put_text(source, "(");
        emit_type(source, instruction->type);
        kl_put_text(source, ")(");
    }
    if (instruction->opcode == KL_CONSTANT)
        kl_buffer_print(source, "0x%" PRIx64 "ull)", instruction->immediate);
    else
        kl_buffer_print(source, "u.at[%" PRIu64 "])", instruction->immediate);
}

static void emit_value(kl_buffer *source, const kl_instruction *instruction)
{
    if (instruction->opcode == KL_CONSTANT || instruction->opcode == KL_UNIFORM) {
        emit_bits(source, instruction);
    } else if (instruction->opcode == KL_INPUT) {
        kl_buffer_print(source, "in%" PRIu64, instruction->immediate);
    } else {
        const kl_opcode_info *info = &kl_opcodes[instruction->opcode];
        kl_buffer_print(source, "kl_%s(", info->name);
        for (int32_t i = 0; i < info->arity; i++)
            kl_buffer_print(source, "%sv%d", i > 0 ? ", " : "", instruction->operands[i]);
        kl_put_text(source, ")");
    }
}

void kl_emit_body(const kl_program *program, kl_buffer *source)
{
    kl_buffer_print(source, "typedef struct { kl_u64 at[%d]; } kl_uniforms;\ntypedef struct {",
                    (int)kl_max(program->uniform_count, 1));
    for (int32_t i = 0; i < program->result_count; i++) {
        kl_put_text(source, " ");
        emit_type(source, kl_result_type(program, i));
        kl_buffer_print(source, " out%d;", i);
    }
    kl_put_text(source, " } kl_results;\n\nKL_BODY kl_results kl_evaluate(kl_uniforms u");
    for (int32_t i = 0; i < program->input_count; i++) {
        kl_put_text(source, ", ");
        emit_type(source, input_type(program->inputs[i].type));
        kl_buffer_print(source, " in%d", i);
    }
    kl_put_text(source, ")\n{\n");

    for (int32_t i = 0; i < program->instruction_count; i++) {
        const kl_instruction *value = &program->instructions[i];
        kl_put_text(source, "    const ");
        emit_type(source, value->opcode == KL_INPUT ? input_type(value->type) : value->type);
        kl_buffer_print(source, " v%d = ", i);
        emit_value(source, value);
        kl_put_text(source, ";\n");
    }
    kl_put_text(source, "    kl_results results;\n");
    for (int32_t i = 0; i < program->result_count; i++)
        kl_buffer_print(source, "    results.out%d = v%d;\n", i, program->results[i].instruction);
    kl_put_text(source, "    return results;\n}\n");
}

static void emit_inputs(const kl_program *program, kl_family family, kl_buffer *source)
{
    bool needs_leader = family != KL_FAMILY_MAP && family != KL_FAMILY_SUM;
    kl_put_text(source, "#define KL_INPUTS(X)");
    for (int32_t i = 0; i < program->input_count; i++) {
        kl_buffer_print(source, " X(%d, ", i);
        emit_type(source, program->inputs[i].type);
        const bool is_index = program->inputs[i].parameter < 0;
        kl_put_text(source, is_index       ? ", KL_INDEX)"
                            : needs_leader ? ", KL_LEADER)"
                                           : ", KL_ARRAY)");
        needs_leader &= is_index;
    }
    kl_put_text(source, "\n");
}

static const char *sum_for(kernlet_type declared)
{
    if (kl_is_fixed(declared))
        return "kl_fixed_sum";
    return kl_is_floating(declared) ? "kl_float_sum" : "kl_integer_sum";
}

static void emit_reducer(const kl_program *program, kl_family family, kl_buffer *source)
{
    kl_buffer_print(source, "#define KL_SUMS_FLOATS %d\n", kl_sums_floats(program, family));
    kl_put_text(source, "#define KL_REDUCER ");
    if (family == KL_FAMILY_SUM) {
        kl_put_text(source, "kl_sums<>\n#define KL_SUMS(X)");
        for (int32_t i = 0; i < program->result_count; i++) {
            kl_buffer_print(source, " X(%d, %s<", i, sum_for(program->results[i].declared));
            emit_type(source, kl_result_type(program, i));
            kl_put_text(source, ">)");
        }
    } else if (family == KL_FAMILY_GREATEST) {
        kl_put_text(source, "kl_greatest<");
        emit_type(source, kl_result_type(program, 0));
        kl_put_text(source, ">");
    } else {
        kl_put_text(source, family == KL_FAMILY_SEARCH ? "kl_finder" : "kl_counter");
    }
    kl_put_text(source, "\n");
}

/* A selected value that is just an input is taken from that input's registers. */
static void emit_sources(const kl_program *program, int32_t values, kl_buffer *source)
{
    for (int32_t i = 0; i < values; i++) {
        const kl_instruction *value = &program->instructions[program->results[i].instruction];
        if (value->opcode == KL_INPUT)
            kl_buffer_print(source, "#define KL_SOURCE_%d inputs.in%" PRIu64 "\n", i,
                            value->immediate);
        else
            kl_buffer_print(source, "#define KL_SOURCE_%d kept%d\n", i, i);
    }
}

void kl_emit_lists(const kl_program *program, kl_family family, kl_buffer *source)
{
    const int32_t values = kl_value_count(program, family);
    const bool has_test = values < program->result_count;
    kl_buffer_print(source, "#define KL_INPUT_COUNT %d\n#define KL_ARRAY_COUNT %d\n",
                    program->input_count, program->input_count + kl_output_count(program, family));
    emit_inputs(program, family, source);

    kl_put_text(source, "#define KL_VALUES(X)");
    for (int32_t i = 0; i < values; i++) {
        kl_buffer_print(source, " X(%d, ", i);
        emit_type(source, kl_result_type(program, i));
        kl_put_text(source, ")");
    }
    kl_buffer_print(source, "\n#define KL_HAS_VALUES(work) %d\n#define KL_HAS_TEST %d\n",
                    values > 0, has_test);
    if (has_test)
        kl_buffer_print(source, "#define KL_TEST(results) (results).out%d\n", values);
    else
        kl_put_text(source, "#define KL_TEST(results) 1\n");
    if (family == KL_FAMILY_SELECT)
        emit_sources(program, values, source);
    else if (family != KL_FAMILY_MAP)
        emit_reducer(program, family, source);
}
