#include "cuda/translate.h"

#include "base/util.h"
#include "expr/types.h"

#include <string.h>

enum {
    MAX_INSTRUCTIONS = KL_SCRIPT_STEPS + KL_SCRIPT_CONSTANTS + KL_SCRIPT_ARRAYS,
    MAX_CELLS = 64,
    LOW = 0, /* A value's cells are at LOW + half, and HIGH + half. */
    HIGH = 2,
    FOR_GOOD = INT32_MAX
};

typedef struct value {
    kl_instruction instruction;
    int32_t last_use;
    unsigned char cells[4];
    int constant; /* Its place among the script's, if it is one. */
} value;

typedef struct translation {
    kl_script *script;
    value values[MAX_INSTRUCTIONS + KL_SCRIPT_ARRAYS + 1];
    int32_t count;
    int32_t previous; /* The value that the step before left in registers, or -1. */
    uint64_t busy_cells, used_cells;
    int constant_count;
    bool overflows;
} translation;

static bool is_wide(kernlet_type type) { return type && kernlet_type_size(type) == 8; }

static bool is_constant(const value *v) { return v->instruction.opcode < KL_INPUT; }

static bool is_quick(kl_opcode opcode)
{
    const kl_opcode_info *info = &kl_opcodes[opcode];
    return info->cost <= KL_QUICK_COST && !is_wide(info->type) &&
           !is_wide(info->operand_types[0]) && !is_wide(info->operand_types[1]) &&
           !is_wide(info->operand_types[2]);
}

static unsigned char take_cell(translation *t)
{
    t->overflows |= t->busy_cells == UINT64_MAX;
    const int cell = t->overflows ? 0 : __builtin_ctzll(~t->busy_cells);
    t->busy_cells |= UINT64_C(1) << cell;
    t->used_cells |= t->busy_cells;
    return (unsigned char)cell;
}

/* `half` is 0 or 1 for a slow step, and -1 for a quick one. */
static kl_cells cells_of(const value *v, int half)
{
    if (half < 0)
        return (kl_cells){v->cells[LOW], v->cells[LOW + 1]};
    return (kl_cells){v->cells[LOW + half],
                      v->cells[(is_wide(v->instruction.type) ? HIGH : LOW) + half]};
}

static kl_cells give_cells(translation *t, value *v, int half)
{
    const bool needs_second = half < 0 || is_wide(v->instruction.type);
    const unsigned char first = take_cell(t);
    const kl_cells cells = {first, needs_second ? take_cell(t) : KL_NO_CELL};
    v->cells[LOW + (half > 0)] = cells.first;
    v->cells[half < 0 ? LOW + 1 : HIGH + half] = cells.second;
    return cells;
}

static void free_cells(translation *t, kl_cells cells)
{
    if (cells.first < MAX_CELLS)
        t->busy_cells &= ~(UINT64_C(1) << cells.first | UINT64_C(1) << cells.second);
}

static void add_constant(translation *t, value *v, uint64_t bits)
{
    t->overflows |= t->constant_count == KL_SCRIPT_CONSTANTS;
    if (t->overflows)
        return;
    v->constant = t->constant_count++;
    t->script->constants[v->constant] = bits;
}

/* Whether only the very next step uses it, and can take it from registers. */
static bool is_fleeting(const translation *t, int32_t index)
{
    int32_t next = index + 1;
    while (next < t->count && t->values[next].instruction.opcode <= KL_INPUT)
        next++;
    if (t->values[index].last_use != next)
        return false;
    const kl_instruction *user = &t->values[next].instruction;
    return is_quick(user->opcode) &&
           (kl_opcodes[user->opcode].arity < 3 || user->operands[2] != index);
}

static void add_step(translation *t, int32_t index, int half)
{
    t->overflows |= t->script->step_count == KL_SCRIPT_STEPS;
    if (t->overflows)
        return;
    value *result = &t->values[index];
    const kl_instruction *instruction = &result->instruction;
    kl_script_step *step = &t->script->steps[t->script->step_count++];
    memset(step, KL_NO_CELL, sizeof *step);
    step->row = (unsigned short)(instruction->opcode - (KL_INPUT + 1));
    step->is_quick = half < 0;

    for (int32_t i = 0; i < kl_opcodes[instruction->opcode].arity; i++) {
        const value *operand = &t->values[instruction->operands[i]];
        if (is_constant(operand)) {
            step->operands[i] = (kl_cells){KL_CONSTANT_AT, (unsigned char)operand->constant};
            continue;
        }
        const bool is_at_hand = half < 0 && i < 2 && instruction->operands[i] == t->previous;
        step->operands[i] = is_at_hand ? (kl_cells){KL_PREVIOUS, 0} : cells_of(operand, half);
        if (operand->last_use == index)
            free_cells(t, cells_of(operand, half));
    }
    if (half < 0 && is_fleeting(t, index))
        memset(result->cells, KL_NO_CELL, sizeof result->cells);
    else
        step->result = give_cells(t, result, half);
    t->previous = half < 0 ? index : -1;
}

