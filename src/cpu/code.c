#include "cpu/code.h"

#include "base/error.h"
#include "base/util.h"

#include <stdlib.h>

enum { NO_SLOT = -1 };

/* What is known of one instruction's value. */
typedef struct value_facts {
    int32_t source;   /* The instruction that makes its bytes: itself, unless it only renames. */
    int32_t last_use; /* The last instruction that reads it. */
    int32_t slot;
    int32_t use_count;
    bool varies;   /* From element to element. */
    bool is_fused; /* Into the step of a later instruction. */
    kl_loop *loop; /* Of its step; NULL if it has none. */
    int32_t arity;
    int32_t operands[3]; /* The sources that its step reads. */
} value_facts;

typedef struct code_builder {
    kl_cpu_code *code;
    value_facts *values;
    int32_t *free_registers;
    int32_t free_count;
} code_builder;

/* Bit casts, and casts between integers of one size, change no byte. */
static bool only_renames(kl_opcode opcode)
{
    switch (opcode) {
    case KL_OP_f32_to_bits:
    case KL_OP_f32_from_bits:
    case KL_OP_f64_to_bits:
    case KL_OP_f64_from_bits:
    case KL_OP_bool_to_i8:
    case KL_OP_bool_to_u8:
    case KL_OP_i8_to_u8:
    case KL_OP_u8_to_i8:
    case KL_OP_i16_to_u16:
    case KL_OP_u16_to_i16:
    case KL_OP_i32_to_u32:
    case KL_OP_u32_to_i32:
    case KL_OP_i64_to_u64:
    case KL_OP_u64_to_i64:
        return true;
    default:
        return false;
    }
}

static value_facts *operand_of(const code_builder *builder, int32_t index, int32_t which)
{
    return &builder->values[builder->values[index].operands[which]];
}

static value_facts *result_of(const code_builder *builder, int32_t which)
{
    return &builder->values[builder->values[builder->code->program->results[which].instruction]
                                .source];
}

static void describe(const code_builder *builder, int32_t index)
{
    const kl_isa *isa = builder->code->isa;
    const kl_instruction *instruction = &builder->code->program->instructions[index];
    const kl_opcode opcode = instruction->opcode;
    value_facts *value = &builder->values[index];
    *value = (value_facts){.source = index, .slot = NO_SLOT, .varies = opcode == KL_INPUT};
    if (only_renames(opcode)) {
        value->source = builder->values[instruction->operands[0]].source;
        return;
    }

    value->arity = kl_opcodes[opcode].arity;
    for (int32_t k = 0; k < value->arity; k++) {
        value->operands[k] = builder->values[instruction->operands[k]].source;
        value->varies |= operand_of(builder, index, k)->varies;
        operand_of(builder, index, k)->use_count++;
    }
    const bool has_same_b = isa->loops_for_same_b[opcode] && !operand_of(builder, index, 1)->varies;
    value->loop = has_same_b ? isa->loops_for_same_b[opcode] : isa->loops[opcode];
}

/* Where a pattern lies in the program. */
typedef struct fit {
    const kl_opcode *next;
    int32_t node_count, leaf_count;
    int32_t nodes[KL_LONGEST_PATTERN]; /* The root is the first. */
    int32_t leaves[3];
} fit;

/* A pattern may swallow a smaller one whole, but not in part. NOLINTNEXTLINE(misc-no-recursion) */
static bool fits(const code_builder *builder, int32_t index, fit *found)
{
    const value_facts *value = &builder->values[index];
    const kl_instruction *instruction = &builder->code->program->instructions[index];
    const kl_opcode wanted = *found->next++;
    if (wanted == KL_ANY_VALUE) {
        found->leaves[found->leaf_count++] = index;
        return !value->is_fused;
    }
    const bool is_root = found->node_count == 0;
    if (wanted != instruction->opcode || !value->varies || (!is_root && value->use_count != 1))
        return false;
    found->nodes[found->node_count++] = index;
    for (int32_t k = 0; k < kl_opcodes[wanted].arity; k++)
        if (!fits(builder, builder->values[instruction->operands[k]].source, found))
            return false;
    return true;
}

