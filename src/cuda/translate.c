#include "cuda/translate.h"

#include "base/util.h"
#include "expr/types.h"

#include <string.h>

enum {
    MAX_VALUES = KL_SCRIPT_STEPS + KL_SCRIPT_CONSTANTS,
    MAX_INSTRUCTIONS = 2 * MAX_VALUES, /* Many conversions need no value of their own. */
    MAX_CELLS = 32,
    NO_VALUE = -1
};

/* A constant, or the result of a step. */
typedef struct value {
    int action;
    int swapped; /* The action that takes the operands the other way round, or 0. */
    int arity;
    int32_t operands[3];
    int32_t uses; /* That are yet to come. */
    unsigned char input;
    unsigned char cell;
    bool is_wide;
    bool is_test;
} value;

typedef struct translation {
    kl_script *script;
    value values[MAX_VALUES];
    int32_t count;
    int32_t in_a, in_b; /* The values that the registers hold. */
    uint64_t busy_cells, used_cells;
    bool overflows;
} translation;

static bool is_constant(const value *v)
{
    return v->cell >= KL_FIRST_CONSTANT && v->cell != KL_NO_CELL;
}

static bool is_load(const value *v) { return v->action >= KL_LOAD_I8 && v->action <= KL_LOAD_64; }

/* ---- From instructions to values --------------------------------------------------------------
 */

static int32_t add_value(translation *t, value v)
{
    t->overflows |= t->count == MAX_VALUES;
    if (t->overflows)
        return 0;
    for (int i = 0; i < v.arity; i++)
        t->values[v.operands[i]].uses++;
    t->values[t->count] = v;
    return t->count++;
}

static int32_t add_constant(translation *t, kernlet_type type, uint64_t bits)
{
    kl_script *script = t->script;
    const bool is_wide = kernlet_type_size(type) == 8;
    t->overflows |= script->constant_count + is_wide >= KL_SCRIPT_CONSTANTS;
    if (t->overflows)
        return 0;
    const unsigned char cell = (unsigned char)(KL_FIRST_CONSTANT + script->constant_count);
    script->constants[script->constant_count++] =
        (unsigned)(kl_is_integer(type) ? (uint64_t)kl_integer_from_bits(type, bits) : bits);
    if (is_wide)
        script->constants[script->constant_count++] = (unsigned)(bits >> 32);
    return add_value(t, (value){.cell = cell, .is_wide = is_wide});
}

static int32_t add_input(translation *t, kernlet_type type, uint64_t input)
{
    const int32_t size = kernlet_type_size(type);
    t->script->signed_inputs |= (unsigned short)(kl_is_signed(type) << input);
    int action = size == 8 ? KL_LOAD_64 : KL_LOAD_32;
    if (size < 4)
        action = (size == 1 ? KL_LOAD_I8 : KL_LOAD_I16) + !kl_is_signed(type);
    return add_value(t, (value){.action = action,
                                .input = (unsigned char)input,
                                .cell = KL_NO_CELL,
                                .is_wide = size == 8});
}

static bool changes_no_bits(kl_opcode opcode)
{
    switch (opcode) {
    case KL_OP_bool_to_i32:
    case KL_OP_bool_to_u32:
    case KL_OP_i32_to_i32:
    case KL_OP_i32_to_u32:
    case KL_OP_u32_to_i32:
    case KL_OP_f32_to_bits:
    case KL_OP_f32_from_bits:
    case KL_OP_i64_to_u64:
    case KL_OP_u64_to_i64:
        return true;
    default:
        return false;
    }
}

#define TWIN(name, twin) [KL_OP_##name] = KL_OP_##twin,
#define ONE_WAY(name) [KL_OP_##name] = {KL_QUICK_##name, KL_NOTHING},
#define SYMMETRIC(name) [KL_OP_##name] = {KL_QUICK_##name, KL_QUICK_##name},
#define BOTH_WAYS(name) [KL_OP_##name] = {KL_QUICK_##name, KL_SWAPPED_##name},

static int32_t add_row(translation *t, kl_opcode opcode, const int32_t operands[3])
{
    static const unsigned short twins[KL_OPCODE_COUNT] = {KL_TWIN_ROWS(TWIN)};
    static const struct {
        unsigned char action, swapped;
    } quick[KL_OPCODE_COUNT] = {KL_QUICK_ROWS(ONE_WAY, ONE_WAY, SYMMETRIC, BOTH_WAYS)};
    if (changes_no_bits(opcode))
        return operands[0];
    opcode = twins[opcode] ? twins[opcode] : opcode;
    const int slow = KL_SLOW + (int)opcode - (KL_INPUT + 1);
    return add_value(t, (value){.action = quick[opcode].action ? quick[opcode].action : slow,
                                .swapped = quick[opcode].swapped,
                                .arity = kl_opcodes[opcode].arity,
                                .operands = {operands[0], operands[1], operands[2]},
                                .cell = KL_NO_CELL,
                                .is_wide = kernlet_type_size(kl_opcodes[opcode].type) == 8});
}

