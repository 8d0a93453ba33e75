#include "base/util.h"
#include "cuda/await.h"
#include "cuda/run.h"
#include "cuda/translate.h"

#include <string.h>

/* A reduction on its way. */
typedef struct reducing {
    const kl_cuda_code *code;
    const kl_job *job;
    const kl_reduction *reduction;
    const kl_totals *totals; /* NULL along an axis. */
    int32_t output_count;
    kl_launch launch;
} reducing;

static int32_t output_size(const reducing *r, int32_t output)
{
    return kernlet_type_size(
        kl_reduced_type(r->reduction, r->job->program->results[output].declared));
}

/* The evaluator writes one total before it reads the inputs for the next. */
static bool may_evaluate(const reducing *r)
{
    const kl_plan *plan = r->job->plan;
    for (int32_t i = 0; r->totals && r->totals->is_on_device && i < r->output_count - 1; i++) {
        const intptr_t total = (intptr_t)r->totals->at[i];
        for (const kl_view *view = plan->views; view < plan->views + plan->view_count; view++)
            if (view->role == KL_ROLE_INPUT && total < view->high &&
                total + output_size(r, i) > view->low)
                return false;
    }
    return true;
}

/* No less than the size of a reducer's total. */
static int64_t total_bytes(const reducing *r)
{
    const kl_reducer reducer = r->reduction->reducer;
    if (reducer != KL_REDUCER_SUM)
        return reducer == KL_REDUCER_GREATEST ? 16 : 8;
    int64_t widest = 4;
    for (int32_t i = 0; i < r->output_count; i++)
        widest = kl_max(widest,
                        kl_is_fixed(r->job->program->results[i].declared) ? 16 : output_size(r, i));
    return widest * r->output_count;
}

static kernlet_status arrange(reducing *r, kl_grid *grid, kernlet_error *error)
{
    kl_launch *launch = &r->launch;
    int64_t resident = 0;
    KL_TRY(
        kl_launch_resident(launch, launch->visit->site->tuning->reduce_threads, &resident, error));
    if (!r->totals) {
        *grid = kl_route_teams(r->job->plan, r->code->family, &launch->geometry, resident,
                               total_bytes(r), &launch->route);
        return KERNLET_OK;
    }
    /* Equal numbers of turns. A block for each of a few tiles would lose its gain in merging. */
    const int64_t tiles = launch->route.walk.tiles;
    resident = kl_min(resident, (int64_t)sizeof((kl_pinboard *)NULL)->partials / total_bytes(r));
    *grid = (kl_grid){1, tiles <= 3 ? 1 : kl_divide_up(tiles, kl_divide_up(tiles, resident))};
    return KERNLET_OK;
}

static void describe_outputs(reducing *r, kl_mailbox *mailbox)
{
    const kl_program *program = r->job->program;
    for (int32_t i = 0; i < r->output_count; i++) {
        kl_array *output = &r->launch.route.arrays[program->input_count + i];
        if (r->totals) {
            const void *place = r->totals->is_on_device ? r->totals->at[i] : &mailbox->words[i];
            *output =
                (kl_array){.origin = (intptr_t)place, .size = (unsigned char)output_size(r, i)};
        }
        const kernlet_type declared = program->results[i].declared;
        output->format = (unsigned char)kl_fraction_bits(declared);
        if (kl_is_half(declared))
            output->format = declared == KERNLET_F16 ? KL_FORMAT_F16 : KL_FORMAT_BF16;
    }
}

/* A floating sum must add its terms in one order. Over a few turns, claims gain nothing. */
static bool claims_tiles(const reducing *r, kl_grid grid)
{
    enum { LEAST_TURNS = 8 };
    return r->totals && grid.y > 1 && r->launch.route.walk.tiles >= grid.y * LEAST_TURNS &&
           !kl_sums_floats(r->job->program, r->code->family);
}

static kernlet_status queue(reducing *r, kl_grid grid, kl_lease *lease, kernlet_error *error)
{
    const kl_reduction *reduction = r->reduction;
    kl_launch *launch = &r->launch;
    launch->mission.tally =
        (kl_tally){.pinboard = lease ? lease->pinboard : NULL,
                   .question = kl_question_of(reduction->search, reduction->report),
                   .claims_tiles = claims_tiles(r, grid),
                   .gives_position = reduction->gives_position,
                   .is_reversed = reduction->is_reversed};
    describe_outputs(r, lease ? lease->receipt.mailbox : NULL);
    for (int32_t pass = 0; pass < kl_launch_passes(launch); pass++) {
        if (launch->is_evaluated) {
            launch->script.chosen = (unsigned char)pass;
            launch->mission.tally.reducer =
                (unsigned char)kl_script_reducer(r->job->program, r->code->family, pass);
        }
        KL_TRY(lease ? kl_launch_with_ticket(launch, grid, lease, error)
                     : kl_launch_queue(launch, grid, error));
    }
    return KERNLET_OK;
}

/* Returns whether an extreme had no elements. */
static bool empty_mailbox(const reducing *r, kl_mailbox *mailbox)
{
    const bool is_empty = mailbox->is_empty;
    mailbox->is_empty = 0;
    for (int32_t i = 0; r->totals && !r->totals->is_on_device && i < r->output_count; i++) {
        if (!is_empty)
            memcpy(r->totals->at[i], &mailbox->words[i], (size_t)output_size(r, i));
        mailbox->words[i] = 0;
    }
    return is_empty;
}

kernlet_status kl_cuda_reduce(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              const kl_reduction *reduction, const kl_totals *totals,
                              bool *out_is_empty, kernlet_error *error)
{
    reducing r;
    r.code = code;
    r.job = job;
    r.reduction = reduction;
    r.totals = job->plan->lines > 0 ? NULL : totals;
    r.output_count = kl_output_count(job->program, code->family);
    const bool may_be_empty =
        reduction->reducer == KL_REDUCER_GREATEST && job->program->result_count > 1;
    const bool waits = may_be_empty || (r.totals && !totals->is_on_device);
    *out_is_empty = false;
    if (waits)
        KL_TRY(kl_check_may_wait(visit, error));

    kl_grid grid;
    KL_TRY(kl_launch_prepare(code, visit, job, may_evaluate(&r), &r.launch, error));
    KL_TRY(arrange(&r, &grid, error));
    if (!waits && grid.y == 1)
        return queue(&r, grid, NULL, error);

    kl_lease *lease = NULL;
    KL_TRY(kl_lease_begin(visit, grid.y > 1, &lease, error));
    const unsigned long long first_ticket = lease->receipt.ticket;
    const kernlet_status status = queue(&r, grid, lease, error);
    /* Even if a later pass failed, an earlier one will fill the mailbox. */
    if (waits && lease->receipt.ticket != first_ticket) {
        KL_TRY(kl_await_ticket(visit, lease, error));
        lease->receipt.mailbox->is_empty |= status != KERNLET_OK;
        *out_is_empty = empty_mailbox(&r, lease->receipt.mailbox);
    }
    kl_lease_end(visit, lease);
    return status;
}
