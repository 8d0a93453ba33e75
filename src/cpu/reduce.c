/*
 * kl_cpu_reduce(). A bundle is the lines that one block touches, and a step is one block of a
 * bundle; a reduction over everything has a single line. A task is a span of a bundle's steps. The
 * spans depend on the layout alone and are merged in order, so threads do not change a float sum.
 */
#include "base/error.h"
#include "base/util.h"
#include "cpu/call.h"
#include "cpu/tally.h"

#include <stdlib.h>

enum {
    ENOUGH_TASKS = 128,  /* With fewer bundles than this, they are cut into spans. */
    SPAN_WORK = 100000,  /* The least in a span, in the units of kl_cpu_code.cost, */
    SPAN_TERMS = 256,    /* and in terms of each line. */
    STACKED_ROWS = 16,   /* A fold down columns repays its fixed cost with this many. */
    SHORT_LINE = 32,     /* Fewer terms than this do not fill the lanes of a fold, */
    FEW_NEIGHBOURS = 16, /* nor do fewer lines side by side. */
};

typedef enum line_direction {
    THROUGHOUT,  /* All of a block is one line's. */
    ALONG_ROWS,  /* The axis is the plan's last. */
    DOWN_COLUMNS /* The axis is the plan's first. */
} line_direction;

typedef struct bundle_progress {
    _Atomic int64_t spans_done;
    _Atomic int64_t settled_span; /* Of a search: no span after this one matters. */
} bundle_progress;

typedef struct reduce_call {
    kl_cpu_call base;
    kl_tallying tallying;
    const kl_totals *totals;
    line_direction direction;
    int32_t axis;
    int64_t bundle_count, step_count, span_count;
    int64_t stacked_steps; /* How many are folded at once. */
    int64_t stack_bytes;   /* For one result's terms from that many. */
    atomic_bool is_empty;
    /* With several spans in a bundle: a tally for each task, and how far each bundle has got. */
    char *span_tallies;
    bundle_progress progress[ENOUGH_TASKS];
    kl_plan arranged; /* With an axis. Its outputs lie past `view_count`, unseen by evaluators. */
} reduce_call;

/* Vectors run in the direction that is long enough, and then in that which the inputs favour. */
static line_direction choose_direction(const kl_plan *plan, int32_t input_count)
{
    if (plan->lines == 0)
        return THROUGHOUT;
    const int32_t axis = plan->rank - 1;
    if (plan->extents[axis] < SHORT_LINE)
        return plan->lines > plan->extents[axis] ? DOWN_COLUMNS : ALONG_ROWS;
    if (plan->extents[axis - 1] < FEW_NEIGHBOURS)
        return ALONG_ROWS;

    int32_t votes_down = 0;
    for (int32_t i = 0; i < input_count; i++) {
        const int64_t along = labs(plan->views[i].strides[axis]);
        const int64_t sideways = labs(plan->views[i].strides[axis - 1]);
        if (plan->views[i].role == KL_ROLE_INPUT && along != 0 && sideways != 0)
            votes_down += sideways < along ? 1 : -1;
    }
    return votes_down > 0 ? DOWN_COLUMNS : ALONG_ROWS;
}

static void move_last_to_front(int64_t *values, int32_t count)
{
    const int64_t last = values[count - 1];
    memmove(values + 1, values, (size_t)(count - 1) * sizeof *values);
    values[0] = last;
}

static void arrange(reduce_call *call, const kl_plan *plan, int32_t input_count)
{
    kl_plan *arranged = &call->arranged;
    memcpy(arranged, plan, offsetof(kl_plan, views) + plan->view_count * sizeof(kl_view));
    arranged->view_count = input_count;
    /* Empty lines still need their bundles, though no step is taken. */
    arranged->extents[plan->rank - 1] = kl_max(plan->extents[plan->rank - 1], 1);
    call->axis = call->direction == DOWN_COLUMNS ? 0 : plan->rank - 1;
    if (call->direction == DOWN_COLUMNS) {
        move_last_to_front(arranged->extents, plan->rank);
        for (int32_t i = 0; i < plan->view_count; i++)
            move_last_to_front(arranged->views[i].strides, plan->rank);
    }
}

/* Returns how many lines the block has. */
static int64_t locate(const reduce_call *call, int64_t bundle, int64_t step, kl_block *block)
{
    const kl_blocking *blocking = &call->base.schedule.blocking;
    if (call->direction == THROUGHOUT) {
        kl_block_locate(blocking, step, block);
        return 1;
    }
    kl_block_locate(blocking,
                    call->direction == DOWN_COLUMNS ? step * call->bundle_count + bundle
                                                    : bundle * blocking->grid[call->axis] + step,
                    block);
    return block->count / block->extents[call->axis];
}

