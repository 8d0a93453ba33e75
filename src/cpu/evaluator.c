#include "cpu/evaluator.h"

#include "base/util.h"

enum {
    CACHE_LINE = 64,
    BLOCK_BYTES = 24 << 10, /* All of a block's registers should fit the first-level cache, */
    MOST_BYTES = 256 << 10, /* and at worst the second. */
    SHORT_BLOCK = 512,      /* Elements. With fewer, calling the loops costs too much. */
    LONG_BLOCK = 4096,
    TILE = 8192,
    STAGGER = 9 * CACHE_LINE /* Keeps registers out of each other's cache sets. */
};

static int64_t round_up(int64_t count, int64_t power_of_two)
{
    return (count + power_of_two - 1) & -power_of_two;
}

/* The longest block, from `longest` down to `shortest`, that stays within `bytes`. */
static int64_t fit_block(int64_t longest, int64_t shortest, int64_t element_bytes, int64_t bytes)
{
    while (longest > shortest && longest * element_bytes > bytes)
        longest /= 2;
    return longest;
}

static bool is_overwritten(const kl_job *job, const kl_view *input)
{
    for (int32_t i = job->program->input_count; i < job->plan->view_count; i++)
        if (input->role == KL_ROLE_INPUT && job->plan->views[i].origin == input->origin)
            return true;
    return false;
}

static kl_access choose_access(const kl_blocking *blocking, const kl_job *job, int32_t which)
{
    if (which >= job->plan->view_count)
        return KL_ACCESS_COPIED;
    /* A single result is written by the last step. One of several may be written too early. */
    const kl_view *view = &job->plan->views[which];
    if (job->program->result_count > 1 && is_overwritten(job, view))
        return KL_ACCESS_COPIED;
    return kl_blocking_access(blocking, view);
}

/* A workspace holds the slots, the invariants and then the registers. */
static int64_t slot_bytes(const kl_cpu_code *code)
{
    return round_up(code->slot_count * (int64_t)sizeof(kl_lanes), CACHE_LINE);
}

static int64_t invariant_bytes(const kl_cpu_code *code)
{
    return (code->first_register - code->first_invariant) * (int64_t)sizeof(kl_group);
}

void kl_schedule_choose(kl_schedule *schedule, const kl_cpu_code *code, const kl_job *job)
{
    const int64_t register_count = code->first_constant + code->slot_count - code->first_register;
    const int64_t element_bytes = register_count * code->widest;
    const int64_t tile = fit_block(TILE, KL_GROUP, element_bytes, MOST_BYTES);
    const int64_t block = fit_block(LONG_BLOCK, SHORT_BLOCK, element_bytes, BLOCK_BYTES);
    kl_blocking_choose(&schedule->blocking, job->plan, kl_min(block, tile), tile);

    schedule->code = code;
    schedule->uniforms = job->uniforms;
    for (int32_t i = 0; i < code->first_constant; i++)
        schedule->accesses[i] = choose_access(&schedule->blocking, job, i);

    const int64_t bytes = round_up(schedule->blocking.box_count, KL_GROUP) * code->widest;
    schedule->register_bytes = round_up(bytes, CACHE_LINE) + (bytes > STAGGER ? STAGGER : 0);
    schedule->workspace_bytes = (size_t)(slot_bytes(code) + invariant_bytes(code) +
                                         register_count * schedule->register_bytes);
}

/* A step whose operands are each the same throughout the block computes one group. */
static void run_steps(const kl_step *step, const kl_step *end, kl_lanes *slots, int64_t groups)
{
    for (; step < end; step++) {
        const kl_lanes *a = &slots[step->operands[0]];
        const kl_lanes *b = &slots[step->operands[1]];
        const kl_lanes *c = &slots[step->operands[2]];
        const bool varies = (a->step | b->step | c->step | step->is_output) != 0;
        kl_lanes *result = &slots[step->result];
        result->step = varies ? step->group_bytes : 0;
        step->loop(result->data, a, b, c, varies ? groups : 1);
    }
}

static char *register_of(const kl_evaluator *evaluator, int32_t number)
{
    return evaluator->registers + number * evaluator->schedule->register_bytes;
}

void kl_evaluator_start(kl_evaluator *evaluator, const kl_schedule *schedule, char *workspace)
{
    const kl_cpu_code *code = schedule->code;
    kl_lanes *slots = (kl_lanes *)workspace;
    kl_group *invariants = (kl_group *)(workspace + slot_bytes(code));
    evaluator->schedule = schedule;
    evaluator->slots = slots;
    evaluator->registers = (char *)invariants + invariant_bytes(code);

    int32_t slot = 0;
    for (; slot < code->first_constant; slot++) {
        slots[slot] = (kl_lanes){.data = register_of(evaluator, slot)};
        evaluator->is_held[slot] = false;
    }
    for (kl_group *constant = code->constants; slot < code->first_invariant; slot++)
        slots[slot] = (kl_lanes){.data = (char *)constant++};
    for (kl_group *invariant = invariants; slot < code->first_register; slot++)
        slots[slot] = (kl_lanes){.data = (char *)invariant++};
    for (int32_t number = code->first_constant; slot < code->slot_count; slot++)
        slots[slot] = (kl_lanes){.data = register_of(evaluator, number++)};

    for (int32_t i = 0; i < code->program->uniform_count; i++)
        kl_group_fill(&invariants[i], schedule->uniforms[i], code->uniform_sizes[i]);
    run_steps(code->steps, code->steps + code->setup_count, slots, 1);
}

