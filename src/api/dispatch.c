#include "api/dispatch.h"

#include "api/placement.h"
#include "cuda/memory.h"
#include "cuda/run.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local int32_t last_path;

int32_t kernlet_last_path(void) { return last_path; }

/* A task on its way to one back end. */
typedef struct assignment {
    kl_task *task;
    kl_job job;
    const kl_visit *visit; /* NULL means the CPU, */
    kl_cpu_code *code;     /* which runs this. */
    bool answers_on_device;
} assignment;

static kernlet_status map(const assignment *a, kernlet_error *error)
{
    return a->visit ? kl_cuda_map(&a->task->form->cuda, a->visit, &a->job, error)
                    : kl_cpu_map(a->task->context->cpu, a->code, &a->job, error);
}

static int64_t report(const kl_task *task, int64_t position)
{
    /* One more than a position is its rank in a backward search. */
    return kl_answer(task->operation->reduction.report, true, task->plan.count,
                     (uint64_t)position + 1);
}

static kernlet_status search(const assignment *a, kernlet_error *error)
{
    const kl_task *task = a->task;
    const kl_reduction *reduction = &task->operation->reduction;
    if (a->visit)
        return kl_cuda_search(&task->form->cuda, a->visit, &a->job, reduction->search,
                              reduction->report, task->call->answer, a->answers_on_device, error);
    int64_t position = -1;
    KL_TRY(
        kl_cpu_search(task->context->cpu, a->code, &a->job, reduction->search, &position, error));
    *task->call->answer = report(task, position);
    return KERNLET_OK;
}

static kernlet_status reduce(const assignment *a, kernlet_error *error)
{
    const kl_task *task = a->task;
    const kl_reduction *reduction = &task->operation->reduction;
    kl_totals totals;
    totals.is_on_device = a->answers_on_device;
    totals.at[0] = task->call->answer;
    for (int32_t i = 0; i < task->span_count; i++)
        totals.at[i] = (void *)task->spans[i].low;

    bool is_empty = false;
    KL_TRY(a->visit ? kl_cuda_reduce(&task->form->cuda, a->visit, &a->job, reduction, &totals,
                                     &is_empty, error)
                    : kl_cpu_reduce(task->context->cpu, a->code, &a->job, reduction, &totals,
                                    &is_empty, error));
    if (is_empty)
        return KL_FAIL(
            error, KERNLET_ERROR_EMPTY, "there is no %s of no elements: the filter keeps none%s",
            task->operation->name, task->call->has_axis ? " of one line along the axis" : "");
    return KERNLET_OK;
}

static kernlet_status gather(const assignment *a, kernlet_error *error)
{
    const kl_task *task = a->task;
    kl_selection selection;
    selection.capacity = task->capacity;
    for (int32_t i = 0; i < task->span_count; i++)
        selection.outputs[i] = (void *)task->spans[i].low;
    return a->visit ? kl_cuda_select(&task->form->cuda, a->visit, &a->job, &selection,
                                     task->call->answer, a->answers_on_device, error)
                    : kl_cpu_select(task->context->cpu, a->code, &a->job, &selection,
                                    task->call->answer, error);
}

static kernlet_status compute(const assignment *a, kernlet_error *error)
{
    const kl_family family = a->task->operation->family;
    if (family == KL_FAMILY_MAP)
        return map(a, error);
    if (family == KL_FAMILY_SELECT)
        return gather(a, error);
    return family == KL_FAMILY_SEARCH && !a->task->call->has_axis ? search(a, error)
                                                                  : reduce(a, error);
}

static kernlet_status snapshot_on_host(const kl_snapshot *snapshot, void **out_copy,
                                       kernlet_error *error)
{
    const size_t width = (size_t)snapshot->row_bytes;
    char *copy = *out_copy = malloc(width * (size_t)snapshot->rows);
    if (!copy)
        return KL_OUT_OF_MEMORY(error);
    for (int64_t row = 0; row < snapshot->rows; row++, copy += width)
        memcpy(copy, (const char *)snapshot->start + row * snapshot->pitch, width);
    return KERNLET_OK;
}

/* Computes from copies of the inputs that an output endangers. */
static kernlet_status compute_safely(const assignment *a, kernlet_error *error)
{
    kl_plan *plan = &a->task->plan;
    void *copies[KL_MAX_OPERANDS];
    int32_t copy_count = 0;
    kernlet_status status = KERNLET_OK;
    for (int32_t i = 0; i < plan->view_count && status == KERNLET_OK; i++) {
        kl_view *view = &plan->views[i];
        if (!view->needs_snapshot)
            continue;
        const kl_snapshot snapshot = kl_snapshot_of(plan, view);
        void **copy = &copies[copy_count++];
        *copy = NULL;
        status = a->visit ? kl_cuda_snapshot(a->visit, &snapshot, copy, error)
                          : snapshot_on_host(&snapshot, copy, error);
        kl_snapshot_adopt(&snapshot, *copy, view);
    }
    if (status == KERNLET_OK)
        status = compute(a, error);

    for (int32_t i = 0; i < copy_count; i++) {
        if (a->visit)
            kl_cuda_snapshot_free(a->visit, copies[i]);
        else
            free(copies[i]);
    }
    return status;
}

/* What an operation gives for no elements, which takes no kernel. */
static kernlet_status answer_for_nothing(const assignment *a, kernlet_error *error)
{
    const kl_task *task = a->task;
    const bool is_on_device = a->visit && a->answers_on_device;
    if (kl_has_answer(task)) {
        const int64_t value = task->operation->family == KL_FAMILY_SEARCH ? report(task, -1) : 0;
        if (is_on_device)
            return kl_cuda_store_answer(a->visit, task->call->answer, value, error);
        *task->call->answer = value;
    }
    for (int32_t i = 0; task->yield == KL_YIELDS_TOTALS && i < task->span_count; i++) {
        const kl_span sum = task->spans[i];
        if (is_on_device)
            KL_TRY(kl_cuda_clear(a->visit, (void *)sum.low, sum.high - sum.low, error));
        else
            memset((void *)sum.low, 0, (size_t)(sum.high - sum.low));
    }
    return KERNLET_OK;
}

kernlet_status kl_dispatch(kl_task *task, kernlet_error *error)
{
    kernlet_context *context = task->context;
    kl_placement where;
    KL_TRY(kl_place(task, &where, error));
    const bool has_work = task->plan.count > 0 || task->plan.lines > 0;
    const bool is_for_gpu = where.on_device || (context->domain == KL_DOMAIN_CUDA &&
                                                (has_work || where.answers_on_device));
    int32_t path = !has_work    ? KERNLET_PATH_NONE
                   : is_for_gpu ? KERNLET_PATH_COMPILED
                                : KERNLET_PATH_CPU;

    kl_visit visit;
    assignment a = {task,
                    {task->form->program, task->uniforms, &task->plan},
                    .visit = is_for_gpu ? &visit : NULL,
                    .answers_on_device = where.answers_on_device};
    if (where.on_device)
        KL_TRY(kl_enter(&context->sites, where.location.device, where.location.owner,
                        task->call->stream, &visit, error));
    else if (is_for_gpu)
        KL_TRY(kl_context_enter(context, task->call->stream, &visit, error));
    else if (has_work)
        KL_TRY(kl_form_cpu_code(task->form, &a.code, error));
    visit.path = &path;

    const kernlet_status status =
        has_work ? compute_safely(&a, error) : answer_for_nothing(&a, error);
    if (is_for_gpu)
        kl_leave(&visit);
    if (status == KERNLET_OK)
        last_path = path;
    return status;
}