static int32_t term_size(const reduce_call *call, int32_t result)
{
    return kernlet_type_size(kl_result_type(call->tallying.code->program, result));
}

/* Terms that are masked, or that the next step would overwrite, go to the thread's scratch. */
static void take_terms(const reduce_call *call, const kl_evaluator *evaluator,
                       const kl_block *block, int32_t result, int64_t earlier, kl_terms *terms)
{
    const kl_tallying *how = &call->tallying;
    const kl_view *view = kl_schedule_result_view(&call->base.schedule, result);
    const char *data = kl_evaluator_result(evaluator, block, result);
    const int64_t size = term_size(call, result);
    char *stack = evaluator->scratch + how->bytes + result * call->stack_bytes;
    terms->pitch = terms->columns * size;

    if (how->is_masked && result == 0) {
        how->folds[0]->mask(stack + earlier * size, data, kl_evaluator_result(evaluator, block, 1),
                            block->count);
        terms->data = stack;
    } else if (call->stacked_steps == 1) {
        terms->data = data;
    } else if (view) {
        terms->data = earlier == 0 ? data : terms->data;
        terms->pitch = view->strides[0];
    } else {
        memcpy(stack + earlier * size, data, (size_t)(block->count * size));
        terms->data = stack;
    }
}

/* A tile's positions are not consecutive, which matters only where one is to be found. */
static void fold_throughout(const reduce_call *call, const kl_block *block, int32_t result,
                            kl_terms terms, kl_partials line)
{
    const kl_plan *plan = call->base.schedule.blocking.plan;
    const kl_fold *fold = call->tallying.folds[result];
    terms.columns = fold->first_extra == KL_NOWHERE ? kl_block_stretch(plan, block) : block->count;
    for (int64_t at = 0; at < block->count; at += terms.columns) {
        terms.position = kl_block_position(plan, block, at);
        fold->along_rows(line, &terms);
        terms.data += terms.columns * term_size(call, result);
    }
}

/* Folds steps [first, end), which are more than one only down columns. */
static void fold_steps(const reduce_call *call, kl_evaluator *evaluator, int64_t bundle,
                       int64_t first, int64_t end)
{
    const kl_tallying *how = &call->tallying;
    const int32_t result_count = how->code->program->result_count;
    const bool is_down = call->direction == DOWN_COLUMNS;
    kl_terms terms[KERNLET_MAX_ARRAYS];
    kl_block block;
    int64_t count = 0;
    int64_t step = first;
    do {
        const int64_t lines = locate(call, bundle, step, &block);
        const int64_t length =
            call->direction == THROUGHOUT ? block.count : block.extents[call->axis];
        kl_evaluator_run(evaluator, &block);
        for (int32_t r = 0; r < result_count; r++) {
            if (step == first)
                terms[r] = (kl_terms){.columns = is_down ? lines : length,
                                      .position = block.start[call->axis],
                                      .reduction = how->reduction};
            terms[r].rows += is_down ? length : lines;
            take_terms(call, evaluator, &block, r, count, &terms[r]);
        }
        count += block.count;
    } while (++step < end);

    for (int32_t r = 0; r < result_count; r++) {
        const kl_partials partials = kl_tally_partials(how, evaluator->scratch, r);
        if (call->direction == THROUGHOUT)
            fold_throughout(call, &block, r, terms[r], partials);
        else
            (is_down ? how->folds[r]->down_columns : how->folds[r]->along_rows)(partials,
                                                                                &terms[r]);
    }
}

/* Into the tally at the start of the thread's scratch. A backward search turns from the last step.
 */
static void fold_span(reduce_call *call, kl_evaluator *evaluator, int64_t bundle, int64_t span,
                      int64_t lines)
{
    const kl_reduction *reduction = call->tallying.reduction;
    const bool is_search = reduction->reducer == KL_REDUCER_SEARCH;
    _Atomic int64_t *settled = call->span_count > 1 ? &call->progress[bundle].settled_span : NULL;
    const int64_t end = kl_min((span + 1) * call->base.task_blocks, call->step_count);

    for (int64_t turn = span * call->base.task_blocks; turn < end; turn += call->stacked_steps) {
        if (is_search && settled && atomic_load(settled) < span)
            return;
        const int64_t count = kl_min(call->stacked_steps, end - turn);
        const bool backward = is_search && reduction->search.backward;
        const int64_t first = backward ? call->step_count - turn - count : turn;
        fold_steps(call, evaluator, bundle, first, first + count);
        if (is_search && kl_tally_has_positions(&call->tallying, evaluator->scratch, lines)) {
            if (settled)
                kl_atomic_lower(settled, span);
            return;
        }
    }
}

