/* The part of an expression that depends on scalars alone, which the host runs for each call. */
#include "expr/schedule.h"

#include "base/error.h"
#include "expr/environment.h"

#include <stdlib.h>

enum { SLOT_COUNT = 2048, NONE = -1 }; /* The slots lie on the stack of each call. */

typedef struct step {
    kl_opcode opcode;
    kl_guard guard;
    kernlet_type type;   /* That a scalar must have. */
    int16_t parameter;   /* Of a scalar. */
    int16_t uniform;     /* That it gives, or NONE. */
    int16_t slot;        /* That it writes. */
    int16_t operands[3]; /* Slots, or NONE for a constant. */
    uint64_t constants[3];
} step;

struct kl_prologue {
    int32_t step_count;
    bool only_copies;
    step steps[];
};

/* What the builder knows of a node. */
typedef struct usage {
    kl_id last_user; /* 0 if the prologue does not need it; itself if no other step reads it. */
    int16_t uniform, slot;
} usage;

/* Every scalar is read, even one that no result needs, since its type may have shaped them. */
static int32_t mark_needed(const kl_graph *graph, usage *usages)
{
    int32_t count = 0;
    for (kl_id id = graph->count - 1; id > 0; id--) {
        const kl_node *node = kl_at(graph, id);
        const bool is_root =
            node->opcode == KL_UNIFORM || node->guard || usages[id].uniform != NONE;
        if (node->stage != KL_STAGE_CALL || (!is_root && !usages[id].last_user))
            continue;
        count++;
        if (!usages[id].last_user)
            usages[id].last_user = id;
        for (int32_t i = 0; i < kl_opcodes[node->opcode].arity; i++)
            if (!usages[node->operands[i]].last_user)
                usages[node->operands[i]].last_user = id;
    }
    return count;
}

/* Returns false if the slots run out. */
static bool write_steps(const kl_graph *graph, usage *usages, struct kl_prologue *prologue)
{
    int16_t free_slots[SLOT_COUNT];
    int32_t free_count = 0, used_count = 0;
    for (kl_id id = 1; id < graph->count; id++) {
        const kl_node *node = kl_at(graph, id);
        if (node->stage != KL_STAGE_CALL || !usages[id].last_user)
            continue;
        step next = {.opcode = node->opcode,
                     .guard = node->guard,
                     .type = node->type,
                     .uniform = usages[id].uniform,
                     .operands = {NONE, NONE, NONE}};
        if (node->opcode == KL_UNIFORM)
            next.parameter = (int16_t)node->operands[0];
        else
            prologue->only_copies = false;

        for (int32_t i = 0; i < kl_opcodes[node->opcode].arity; i++) {
            usage *operand = &usages[node->operands[i]];
            next.operands[i] = operand->slot;
            next.constants[i] = kl_at(graph, node->operands[i])->bits;
            if (operand->slot != NONE && operand->last_user == id) {
                free_slots[free_count++] = operand->slot;
                operand->last_user = 0;
            }
        }
        if (!free_count && used_count == SLOT_COUNT)
            return false;
        if (!free_count)
            free_slots[free_count++] = (int16_t)used_count++;
        next.slot = usages[id].slot = free_slots[free_count - 1];
        free_count -= usages[id].last_user != id;
        prologue->steps[prologue->step_count++] = next;
    }
    return true;
}

kernlet_status kl_prologue_build(const kl_graph *graph, const kl_id *uniforms, int32_t count,
                                 struct kl_prologue **out_prologue, kernlet_error *error)
{
    usage *usages = calloc((size_t)graph->count, sizeof *usages);
    if (!usages)
        return KL_OUT_OF_MEMORY(error);
    for (kl_id id = 0; id < graph->count; id++)
        usages[id] = (usage){.uniform = NONE, .slot = NONE};
    for (int32_t i = 0; i < count; i++)
        usages[uniforms[i]].uniform = (int16_t)i;

    kernlet_status status = KERNLET_OK;
    struct kl_prologue *prologue =
        malloc(sizeof *prologue + (size_t)mark_needed(graph, usages) * sizeof(step));
    if (prologue) {
        *prologue = (struct kl_prologue){.only_copies = true};
        if (!write_steps(graph, usages, prologue))
            status = KL_FAIL(error, KERNLET_ERROR_LIMIT,
                             "more than the limit of %d values computed from scalars are needed "
                             "at once",
                             SLOT_COUNT);
    } else {
        status = KL_OUT_OF_MEMORY(error);
    }
    *out_prologue = prologue;
    free(usages);
    return status;
}

static uint64_t operand_of(const step *next, int32_t i, const uint64_t *slots)
{
    return next->operands[i] == NONE ? next->constants[i] : slots[next->operands[i]];
}

__attribute__((noinline)) static bool run_steps(const struct kl_prologue *prologue,
                                                const kl_scalar *scalars, uint64_t *uniforms)
{
    uint64_t slots[SLOT_COUNT];
    for (const step *next = prologue->steps; next < prologue->steps + prologue->step_count;
         next++) {
        uint64_t bits;
        if (next->opcode != KL_UNIFORM)
            bits = kl_evaluate(next->opcode, operand_of(next, 0, slots), operand_of(next, 1, slots),
                               operand_of(next, 2, slots));
        else if (kl_machine_type(scalars[next->parameter].type) == next->type)
            bits = scalars[next->parameter].bits;
        else
            return false;

        if (next->guard && (next->guard == KL_MUST_BE_TRUE) != bits)
            return false;
        if (next->uniform != NONE)
            uniforms[next->uniform] = bits;
        slots[next->slot] = bits;
    }
    return true;
}

bool kl_program_bind(const kl_program *program, const kl_scalar *scalars, uint64_t *uniforms)
{
    if (program->prologue->only_copies || kl_is_default_environment())
        return run_steps(program->prologue, scalars, uniforms);
    fenv_t saved;
    kl_enter_default_environment(&saved);
    const bool serves = run_steps(program->prologue, scalars, uniforms);
    kl_leave_default_environment(&saved);
    return serves;
}