/* Computes in the same step the operands that nothing else reads, which spares storing them. */
static void fuse(const code_builder *builder, int32_t index)
{
    const kl_opcode opcode = builder->code->program->instructions[index].opcode;
    for (const kl_fusion *fusion = builder->code->isa->fusions; fusion->loop; fusion++) {
        if (fusion->pattern[0] != opcode)
            continue;
        fit found = {.next = fusion->pattern};
        if (!fits(builder, index, &found))
            continue;
        value_facts *root = &builder->values[index];
        root->loop = fusion->loop;
        root->arity = found.leaf_count;
        memcpy(root->operands, found.leaves, sizeof root->operands);
        for (int32_t i = 1; i < found.node_count; i++) {
            builder->values[found.nodes[i]].is_fused = true;
            builder->values[found.nodes[i]].loop = NULL;
        }
        return;
    }
}

/* Finds all the facts but the slots. Returns how many values are constants. */
static int32_t analyse(const code_builder *builder)
{
    const kl_program *program = builder->code->program;
    int32_t constant_count = 0;
    for (int32_t i = 0; i < program->instruction_count; i++) {
        describe(builder, i);
        constant_count += program->instructions[i].opcode == KL_CONSTANT;
    }
    for (int32_t r = 0; r < program->result_count; r++)
        result_of(builder, r)->use_count++;
    for (int32_t i = 0; i < program->instruction_count; i++)
        fuse(builder, i);
    for (int32_t i = 0; i < program->instruction_count; i++)
        for (int32_t k = 0; builder->values[i].loop && k < builder->values[i].arity; k++)
            operand_of(builder, i, k)->last_use = i;
    return constant_count;
}

static int32_t size_of(const kl_cpu_code *code, int32_t index)
{
    return kernlet_type_size(code->program->instructions[index].type);
}

static void place_leaves(const code_builder *builder)
{
    kl_cpu_code *code = builder->code;
    int32_t constant_count = 0;
    for (int32_t i = 0; i < code->program->instruction_count; i++) {
        const kl_instruction *leaf = &code->program->instructions[i];
        if (leaf->opcode == KL_INPUT) {
            builder->values[i].slot = (int32_t)leaf->immediate;
            code->element_bytes += size_of(code, i);
        } else if (leaf->opcode == KL_UNIFORM) {
            builder->values[i].slot = code->first_invariant + (int32_t)leaf->immediate;
            code->uniform_sizes[leaf->immediate] = (int8_t)size_of(code, i);
        } else if (leaf->opcode == KL_CONSTANT) {
            builder->values[i].slot = code->first_constant + constant_count;
            kl_group_fill(&code->constants[constant_count++], leaf->immediate, size_of(code, i));
        }
        if (builder->values[i].varies)
            code->widest = (int32_t)kl_max(code->widest, size_of(code, i));
    }
}

/* Operands past the arity repeat the first, so that the evaluator need not know the arity. */
static kl_step *add_step(kl_cpu_code *code, kl_loop *loop, int32_t result, int32_t size,
                         int32_t operand)
{
    kl_step *step = &code->steps[code->step_count++];
    *step = (kl_step){
        .loop = loop,
        .result = result,
        .operands = {operand, operand, operand},
        .group_bytes = (int16_t)(size * KL_GROUP),
        .is_output = result < code->first_constant,
    };
    return step;
}

/* The baseline has no instruction for such as fma and floor. */
static bool calls_library(const kl_isa *isa, kl_opcode opcode)
{
    return kl_is_math_function(opcode) || opcode == KL_OP_ldexp_f32 || opcode == KL_OP_ldexp_f64 ||
           isa == &kl_isa_baseline;
}

static void add_operation(const code_builder *builder, int32_t index)
{
    kl_cpu_code *code = builder->code;
    const value_facts *value = &builder->values[index];
    kl_step *step = add_step(code, value->loop, value->slot, size_of(code, index),
                             operand_of(builder, index, 0)->slot);
    for (int32_t k = 1; k < value->arity; k++)
        step->operands[k] = operand_of(builder, index, k)->slot;
    code->calls_library |= calls_library(code->isa, code->program->instructions[index].opcode);
}

static void add_setup(const code_builder *builder)
{
    kl_cpu_code *code = builder->code;
    for (int32_t i = 0; i < code->program->instruction_count; i++) {
        if (builder->values[i].loop && !builder->values[i].varies) {
            builder->values[i].slot = code->slot_count++;
            add_operation(builder, i);
        }
    }
    code->setup_count = code->step_count;
}

/* The register freed last is the one most likely still in the cache. */
static int32_t take_register(code_builder *builder)
{
    return builder->free_count > 0 ? builder->free_registers[--builder->free_count]
                                   : builder->code->slot_count++;
}