/* `block` is any of the bundle's. */
static void deliver(reduce_call *call, kl_block *block, int64_t lines, char *tally)
{
    const kl_tallying *how = &call->tallying;
    if (how->reduction->reducer == KL_REDUCER_GREATEST &&
        !kl_tally_has_positions(how, tally, lines)) {
        atomic_store(&call->is_empty, true);
        return;
    }
    block->extents[call->axis] = 1;
    for (int32_t r = 0; r < how->output_count; r++) {
        int32_t size;
        char *answers = kl_tally_finish(how, tally, r, lines, &size);
        if (call->direction == THROUGHOUT)
            memcpy(call->totals->at[r], answers, (size_t)size);
        else
            kl_block_copy(how->code->isa, &call->arranged, block,
                          &call->arranged.views[call->arranged.view_count + r], answers);
    }
}

/* Whichever thread ends a bundle's last span delivers it. */
static void run_task(reduce_call *call, kl_evaluator *evaluator, int64_t task)
{
    const kl_tallying *how = &call->tallying;
    const int64_t bundle = task / call->span_count;
    char *tally = evaluator->scratch;
    kl_block block;
    const int64_t lines = locate(call, bundle, 0, &block);
    kl_tally_clear(how, tally, lines);
    fold_span(call, evaluator, bundle, task % call->span_count, lines);

    if (call->span_count > 1) {
        memcpy(call->span_tallies + task * how->bytes, tally, (size_t)how->bytes);
        if (atomic_fetch_add(&call->progress[bundle].spans_done, 1) + 1 < call->span_count)
            return;
        tally = call->span_tallies + bundle * call->span_count * how->bytes;
        for (int64_t span = 1; span < call->span_count; span++)
            kl_tally_merge(how, tally, tally + span * how->bytes, lines);
    }
    deliver(call, &block, lines, tally);
}

static bool reduce_piece(kl_cpu_call *base, kl_evaluator *evaluator, int64_t first, int64_t end)
{
    for (int64_t task = first; task < end; task++)
        run_task((reduce_call *)base, evaluator, task);
    return true;
}

/* Returns the most lines that a bundle has. */
static int64_t cut_into_tasks(reduce_call *call, bool has_terms)
{
    const kl_blocking *blocking = &call->base.schedule.blocking;
    const bool is_whole = call->direction == THROUGHOUT;
    const int64_t steps = is_whole ? blocking->block_count : blocking->grid[call->axis];
    const int64_t step_terms = is_whole ? blocking->box_count : blocking->box[call->axis];
    call->bundle_count = blocking->block_count / steps;
    call->step_count = has_terms ? steps : 0;
    call->stacked_steps =
        call->direction == DOWN_COLUMNS ? kl_min(kl_max(STACKED_ROWS / step_terms, 1), steps) : 1;

    const int64_t least_steps = kl_max(kl_divide_up(SPAN_WORK, call->base.schedule.block_cost),
                                       kl_divide_up(SPAN_TERMS, step_terms));
    const int64_t spans =
        kl_max(kl_min(steps / least_steps, kl_divide_up(ENOUGH_TASKS, call->bundle_count)), 1);
    call->base.task_blocks = kl_divide_up(steps, spans);
    call->span_count = kl_divide_up(steps, call->base.task_blocks);
    call->base.task_count = call->bundle_count * call->span_count;
    return blocking->box_count / step_terms;
}

static kernlet_status prepare_spans(reduce_call *call, kernlet_error *error)
{
    call->span_tallies = NULL;
    if (call->span_count == 1)
        return KERNLET_OK;
    for (int64_t bundle = 0; bundle < call->bundle_count; bundle++) {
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
    kl_job arranged_job = *job;
    call.totals = totals;
    call.direction = choose_direction(job->plan, job->program->input_count);
    call.axis = 0;
    atomic_init(&call.is_empty, false);
    if (call.direction != THROUGHOUT) {
        arrange(&call, job->plan, job->program->input_count);
        arranged_job.plan = &call.arranged;
    }

    kl_cpu_call_start(&call.base, code, &arranged_job, KL_CUT_FOR_SPEED, reduce_piece);
    const bool has_terms = job->plan->extents[job->plan->rank - 1] > 0;
    kl_tallying_choose(&call.tallying, code, reduction, cut_into_tasks(&call, has_terms));
    call.stack_bytes = call.stacked_steps * call.base.schedule.register_bytes;
    call.base.scratch_bytes =
        (size_t)(call.tallying.bytes + job->program->result_count * call.stack_bytes);

    KL_TRY(prepare_spans(&call, error));
    const kernlet_status status = kl_cpu_share(cpu, &call.base, error);
    free(call.span_tallies);
    *out_is_empty = atomic_load(&call.is_empty);
    return status;
}