#define NARROW_TYPE(T) {KL_OP_eq_##T, KL_OP_i32_to_##T},

/* Each integer type has the same rows in the same order, so a narrow type's can be i32's. */
static int32_t add_operation(translation *t, kl_opcode opcode, const int32_t operands[3])
{
    static const struct {
        kl_opcode first, narrowing;
    } types[] = {KL_NARROW_TYPES(NARROW_TYPE)};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const kl_opcode promoted = KL_OP_eq_i32 + opcode - types[i].first;
        if (opcode < types[i].first || promoted > KL_OP_i32_to_f64)
            continue;
        const int32_t result = add_row(t, promoted, operands);
        const bool wraps =
            promoted == KL_OP_add_i32 || promoted == KL_OP_sub_i32 || promoted == KL_OP_mul_i32;
        return wraps ? add_row(t, types[i].narrowing, (int32_t[3]){result}) : result;
    }
    return add_row(t, opcode, operands);
}

/* `values` has those of the instructions before. */
static int32_t add_instruction(translation *t, const kl_instruction *instruction,
                               const int32_t *values, const uint64_t *uniforms)
{
    if (instruction->opcode == KL_CONSTANT)
        return add_constant(t, instruction->type, instruction->immediate);
    if (instruction->opcode == KL_UNIFORM)
        return add_constant(t, instruction->type, uniforms[instruction->immediate]);
    if (instruction->opcode == KL_INPUT)
        return add_input(t, instruction->type, instruction->immediate);
    int32_t operands[3] = {0};
    for (int32_t i = 0; i < kl_opcodes[instruction->opcode].arity; i++)
        operands[i] = values[instruction->operands[i]];
    return add_operation(t, instruction->opcode, operands);
}

/* The evaluator's reducers take integers only in 64 bits. */
static int32_t widen(translation *t, kernlet_type type, int32_t narrow)
{
    if (!kl_is_integer(type) || t->values[narrow].is_wide)
        return narrow;
    return add_row(t, type == KERNLET_U32 ? KL_OP_u32_to_i64 : KL_OP_i32_to_i64,
                   (int32_t[3]){narrow});
}

/* Makes tests of the terms of a conjunction, which then needs no step and keeps none of them. */
static void require(translation *t, int32_t index)
{
    value *v = &t->values[index];
    if (v->action == KL_QUICK_and_i32 && v->uses == 0 && !v->is_test) {
        v->action = KL_NOTHING;
        for (int i = 0; i < 2; i++) {
            t->values[v->operands[i]].uses--;
            require(t, v->operands[i]);
        }
        return;
    }
    /* Only a quick step has its result in `a`. */
    if (v->action == KL_NOTHING || v->action >= KL_SLOW)
        index = add_row(t, KL_OP_or_bool, (int32_t[3]){index, index});
    t->values[index].is_test = true;
}

/* ---- From values to steps ---------------------------------------------------------------------
 */

static uint64_t cells_of(const value *v) { return (uint64_t)(v->is_wide ? 3 : 1) << v->cell; }

static void give_cells(translation *t, value *v)
{
    v->cell = 0;
    while (v->cell < MAX_CELLS && t->busy_cells & cells_of(v))
        v->cell++;
    t->overflows |= v->cell == MAX_CELLS;
    t->busy_cells |= cells_of(v);
    t->used_cells |= cells_of(v);
}

static void use(translation *t, value *v)
{
    if (--v->uses == 0 && v->cell < KL_FIRST_CONSTANT)
        t->busy_cells &= ~cells_of(v);
}

/* Whether it has no use, or only one by the very next step, which can find it in `a`. */
static bool is_fleeting(const translation *t, int32_t index)
{
    if (t->values[index].uses != 1)
        return t->values[index].uses == 0;
    for (const value *next = &t->values[index + 1]; next < t->values + t->count; next++)
        if (next->action != KL_NOTHING)
            return next->action < KL_SLOW && ((next->arity > 0 && next->operands[0] == index) ||
                                              (next->swapped && next->operands[1] == index));
    return false;
}

/* Turns the operands of a quick step round if that saves a fetch, and fetches only what is new. */
static void use_registers(translation *t, const value *v, kl_script_step *step)
{
    int32_t first = v->operands[0];
    int32_t second = v->operands[1];
    if (v->swapped && first != t->in_a && !is_constant(&t->values[second]) &&
        (second == t->in_a || first == t->in_b || is_constant(&t->values[first]))) {
        first = v->operands[1];
        second = v->operands[0];
        step->action = (unsigned short)v->swapped;
    }
    memset(step->operands, KL_NO_CELL, 2);
    step->operands[2] = is_load(v) ? v->cell : 0;
    if (v->arity > 0 && first != t->in_a) {
        step->operands[0] = t->values[first].cell;
        t->in_a = first;
    }
    if (v->arity < 2 || second == t->in_b)
        return;
    if (is_constant(&t->values[second])) {
        step->action += KL_WITH_CONSTANT;
        step->operands[2] = t->values[second].cell - KL_FIRST_CONSTANT;
    } else {
        step->operands[1] = t->values[second].cell;
        t->in_b = second;
    }
}

