/* kl_cpu_search(): a task is a block, counted from the end where the search begins. */
#include "base/error.h"
#include "cpu/call.h"

typedef struct search_call {
    kl_cpu_call base;
    kl_search search;
    _Atomic int64_t nearest; /* The distance to the nearest match so far. */
} search_call;

/* Turns a position into a distance from where the search begins, and back. */
static int64_t from_start(const search_call *call, int64_t position)
{
    const int64_t count = call->base.schedule.blocking.plan->count;
    return call->search.backward ? count - 1 - position : position;
}

static int64_t distance_to(const search_call *call, const kl_block *block, int64_t offset)
{
    return from_start(call, kl_block_position(call->base.schedule.blocking.plan, block, offset));
}

/* Tiles side by side interleave, so a match ends the search only for blocks that begin past it. */
static bool search_piece(kl_cpu_call *base, kl_evaluator *evaluator, int64_t first, int64_t end)
{
    search_call *call = (search_call *)base;
    const kl_blocking *blocking = &base->schedule.blocking;
    const bool backward = call->search.backward;
    for (int64_t turn = first; turn < end; turn++) {
        kl_block block;
        kl_block_locate(blocking, backward ? blocking->block_count - 1 - turn : turn, &block);
        const int64_t nearest = atomic_load(&call->nearest);
        if (nearest < blocking->plan->count &&
            nearest < distance_to(call, &block, backward ? block.count - 1 : 0))
            return false;

        kl_evaluator_run(evaluator, &block);
        const char *tests = kl_evaluator_result(evaluator, &block, 0);
        const char *match = kl_find_test(tests, block.count, call->search);
        if (match)
            kl_atomic_lower(&call->nearest, distance_to(call, &block, match - tests));
    }
    return true;
}

kernlet_status kl_cpu_search(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job, kl_search search,
                             int64_t *out_position, kernlet_error *error)
{
    search_call call;
    kl_cpu_call_start(&call.base, code, job, KL_CUT_TILES | KL_CUT_ALIGNED, search_piece);
    call.base.pace = KL_PACE_PROBING;
    call.search = search;
    atomic_init(&call.nearest, job->plan->count);
    KL_TRY(kl_cpu_share(cpu, &call.base, error));

    const int64_t nearest = atomic_load(&call.nearest);
    *out_position = nearest < job->plan->count ? from_start(&call, nearest) : -1;
    return KERNLET_OK;
}
