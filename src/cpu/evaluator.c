#include "cpu/evaluator.h"

#include "base/util.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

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
    kl_group *invariants = (kl_group *)(workspace + schedule->invariants_at);
    evaluator->schedule = schedule;
    evaluator->slots = slots;
    evaluator->registers = workspace + schedule->registers_at;
    evaluator->scratch = workspace + schedule->workspace_bytes;

    int32_t slot = 0;
    for (; slot < code->first_constant; slot++) {
        slots[slot] = (kl_lanes){.data = register_of(evaluator, slot)};
        evaluator->places[slot] = 0;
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

/*
 * Fills a group with one of a view's elements. That also pads a partial group, whose stale lanes
 * would be harmless but could be slow: subnormal, or outside a function's domain.
 */
static void repeat(char *group, const kl_view *view, intptr_t address)
{
    uint64_t bits = view->role == KL_ROLE_INDEX ? (uint64_t)address : 0;
    if (view->role != KL_ROLE_INDEX)
        memcpy(&bits, (const void *)address, (size_t)view->element_size);
    kl_group_fill(group, bits, view->element_size);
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
        repeat(dense, view, address);
        return;
    }
    if (block->count % KL_GROUP != 0)
        repeat(dense + (block->count & -KL_GROUP) * view->element_size, view, address);
    kl_block_copy(schedule->code->isa, plan, block, view, dense);
}

static void bind_views(kl_evaluator *evaluator, const kl_block *block)
{
    const kl_plan *plan = evaluator->schedule->blocking.plan;
    for (int32_t i = plan->view_count; i < evaluator->schedule->code->first_constant; i++)
        evaluator->slots[i].data = register_of(evaluator, i);
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        const kl_access access = evaluator->schedule->accesses[i];
        const intptr_t address = kl_block_address(plan, block, view);
        evaluator->places[i] = (uintptr_t)address;
        evaluator->slots[i] = (kl_lanes){
            .data = access == KL_ACCESS_DENSE ? (char *)address : register_of(evaluator, i),
            .step = access == KL_ACCESS_SAME ? 0 : KL_GROUP * view->element_size,
        };
        if (access != KL_ACCESS_DENSE && view->role != KL_ROLE_OUTPUT)
            fetch(evaluator, block, i, address);
    }
}

/* Stores past the caches, which spares reading each line of the output before overwriting it. */
static void stream(uintptr_t to, const char *from, int64_t bytes)
{
#if defined(__x86_64__)
    if (to % sizeof(__m128i) == 0) {
        for (int64_t i = 0; i < bytes; i += sizeof(__m128i))
            _mm_stream_si128((void *)(to + i), _mm_load_si128((const void *)(from + i)));
        return;
    }
#endif
    memcpy((void *)to, from, (size_t)bytes);
}

/* Asks for a later part of a view. A prefetch past the end of an array cannot fault. */
static void prefetch(const kl_evaluator *evaluator, int32_t which, int64_t bytes)
{
    enum { PAGE = 4096 };
    const kl_blocking *blocking = &evaluator->schedule->blocking;
    const int64_t ahead = evaluator->schedule->walks_down
                              ? blocking->box[0] * blocking->plan->views[which].strides[0]
                              : PAGE;
    for (int64_t at = 0; at < bytes; at += KL_CACHE_LINE)
        __builtin_prefetch((const void *)(evaluator->places[which] + ahead + at));
}

static void run_body(const kl_evaluator *evaluator, int64_t groups)
{
    const kl_cpu_code *code = evaluator->schedule->code;
    run_steps(code->steps + code->setup_count, code->steps + evaluator->schedule->step_count,
              evaluator->slots, groups);
}

/* Evaluates some groups, and moves the views' slots past them. */
static void run_strip(kl_evaluator *evaluator, int64_t groups)
{
    const kl_schedule *schedule = evaluator->schedule;
    run_body(evaluator, groups);
    for (int32_t i = 0; i < schedule->code->first_constant; i++) {
        kl_lanes *slot = &evaluator->slots[i];
        const int64_t bytes = groups * slot->step;
        if (schedule->prefetches && schedule->accesses[i] == KL_ACCESS_DENSE)
            prefetch(evaluator, i, bytes);
        if (schedule->accesses[i] == KL_ACCESS_STREAMED)
            stream(evaluator->places[i], slot->data, bytes);
        else
            slot->data += bytes;
        evaluator->places[i] += (uintptr_t)bytes;
    }
}

/* The last, partial group. What lies after a dense view is not ours, so it goes by its register. */
static void run_remainder(const kl_evaluator *evaluator, int64_t count)
{
    const kl_schedule *schedule = evaluator->schedule;
    const kl_plan *plan = schedule->blocking.plan;
    const int32_t input_count = schedule->code->program->input_count;
    kl_lanes *slots = evaluator->slots;

    for (int32_t i = 0; i < plan->view_count; i++) {
        if (schedule->accesses[i] != KL_ACCESS_DENSE)
            continue;
        slots[i].data = register_of(evaluator, i);
        if (i < input_count) {
            const int32_t size = plan->views[i].element_size;
            repeat(slots[i].data, &plan->views[i], (intptr_t)evaluator->places[i]);
            memcpy(slots[i].data, (const void *)evaluator->places[i], (size_t)(count * size));
        }
    }
    run_body(evaluator, 1);
    for (int32_t i = input_count; i < plan->view_count; i++)
        if (schedule->accesses[i] != KL_ACCESS_COPIED)
            memcpy((void *)evaluator->places[i], slots[i].data,
                   (size_t)(count * plan->views[i].element_size));
}

void kl_evaluator_run(kl_evaluator *evaluator, const kl_block *block)
{
    const kl_schedule *schedule = evaluator->schedule;
    const kl_plan *plan = schedule->blocking.plan;

    bind_views(evaluator, block);
    if (schedule->step_count == schedule->code->setup_count)
        return;
    for (int64_t left = block->count / KL_GROUP; left > 0; left -= schedule->strip_groups)
        run_strip(evaluator, kl_min(left, schedule->strip_groups));
    if (block->count % KL_GROUP != 0)
        run_remainder(evaluator, block->count % KL_GROUP);

    for (int32_t i = schedule->code->program->input_count; i < plan->view_count; i++)
        if (schedule->accesses[i] == KL_ACCESS_COPIED)
            kl_block_copy(schedule->code->isa, plan, block, &plan->views[i],
                          register_of(evaluator, i));
}

void kl_evaluator_finish(void)
{
#if defined(__x86_64__)
    _mm_sfence();
#endif
}

const char *kl_evaluator_result(const kl_evaluator *evaluator, const kl_block *block, int32_t which)
{
    const kl_schedule *schedule = evaluator->schedule;
    const kl_view *view = kl_schedule_result_view(schedule, which);
    return view ? (const char *)kl_block_address(schedule->blocking.plan, block, view)
                : register_of(evaluator, schedule->result_slots[which]);
}