static void add_step(translation *t, int32_t index)
{
    value *v = &t->values[index];
    kl_script_step *step = &t->script->steps[t->script->step_count++];
    *step = (kl_script_step){.action = (unsigned short)v->action,
                             .input = v->input,
                             .sequel = v->is_test ? KL_THEN_TEST : 0};
    for (int i = 0; i < v->arity; i++) {
        step->operands[i] = t->values[v->operands[i]].cell;
        use(t, &t->values[v->operands[i]]);
    }
    if (v->action < KL_SLOW)
        use_registers(t, v, step);
    if (v->is_test && v->uses == 0 && v->action >= KL_FIRST_COMPARISON && v->action < KL_SLOW) {
        step->action += KL_AS_TEST;
        step->sequel = 0;
        return;
    }
    const bool is_in_a = v->action < KL_SLOW && v->action != KL_LOAD_64;
    t->in_a = is_in_a ? index : NO_VALUE;
    t->in_b = is_in_a ? t->in_b : NO_VALUE;
    if (v->action == KL_LOAD_64 || (is_in_a && is_fleeting(t, index)))
        return;
    if (!is_load(v))
        give_cells(t, v);
    step->result = v->cell;
    step->sequel |= is_in_a ? KL_THEN_SAVE : 0;
}

static void add_steps(translation *t)
{
    /* The walk may bring all the inputs home before the first step. */
    for (value *v = t->values; v < t->values + t->count; v++) {
        if (is_load(v)) {
            give_cells(t, v);
            t->script->homes[v->input] = v->cell;
        }
    }
    for (int32_t i = 0; i < t->count && !t->overflows; i++) {
        if (t->values[i].action == KL_NOTHING)
            continue;
        t->overflows = t->script->step_count == KL_SCRIPT_STEPS;
        if (!t->overflows)
            add_step(t, i);
    }
    kl_script *script = t->script;
    if (script->step_count == 0)
        script->steps[script->step_count++] =
            (kl_script_step){.action = KL_NOTHING, .operands = {KL_NO_CELL, KL_NO_CELL}};
    script->steps[script->step_count - 1].sequel |= KL_THEN_END;
}

bool kl_script_write(const kl_program *program, kl_family family, const uint64_t *uniforms,
                     kl_script *script)
{
    const int32_t value_count = kl_value_count(program, family);
    if (program->instruction_count > MAX_INSTRUCTIONS ||
        program->input_count + kl_output_count(program, family) > KL_SCRIPT_ARRAYS)
        return false;
    *script = (kl_script){.input_count = (unsigned char)program->input_count,
                          .value_count = (unsigned char)value_count};
    translation t = {.script = script, .in_a = NO_VALUE, .in_b = NO_VALUE};
    int32_t values[MAX_INSTRUCTIONS];
    for (int32_t i = 0; i < program->instruction_count; i++)
        values[i] = add_instruction(&t, &program->instructions[i], values, uniforms);

    int32_t kept[KL_SCRIPT_ARRAYS];
    for (int32_t i = 0; i < value_count; i++) {
        kept[i] = values[program->results[i].instruction];
        if (family == KL_FAMILY_SUM || family == KL_FAMILY_GREATEST)
            kept[i] = widen(&t, kl_result_type(program, i), kept[i]);
        t.values[kept[i]].uses++;
    }
    if (program->result_count > value_count && !t.overflows)
        require(&t, values[program->results[value_count].instruction]);

    add_steps(&t);
    for (int32_t i = 0; i < value_count; i++) {
        script->homes[program->input_count + i] = t.values[kept[i]].cell;
        script->wide_values |= (unsigned short)(t.values[kept[i]].is_wide << i);
    }
    /* Every thread has a cell, as a selection fetches a value even if there is none. */
    const int cells = 64 - __builtin_clzll(t.used_cells | 1);
    script->thread_bytes = (unsigned short)(cells * KL_CELL_BYTES + 16);
    return !t.overflows;
}

int kl_script_reducer(const kl_program *program, kl_family family, int32_t chosen)
{
    const kernlet_type type = kl_result_type(program, chosen);
    if (family == KL_FAMILY_GREATEST) {
        if (kl_is_floating(type))
            return type == KERNLET_F32 ? KL_F32_GREATEST : KL_F64_GREATEST;
        return type == KERNLET_U64 ? KL_U64_GREATEST : KL_I64_GREATEST;
    }
    if (family != KL_FAMILY_SUM)
        return family == KL_FAMILY_SEARCH ? KL_FINDER : KL_COUNTER;
    if (kl_is_fixed(program->results[chosen].declared))
        return type == KERNLET_U64 ? KL_UNSIGNED_FIXED_SUM : KL_SIGNED_FIXED_SUM;
    if (kl_is_floating(type))
        return type == KERNLET_F32 ? KL_F32_SUM : KL_F64_SUM;
    return KL_INTEGER_SUM;
}