/* Brings an input that cannot be used in place into its register. */
static void fetch(kl_evaluator *evaluator, const kl_block *block, int32_t which, intptr_t address)
{
    const kl_schedule *schedule = evaluator->schedule;
    const kl_plan *plan = schedule->blocking.plan;
    const kl_view *view = &plan->views[which];
    const bool is_whole = block->count == schedule->blocking.box_count;
    if (is_whole && evaluator->is_held[which] && evaluator->held_addresses[which] == address)
        return;
    evaluator->is_held[which] = is_whole;
    evaluator->held_addresses[which] = address;

    char *dense = register_of(evaluator, which);
    if (schedule->accesses[which] == KL_ACCESS_SAME) {
        uint64_t bits = view->role == KL_ROLE_INDEX ? (uint64_t)address : 0;
        if (view->role != KL_ROLE_INDEX)
            memcpy(&bits, (const void *)address, (size_t)view->element_size);
        kl_group_fill(dense, bits, view->element_size);
        return;
    }
    /* Stale lanes past the end would be harmless, but could be slow: subnormal, or huge for sin. */
    if (block->count % KL_GROUP != 0)
        kl_group_fill(dense + (block->count & -KL_GROUP) * view->element_size, 0,
                      view->element_size);
    kl_block_copy(schedule->code->isa, plan, block, view, dense);
}

static void bind_views(kl_evaluator *evaluator, const kl_block *block)
{
    const kl_plan *plan = evaluator->schedule->blocking.plan;
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        const kl_access access = evaluator->schedule->accesses[i];
        const intptr_t address = kl_block_address(plan, block, view);
        evaluator->slots[i] = (kl_lanes){
            .data = access == KL_ACCESS_DENSE ? (char *)address : register_of(evaluator, i),
            .step = access == KL_ACCESS_SAME ? 0 : KL_GROUP * view->element_size,
        };
        if (access != KL_ACCESS_DENSE && view->role != KL_ROLE_OUTPUT)
            fetch(evaluator, block, i, address);
    }
}

static void run_body(const kl_evaluator *evaluator, int64_t groups)
{
    const kl_cpu_code *code = evaluator->schedule->code;
    run_steps(code->steps + code->setup_count, code->steps + code->step_count, evaluator->slots,
              groups);
}

/* The last, partial group. What lies after a dense view is not ours, so it goes by its register. */
static void run_remainder(const kl_evaluator *evaluator, int64_t groups_before, int64_t count)
{
    const kl_schedule *schedule = evaluator->schedule;
    const kl_view *views = schedule->blocking.plan->views;
    const int32_t input_count = schedule->code->program->input_count;
    const int32_t end = schedule->code->first_constant;
    kl_lanes *slots = evaluator->slots;
    char *places[KL_MAX_OPERANDS];

    for (int32_t i = 0; i < end; i++) {
        places[i] = slots[i].data += groups_before * slots[i].step;
        if (schedule->accesses[i] != KL_ACCESS_DENSE)
            continue;
        slots[i].data = register_of(evaluator, i);
        if (i < input_count) {
            kl_group_fill(slots[i].data, 0, views[i].element_size);
            memcpy(slots[i].data, places[i], (size_t)(count * views[i].element_size));
        }
    }
    run_body(evaluator, 1);
    for (int32_t i = input_count; i < end; i++) {
        if (schedule->accesses[i] == KL_ACCESS_DENSE)
            memcpy(places[i], slots[i].data, (size_t)(count * views[i].element_size));
        slots[i].data = register_of(evaluator, i);
    }
}

void kl_evaluator_run(kl_evaluator *evaluator, const kl_block *block)
{
    const kl_schedule *schedule = evaluator->schedule;
    const kl_plan *plan = schedule->blocking.plan;

    bind_views(evaluator, block);
    if (block->count >= KL_GROUP)
        run_body(evaluator, block->count / KL_GROUP);
    if (block->count % KL_GROUP != 0)
        run_remainder(evaluator, block->count / KL_GROUP, block->count % KL_GROUP);

    for (int32_t i = schedule->code->program->input_count; i < plan->view_count; i++)
        if (schedule->accesses[i] != KL_ACCESS_DENSE)
            kl_block_copy(schedule->code->isa, plan, block, &plan->views[i],
                          register_of(evaluator, i));
}

const char *kl_evaluator_result(const kl_evaluator *evaluator)
{
    return register_of(evaluator, evaluator->schedule->code->program->input_count);
}