static kl_opcode widening_of(kernlet_type type)
{
    static const kl_opcode opcodes[KERNLET_F64 + 1] = {
        [KERNLET_BOOL] = KL_OP_bool_to_i64, [KERNLET_I8] = KL_OP_i8_to_i64,
        [KERNLET_I16] = KL_OP_i16_to_i64,   [KERNLET_I32] = KL_OP_i32_to_i64,
        [KERNLET_U8] = KL_OP_u8_to_i64,     [KERNLET_U16] = KL_OP_u16_to_i64,
        [KERNLET_U32] = KL_OP_u32_to_i64};
    return opcodes[type];
}

/* A result must lie in cells, and the evaluator's reducers take integers only in 64 bits. */
static int32_t keep_result(translation *t, int32_t index, bool is_reduced)
{
    const value *result = &t->values[index];
    kl_opcode opcode = is_reduced ? widening_of(result->instruction.type) : KL_CONSTANT;
    if (opcode == KL_CONSTANT && is_constant(result))
        opcode = is_wide(result->instruction.type) ? KL_OP_u64_to_u64 : KL_OP_u32_to_u32;
    if (opcode == KL_CONSTANT)
        return index;
    t->values[t->count] = (value){.instruction = {opcode, kl_opcodes[opcode].type, {index}}};
    return t->count++;
}

static kl_home home_of(const value *v)
{
    const int high = is_wide(v->instruction.type) ? HIGH : LOW;
    return (kl_home){cells_of(v, -1), {v->cells[high], v->cells[high + 1]}};
}

static void add_steps(translation *t, const uint64_t *uniforms)
{
    /* The inputs are all read before the first step. */
    for (value *v = t->values; v < t->values + t->count; v++) {
        const kl_instruction *instruction = &v->instruction;
        if (instruction->opcode == KL_INPUT) {
            give_cells(t, v, 0);
            give_cells(t, v, 1);
            t->script->homes[instruction->immediate] = home_of(v);
        } else if (is_constant(v)) {
            add_constant(t, v,
                         instruction->opcode == KL_UNIFORM ? uniforms[instruction->immediate]
                                                           : instruction->immediate);
        }
    }
    for (int32_t i = 0; i < t->count; i++) {
        const kl_opcode opcode = t->values[i].instruction.opcode;
        if (opcode <= KL_INPUT)
            continue;
        add_step(t, i, is_quick(opcode) ? -1 : 0);
        if (!is_quick(opcode))
            add_step(t, i, 1);
    }
}

bool kl_script_write(const kl_program *program, kl_family family, const uint64_t *uniforms,
                     kl_script *script)
{
    const int32_t value_count = kl_value_count(program, family);
    if (program->instruction_count > MAX_INSTRUCTIONS ||
        program->input_count + kl_max(value_count, 1) > KL_SCRIPT_ARRAYS)
        return false;
    *script = (kl_script){.input_count = (unsigned char)program->input_count,
                          .value_count = (unsigned char)value_count,
                          .test = {KL_NO_CELL, KL_NO_CELL}};
    translation t = {.script = script, .count = program->instruction_count, .previous = -1};
    for (int32_t i = 0; i < t.count; i++)
        t.values[i].instruction = program->instructions[i];

    int32_t results[KL_SCRIPT_ARRAYS + 1];
    const bool reduces = family == KL_FAMILY_SUM || family == KL_FAMILY_GREATEST;
    for (int32_t i = 0; i < program->result_count; i++)
        results[i] = keep_result(&t, program->results[i].instruction, reduces && i < value_count);
    for (int32_t i = 0; i < t.count; i++)
        for (int32_t k = 0; k < kl_opcodes[t.values[i].instruction.opcode].arity; k++)
            t.values[t.values[i].instruction.operands[k]].last_use = i;
    for (int32_t i = 0; i < program->result_count; i++)
        t.values[results[i]].last_use = FOR_GOOD;

    add_steps(&t, uniforms);
    for (int32_t i = 0; i < program->result_count; i++) {
        if (i < value_count)
            script->homes[program->input_count + i] = home_of(&t.values[results[i]]);
        else
            script->test = cells_of(&t.values[results[i]], -1);
    }
    script->thread_bytes =
        (unsigned short)(__builtin_popcountll(t.used_cells) * KL_CELL_BYTES + 16);
    return !t.overflows;
}

int kl_script_reducer(const kl_program *program, kl_family family, int32_t chosen)
{
    const kl_result *result = &program->results[chosen];
    const kernlet_type type = program->instructions[result->instruction].type;
    if (family == KL_FAMILY_GREATEST) {
        if (kl_is_floating(type))
            return type == KERNLET_F32 ? KL_F32_GREATEST : KL_F64_GREATEST;
        return type == KERNLET_U64 ? KL_U64_GREATEST : KL_I64_GREATEST;
    }
    if (family != KL_FAMILY_SUM)
        return family == KL_FAMILY_SEARCH ? KL_FINDER : KL_COUNTER;
    if (kl_is_fixed(result->declared))
        return type == KERNLET_U64 ? KL_UNSIGNED_FIXED_SUM : KL_SIGNED_FIXED_SUM;
    if (kl_is_floating(type))
        return type == KERNLET_F32 ? KL_F32_SUM : KL_F64_SUM;
    return KL_INTEGER_SUM;
}
