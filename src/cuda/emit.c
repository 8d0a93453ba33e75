#include "cuda/emit.h"

#include "base/util.h"
#include "embedded_templates.h"

#include <inttypes.h>
#include <string.h>

const char *const kl_variant_names[KL_VARIANT_COUNT] = {
    [KL_VARIANT_FLAT] = "flat",
    [KL_VARIANT_ROWS] = "rows",
    [KL_VARIANT_TILED] = "tiled",
    [KL_VARIANT_GENERAL] = "general",
};

static const char *const walk_templates[KL_VARIANT_COUNT][4] = {
    [KL_VARIANT_FLAT] = {kl_template_walk_flat},
    [KL_VARIANT_ROWS] = {kl_template_place, kl_template_walk_rows},
    [KL_VARIANT_TILED] = {kl_template_place, kl_template_tiling, kl_template_walk_rows},
    [KL_VARIANT_GENERAL] = {kl_template_place, kl_template_walk_general},
};

static const char *const family_templates[KL_FAMILY_COUNT] = {
    [KL_FAMILY_SEARCH] = kl_template_find,
    [KL_FAMILY_MAP] = kl_template_map,
};

static void splice(kl_buffer *source, const char *text)
{
    kl_buffer_append(source, text, strlen(text));
}

static void emit_type(kl_buffer *source, kernlet_type type)
{
    char name[KERNLET_TYPE_NAME_SIZE];
    kl_buffer_print(source, "kl_%s", kernlet_type_name(type, name));
}

static kernlet_type result_type(const kl_program *program, int32_t index)
{
    return program->instructions[program->results[index].instruction].type;
}

/* Constants and uniforms are given as bits, which no locale or rounding mode can alter. */
static void emit_bits(kl_buffer *source, const kl_instruction *instruction)
{
    if (instruction->type == KERNLET_F32) {
        splice(source, "kl_f32_from_bits((kl_u32)");
    } else if (instruction->type == KERNLET_F64) {
        splice(source, "kl_f64_from_bits(");
    } else {
        splice(source, "(");
        emit_type(source, instruction->type);
        splice(source, ")(");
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
        splice(source, ")");
    }
}

void kl_emit_body(const kl_program *program, kl_buffer *source)
{
    kl_buffer_print(source, "typedef struct { kl_u64 at[%d]; } kl_uniforms;\ntypedef struct {",
                    (int)kl_max(program->uniform_count, 1));
    for (int32_t i = 0; i < program->result_count; i++) {
        splice(source, " ");
        emit_type(source, result_type(program, i));
        kl_buffer_print(source, " out%d;", i);
    }
    splice(source, " } kl_results;\n\nKL_BODY kl_results kl_evaluate(kl_uniforms u");
    for (int32_t i = 0; i < program->input_count; i++) {
        splice(source, ", ");
        emit_type(source, program->inputs[i].type);
        kl_buffer_print(source, " in%d", i);
    }
    splice(source, ")\n{\n");

    for (int32_t i = 0; i < program->instruction_count; i++) {
        splice(source, "    const ");
        emit_type(source, program->instructions[i].type);
        kl_buffer_print(source, " v%d = ", i);
        emit_value(source, &program->instructions[i]);
        splice(source, ";\n");
    }
    splice(source, "    const kl_results results = {");
    for (int32_t i = 0; i < program->result_count; i++)
        kl_buffer_print(source, "%sv%d", i > 0 ? ", " : "", program->results[i].instruction);
    splice(source, "};\n    return results;\n}\n");
}

static void emit_settings(const kl_program *program, kl_family family, kl_variant variant,
                          kl_buffer *source)
{
    const kl_geometry geometry = kl_geometry_for(program, family, variant);
    const int32_t outputs = family == KL_FAMILY_MAP ? program->result_count : 0;
    kl_buffer_print(source, "#define KL_IS_TILED %d\n", variant == KL_VARIANT_TILED);
    kl_buffer_print(source,
                    "#define KL_THREADS %d\n#define KL_MIN_BLOCKS %d\n#define KL_WIDTH %d\n"
                    "#define KL_UNROLL %d\n#define KL_BODY static __device__ %s\n"
                    "#define KL_INPUT_COUNT %d\n#define KL_ARRAY_COUNT %d\n",
                    geometry.threads, geometry.min_blocks, geometry.width, geometry.unroll,
                    geometry.is_inlined ? "__forceinline__" : "__noinline__", program->input_count,
                    (int)kl_max(program->input_count + outputs, 1));

    bool needs_leader = outputs == 0;
    splice(source, "#define KL_INPUTS(X)");
    for (int32_t i = 0; i < program->input_count; i++) {
        kl_buffer_print(source, " X(%d, ", i);
        emit_type(source, program->inputs[i].type);
        const bool is_index = program->inputs[i].parameter < 0;
        splice(source, is_index ? ", KL_INDEX)" : needs_leader ? ", KL_LEADER)" : ", KL_ARRAY)");
        needs_leader &= is_index;
    }
    splice(source, "\n#define KL_RESULTS(X)");
    for (int32_t i = 0; i < program->result_count; i++) {
        kl_buffer_print(source, " X(%d, ", i);
        emit_type(source, result_type(program, i));
        splice(source, ")");
    }
    splice(source, "\n\n");
}

/* Parsing all the other operations would add a third to the time of a small compile. */
static void emit_operations(const kl_program *program, kl_buffer *source)
{
    bool is_used[KL_OPCODE_COUNT] = {false};
    for (int32_t i = 0; i < program->instruction_count; i++)
        is_used[program->instructions[i].opcode] = true;
    splice(source, "#define KL_ONLY_USED_OPS\n");
    for (int32_t opcode = KL_INPUT + 1; opcode < KL_OPCODE_COUNT; opcode++)
        if (is_used[opcode])
            kl_buffer_print(source, "#define KL_USE_%s 1\n", kl_opcodes[opcode].name);
    splice(source, kl_template_ops);
}

void kl_emit_kernel(const kl_program *program, kl_family family, kl_variant variant,
                    kl_buffer *source)
{
    emit_settings(program, family, variant, source);
    emit_operations(program, source);
    kl_emit_body(program, source);
    splice(source, kl_template_launch);
    splice(source, kl_template_load);
    splice(source, kl_template_chunk);
    for (const char *const *walk = walk_templates[variant]; *walk; walk++)
        splice(source, *walk);
    splice(source, kl_template_body);
    splice(source, family_templates[family == KL_FAMILY_MAP]);
}
