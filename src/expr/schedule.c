#include "expr/schedule.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

enum { UNPLACED = -1 };

typedef struct schedule {
    const kl_graph *graph;
    bool hoists;     /* Whether the host computes all that depends on scalars alone. */
    int32_t *places; /* Each node's position in `order`. */
    kl_id *order;
    kl_id *stack;
    int32_t count, uniform_count, input_count;
} schedule;

static kl_opcode opcode_in_program(const schedule *s, kl_id id)
{
    const kl_node *node = kl_at(s->graph, id);
    return s->hoists && node->stage == KL_STAGE_CALL ? KL_UNIFORM : node->opcode;
}

/* Taking the tallest first keeps few values alive, however a chain leans. */
static kl_id tallest_unplaced_operand(const schedule *s, kl_id id)
{
    kl_id tallest = UNPLACED;
    for (int32_t i = 0; i < kl_opcodes[opcode_in_program(s, id)].arity; i++) {
        const kl_id operand = kl_at(s->graph, id)->operands[i];
        if (s->places[operand] == UNPLACED &&
            (tallest == UNPLACED ||
             kl_at(s->graph, operand)->height > kl_at(s->graph, tallest)->height))
            tallest = operand;
    }
    return tallest;
}

static void place_with_operands(schedule *s, kl_id root)
{
    int32_t depth = 0;
    if (s->places[root] == UNPLACED)
        s->stack[depth++] = root;
    while (depth > 0) {
        const kl_id id = s->stack[depth - 1], operand = tallest_unplaced_operand(s, id);
        if (operand != UNPLACED) {
            s->stack[depth++] = operand;
            continue;
        }
        depth--;
        s->places[id] = s->count;
        s->order[s->count++] = id;
        s->uniform_count += opcode_in_program(s, id) == KL_UNIFORM;
        s->input_count += opcode_in_program(s, id) == KL_INPUT;
    }
}

static void place_results(schedule *s, const kl_program *program, bool hoists)
{
    s->hoists = hoists;
    s->count = s->uniform_count = s->input_count = 0;
    for (kl_id id = 0; id < s->graph->count; id++)
        s->places[id] = UNPLACED;
    for (int32_t i = 0; i < program->result_count; i++)
        place_with_operands(s, program->results[i].instruction);
}

static kernlet_status write_program(const schedule *s, kl_program *program, kernlet_error *error)
{
    if (s->input_count + program->result_count > KL_MAX_OPERANDS)
        return KL_FAIL(error, KERNLET_ERROR_LIMIT,
                       "more than the limit of %d arrays, outputs and kinds of index() are used",
                       KL_MAX_OPERANDS);
    /* A program has a result, so the count is not 0. NOLINTNEXTLINE(*UnixAPI) */
    program->instructions = calloc((size_t)s->count, sizeof *program->instructions);
    if (!program->instructions)
        return KL_OUT_OF_MEMORY(error);
    program->instruction_count = s->count;

    kl_id uniforms[KL_MAX_UNIFORMS] = {0};
    for (int32_t i = 0; i < s->count; i++) {
        const kl_node *node = kl_at(s->graph, s->order[i]);
        kl_instruction *instruction = &program->instructions[i];
        instruction->opcode = opcode_in_program(s, s->order[i]);
        instruction->type = node->type;
        for (int32_t k = 0; k < kl_opcodes[instruction->opcode].arity; k++)
            instruction->operands[k] = s->places[node->operands[k]];

        if (instruction->opcode == KL_CONSTANT) {
            instruction->immediate = node->bits;
        } else if (instruction->opcode == KL_UNIFORM) {
            instruction->immediate = (uint64_t)program->uniform_count;
            uniforms[program->uniform_count++] = s->order[i];
        } else if (instruction->opcode == KL_INPUT) {
            instruction->immediate = (uint64_t)program->input_count;
            program->inputs[program->input_count++] =
                (kl_input){node->operands[0], node->operands[1], node->type};
        }
    }
    for (int32_t i = 0; i < program->result_count; i++)
        program->results[i].instruction = s->places[program->results[i].instruction];
    return kl_prologue_build(s->graph, uniforms, program->uniform_count, &program->prologue, error);
}

kernlet_status kl_schedule(const kl_graph *graph, kl_program *program, kernlet_error *error)
{
    const size_t count = (size_t)graph->count;
    int32_t *memory = calloc(3 * count, sizeof *memory);
    if (!memory)
        return KL_OUT_OF_MEMORY(error);
    schedule s = {
        .graph = graph, .places = memory, .order = memory + count, .stack = memory + 2 * count};

    place_results(&s, program, true);
    _Static_assert((int)KERNLET_MAX_SCALARS <= (int)KL_MAX_UNIFORMS,
                   "the scalars themselves must fit");
    if (s.uniform_count > KL_MAX_UNIFORMS)
        place_results(&s, program, false);

    const kernlet_status status = write_program(&s, program, error);
    free(memory);
    return status;
}