static void free_operands(code_builder *builder, int32_t index)
{
    for (int32_t k = 0; k < builder->values[index].arity; k++) {
        value_facts *operand = operand_of(builder, index, k);
        if (operand->last_use == index && operand->slot >= builder->code->first_register) {
            builder->free_registers[builder->free_count++] = operand->slot;
            operand->last_use = 0; /* Once, even in x * x. */
        }
    }
}

/* A math function's GPU cost leaves out the call for each vector, and counts cases seldom run. */
static int64_t cost_of(kl_opcode opcode)
{
    const kl_opcode_info *info = &kl_opcodes[opcode];
    if (kl_is_math_function(opcode))
        return 3 * kernlet_type_size(info->type) + info->cost / 4;
    return kl_is_floating(info->type) ? kl_divide_up(info->cost, 3) : info->cost;
}

static void add_body(code_builder *builder)
{
    kl_cpu_code *code = builder->code;
    const kl_program *program = code->program;

    /* Where it can, the step that computes a result writes it straight to its output. */
    for (int32_t r = 0; r < program->result_count; r++)
        if (result_of(builder, r)->slot == NO_SLOT)
            result_of(builder, r)->slot = program->input_count + r;

    for (int32_t i = 0; i < program->instruction_count; i++) {
        if (!builder->values[i].loop || !builder->values[i].varies)
            continue;
        /* Never an operand's register: that may be narrower, or hold one group to be read again. */
        if (builder->values[i].slot == NO_SLOT)
            builder->values[i].slot = take_register(builder);
        add_operation(builder, i);
        free_operands(builder, i);
        code->cost += cost_of(program->instructions[i].opcode);
    }
}

/* Copies to their places the results that no step writes there: echoes of inputs, or the others. */
static int32_t add_moves(const code_builder *builder, bool of_inputs)
{
    kl_cpu_code *code = builder->code;
    const kl_program *program = code->program;
    const int32_t first_move = code->step_count;
    for (int32_t r = 0; r < program->result_count; r++) {
        const int32_t slot = result_of(builder, r)->slot;
        const int32_t size = size_of(code, program->results[r].instruction);
        if (slot != program->input_count + r && (slot < program->input_count) == of_inputs)
            add_step(code, code->isa->moves[size], program->input_count + r, size, slot);
        code->widest = (int32_t)kl_max(code->widest, size);
    }
    return code->step_count - first_move;
}

static kernlet_status build(code_builder *builder, kernlet_error *error)
{
    kl_cpu_code *code = builder->code;
    const kl_program *program = code->program;
    const int32_t constant_count = analyse(builder);

    code->steps =
        calloc((size_t)program->instruction_count + program->result_count, sizeof *code->steps);
    code->constants = aligned_alloc(64, ((size_t)constant_count + 1) * sizeof *code->constants);
    if (!code->steps || !code->constants)
        return KL_OUT_OF_MEMORY(error);

    code->first_constant = program->input_count + program->result_count;
    code->first_invariant = code->first_constant + constant_count;
    code->slot_count = code->first_invariant + program->uniform_count;
    place_leaves(builder);
    add_setup(builder);
    code->first_register = code->slot_count;
    add_body(builder);
    add_moves(builder, false);
    code->echo_count = add_moves(builder, true);
    code->element_bytes += (code->slot_count - code->first_register) * code->widest;
    for (int32_t i = code->setup_count; i < code->step_count - code->echo_count; i++)
        code->element_bytes += code->steps[i].is_output ? code->steps[i].group_bytes / KL_GROUP : 0;
    return KERNLET_OK;
}

kernlet_status kl_cpu_code_create(const kl_program *program, kl_cpu_code **out_code,
                                  kernlet_error *error)
{
    code_builder builder = {
        .code = calloc(1, sizeof *builder.code),
        .values = calloc((size_t)program->instruction_count, sizeof *builder.values),
        .free_registers = calloc((size_t)program->instruction_count, sizeof(int32_t)),
    };
    kernlet_status status;
    if (builder.code && builder.values && builder.free_registers) {
        builder.code->program = program;
        builder.code->isa = kl_isa_at(0);
        status = build(&builder, error);
    } else {
        status = KL_OUT_OF_MEMORY(error);
    }

    if (status == KERNLET_OK)
        *out_code = builder.code;
    else
        kl_cpu_code_destroy(builder.code);
    free(builder.free_registers);
    free(builder.values);
    return status;
}

void kl_cpu_code_destroy(kl_cpu_code *code)
{
    if (!code)
        return;
    free(code->constants);
    free(code->steps);
    free(code);
}
