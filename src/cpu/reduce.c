/*
 * kl_cpu_reduce(): a task is a span of a bundle's steps. The spans depend on the layout alone and
 * are merged in order, so the number of threads does not change a float sum.
 */
#include "base/error.h"
#include "base/util.h"
#include "cpu/call.h"
#include "cpu/intake.h"

#include <stdlib.h>

enum {
    ENOUGH_TASKS = 128, /* With fewer bundles than this, they are cut into spans. */
    SPAN_WORK = 100000, /* The least in a span, in the units of kl_cpu_code.cost, */
    SPAN_TERMS = 256    /* and in terms of each line. */
};

typedef struct bundle_progress {
    _Atomic int64_t spans_done;
    _Atomic int64_t settled_span; /* Of a search: no span after this one matters. */
} bundle_progress;

typedef struct reduce_call {
    kl_cpu_call base;
    kl_bundles bundles;
    kl_tallying tallying;
    kl_intake intake;
    const kl_totals *totals;
    int64_t span_count; /* In each bundle. */
    /* If there are several: a tally for each task, and how far each bundle has got. */
    char *span_tallies;
    bundle_progress progress[ENOUGH_TASKS];
    atomic_bool is_empty;
} reduce_call;

/* A backward search takes its turns from the last step. */
static void fold_span(reduce_call *call, kl_evaluator *evaluator, int64_t bundle, int64_t span,
                      int64_t lines)
{
    const kl_reduction *reduction = call->tallying.reduction;
    const bool is_search = reduction->reducer == KL_REDUCER_SEARCH;
    const bool backward = is_search && reduction->search.backward;
    _Atomic int64_t *settled = call->span_count > 1 ? &call->progress[bundle].settled_span : NULL;
    const int64_t step_count = call->bundles.step_count;
    const int64_t end = kl_min((span + 1) * call->base.task_blocks, step_count);

    for (int64_t turn = span * call->base.task_blocks; turn < end;
         turn += call->intake.most_steps) {
        if (is_search && settled && atomic_load(settled) < span)
            return;
        const int64_t count = kl_min(call->intake.most_steps, end - turn);
        const int64_t first = backward ? step_count - turn - count : turn;
        kl_intake_run(&call->intake, evaluator, bundle, first, first + count);
        if (is_search && kl_tally_has_positions(&call->tallying, evaluator->scratch, lines)) {
            if (settled)
                kl_atomic_lower(settled, span);
            return;
        }
    }
}

static void deliver(reduce_call *call, const kl_slice *slice, char *tally)
{
    const kl_tallying *how = &call->tallying;
    if (how->is_masked && !kl_tally_has_positions(how, tally, slice->lines)) {
        atomic_store(&call->is_empty, true);
        return;
    }
    for (int32_t r = 0; r < how->output_count; r++) {
        int32_t size;
        char *answers = kl_tally_finish(how, tally, r, slice->lines, &size);
        if (call->bundles.direction == KL_THROUGHOUT)
            memcpy(call->totals->at[r], answers, (size_t)size);
        else
            kl_bundles_store(&call->bundles, how->code->isa, slice, r, answers);
    }
}

/* Whichever thread ends a bundle's last span delivers it. */
static void run_task(reduce_call *call, kl_evaluator *evaluator, int64_t task)
{
    const kl_tallying *how = &call->tallying;
    const int64_t bundle = task / call->span_count;
    char *tally = evaluator->scratch;
    kl_slice slice;
    kl_bundles_locate(&call->bundles, bundle, 0, &slice);
    kl_tally_clear(how, tally, slice.lines);
    if (call->bundles.has_terms)
        fold_span(call, evaluator, bundle, task % call->span_count, slice.lines);

    if (call->span_count > 1) {
        memcpy(call->span_tallies + task * how->bytes, tally, (size_t)how->bytes);
        if (atomic_fetch_add(&call->progress[bundle].spans_done, 1) + 1 < call->span_count)
            return;
        tally = call->span_tallies + bundle * call->span_count * how->bytes;
        for (int64_t span = 1; span < call->span_count; span++)
            kl_tally_merge(how, tally, tally + span * how->bytes, slice.lines);
    }
    deliver(call, &slice, tally);
}

static bool reduce_piece(kl_cpu_call *base, kl_evaluator *evaluator, int64_t first, int64_t end)
{
    for (int64_t task = first; task < end; task++)
        run_task((reduce_call *)base, evaluator, task);
    return true;
}

static kernlet_status cut_into_spans(reduce_call *call, kernlet_error *error)
{
    const kl_bundles *bundles = &call->bundles;
    const int64_t least_steps = kl_max(kl_divide_up(SPAN_WORK, call->base.schedule.block_cost),
                                       kl_divide_up(SPAN_TERMS, bundles->most_length));
    const int64_t spans =
        kl_min(bundles->step_count / least_steps, kl_divide_up(ENOUGH_TASKS, bundles->count));
    call->base.task_blocks = kl_divide_up(bundles->step_count, kl_max(spans, 1));
    call->span_count = kl_divide_up(bundles->step_count, call->base.task_blocks);
    call->base.task_count = bundles->count * call->span_count;
    call->span_tallies = NULL;
    if (call->span_count == 1)
        return KERNLET_OK;

    for (int64_t bundle = 0; bundle < bundles->count; bundle++) {
        atomic_init(&call->progress[bundle].spans_done, 0);
        atomic_init(&call->progress[bundle].settled_span, call->span_count);
    }
    call->span_tallies = malloc((size_t)(call->base.task_count * call->tallying.bytes));
    return call->span_tallies ? KERNLET_OK : KL_OUT_OF_MEMORY(error);
}

kernlet_status kl_cpu_reduce(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job,
                             const kl_reduction *reduction, const kl_totals *totals,
                             bool *out_is_empty, kernlet_error *error)
{
    reduce_call call;
    const kl_job arranged = {job->program, job->uniforms, kl_bundles_arrange(&call.bundles, job)};
    const kl_cut cut = KL_CUT_TILES | (reduction->reducer == KL_REDUCER_SUM ? 0 : KL_CUT_ALIGNED);
    kl_cpu_call_start(&call.base, code, &arranged, cut, reduce_piece);
    kl_bundles_count(&call.bundles, &call.base.schedule.blocking);
    kl_tallying_choose(&call.tallying, code, reduction, call.bundles.most_lines);
    kl_intake_choose(&call.intake, &call.base.schedule, &call.bundles, &call.tallying);
    call.base.scratch_bytes = call.intake.scratch_bytes;
    call.base.schedule.walks_down = call.bundles.direction == KL_DOWN_COLUMNS;
    call.totals = totals;
    atomic_init(&call.is_empty, false);
    KL_TRY(cut_into_spans(&call, error));

    const kernlet_status status = kl_cpu_share(cpu, &call.base, error);
    free(call.span_tallies);
    *out_is_empty = atomic_load(&call.is_empty);
    return status;
}
