#include "cpu/schedule.h"

#include "base/util.h"

/*
 * Lengths of a block, in elements. Below SHORT_BLOCK, calling the loops costs too much. A tile's
 * rows are not a power of two apart, or they would compete for the same cache sets.
 */
enum { SHORT_BLOCK = 512, LONG_BLOCK = 4096, TILE = 7680 };

enum {
    STAGGER = 9 * KL_CACHE_LINE, /* Keeps registers out of each other's cache sets. */
    L1_BYTES = 24 << 10,         /* A block's registers should fit this, */
    L2_BYTES = 256 << 10,        /* and at worst this. */
    UNCACHED_BYTES = 32 << 20    /* Operands that add up to this come from main memory. */
};

/*
 * The processor prefetches an array only while it is being read. So that all of them keep flowing
 * from main memory, a short program visits each in turn for this many bytes, and asks for more.
 * On Zen 5, a*x + y took half as long again in whole blocks, and count(x > t) two fifths.
 */
enum { STRIP_BYTES = 1024, SHORT_PROGRAM_COST = 24 };

/* The longest block, from `longest` down to `shortest`, that stays within `bytes`. */
static int64_t fit_block(int64_t longest, int64_t shortest, int64_t element_bytes, int64_t bytes)
{
    while (longest > shortest && longest * element_bytes > bytes)
        longest /= 2;
    return longest;
}

/* Whether the view is both read and written. Views that share an origin are the same view. */
static bool is_in_place(const kl_plan *plan, const kl_view *view)
{
    const kl_role opposite = view->role == KL_ROLE_OUTPUT ? KL_ROLE_INPUT : KL_ROLE_OUTPUT;
    for (int32_t i = 0; i < plan->view_count; i++)
        if (plan->views[i].role == opposite && plan->views[i].origin == view->origin)
            return true;
    return false;
}

static void choose_accesses(kl_schedule *schedule, const kl_job *job)
{
    const kl_plan *plan = job->plan;
    int64_t cost = schedule->code->cost + 1;
    for (int32_t i = plan->view_count; i < schedule->code->first_constant; i++) {
        schedule->accesses[i] = KL_ACCESS_COPIED;
        cost++;
    }
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        /* A single result is written by the last step. One of several could be written too soon. */
        const bool must_copy = job->program->result_count > 1 && view->role == KL_ROLE_INPUT &&
                               is_in_place(plan, view);
        schedule->accesses[i] =
            must_copy ? KL_ACCESS_COPIED : kl_blocking_access(&schedule->blocking, view);
        cost += schedule->accesses[i] == KL_ACCESS_COPIED ? 8 : view->element_size / 2;
    }
    schedule->block_cost = cost * schedule->blocking.box_count;
}

/* With no output to fill, a result that is an input can be read where that input lies. */
static void choose_steps(kl_schedule *schedule, const kl_plan *plan)
{
    const kl_cpu_code *code = schedule->code;
    const int32_t first_echo = code->step_count - code->echo_count;
    bool needs_echoes = plan->view_count > code->program->input_count;
    for (int32_t i = first_echo; i < code->step_count; i++)
        needs_echoes |= schedule->accesses[code->steps[i].operands[0]] == KL_ACCESS_SAME;
    schedule->step_count = needs_echoes ? code->step_count : first_echo;

    const int32_t input_count = code->program->input_count;
    for (int32_t r = 0; r < code->program->result_count; r++)
        schedule->result_slots[r] = input_count + r;
    for (int32_t i = schedule->step_count; i < code->step_count; i++)
        schedule->result_slots[code->steps[i].result - input_count] = code->steps[i].operands[0];
}

static void adapt_to_main_memory(kl_schedule *schedule, const kl_plan *plan)
{
    int64_t bytes = 0;
    int32_t widest = 1;
    for (int32_t i = 0; i < plan->view_count; i++) {
        if (schedule->accesses[i] == KL_ACCESS_DENSE) {
            bytes += plan->views[i].high - plan->views[i].low;
            widest = (int32_t)kl_max(widest, plan->views[i].element_size);
        }
    }
    schedule->prefetches = bytes >= UNCACHED_BYTES && schedule->code->cost <= SHORT_PROGRAM_COST &&
                           !schedule->code->calls_library;
    if (!schedule->prefetches)
        return;

    schedule->strip_groups = kl_max(STRIP_BYTES / KL_GROUP / widest, 4);
    for (int32_t i = 0; i < plan->view_count; i++) {
        const kl_view *view = &plan->views[i];
        if (view->role == KL_ROLE_OUTPUT && schedule->accesses[i] == KL_ACCESS_DENSE &&
            !is_in_place(plan, view))
            schedule->accesses[i] = KL_ACCESS_STREAMED;
    }
}

static void lay_out_workspace(kl_schedule *schedule, int64_t register_count)
{
    const kl_cpu_code *code = schedule->code;
    const int64_t invariant_count = code->first_register - code->first_invariant;
    const int64_t bytes = kl_round_up(schedule->blocking.box_count, KL_GROUP) * code->widest;
    schedule->invariants_at =
        kl_round_up(code->slot_count * (int64_t)sizeof(kl_lanes), KL_CACHE_LINE);
    schedule->registers_at = schedule->invariants_at + invariant_count * (int64_t)sizeof(kl_group);
    schedule->register_bytes = kl_round_up(bytes, KL_CACHE_LINE) + (bytes > STAGGER ? STAGGER : 0);
    schedule->workspace_bytes =
        (size_t)(schedule->registers_at + register_count * schedule->register_bytes);
}

void kl_schedule_choose(kl_schedule *schedule, const kl_cpu_code *code, const kl_job *job,
                        kl_cut cut)
{
    const int64_t register_count = code->first_constant + code->slot_count - code->first_register;
    const int64_t tile = fit_block(TILE, KL_GROUP, register_count * code->widest, L2_BYTES);
    const int64_t block = fit_block(LONG_BLOCK, SHORT_BLOCK, code->element_bytes, L1_BYTES);

    schedule->code = code;
    schedule->walks_down = false;
    schedule->uniforms = job->uniforms;
    schedule->strip_groups = block / KL_GROUP;
    kl_blocking_choose(&schedule->blocking, job->plan, cut, kl_min(block, tile), tile);
    choose_accesses(schedule, job);
    choose_steps(schedule, job->plan);
    adapt_to_main_memory(schedule, job->plan);
    lay_out_workspace(schedule, register_count);
}
