#include "api/dispatch.h"

#include "cuda/memory.h"
#include "cuda/run.h"

#include <stdlib.h>
#include <string.h>

/* What the operands seen so far demand. Pinned memory suits either side, and demands nothing. */
typedef struct placement {
    const char *on_host;
    const char *on_device;
    kl_location location; /* Of `on_device`. */
} placement;

static kernlet_status place(placement *so_far, const char *name, intptr_t address, intptr_t low,
                            intptr_t high, kernlet_error *error)
{
    kl_location location;
    KL_TRY(kl_locate(name, address, low, high, &location, error));
    if (location.kind == KL_MEMORY_HOST && !so_far->on_host)
        so_far->on_host = name;
    if (location.kind != KL_MEMORY_DEVICE)
        return KERNLET_OK;
    if (so_far->on_device && location.device != so_far->location.device)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' is on GPU %d, but '%s' is on GPU %d",
                       so_far->on_device, so_far->location.device, name, location.device);
    if (!so_far->on_device || !so_far->location.owner) {
        so_far->on_device = name;
        so_far->location = location;
    }
    return KERNLET_OK;
}

static bool answers_on_device(const kl_task *task)
{
    return task->operation->family != KL_FAMILY_MAP &&
           task->call->answer_place == KERNLET_ANSWER_DEVICE;
}

static kernlet_status place_all(const kl_task *task, placement *where, kernlet_error *error)
{
    const kernlet_context *context = task->context;
    for (int32_t i = 0; task->plan.count > 0 && i < task->plan.view_count; i++) {
        const kl_view *view = &task->plan.views[i];
        if (view->role != KL_ROLE_INDEX)
            KL_TRY(place(where, task->operands[i].name, (intptr_t)task->operands[i].data, view->low,
                         view->high, error));
    }
    if (answers_on_device(task)) {
        const intptr_t answer = (intptr_t)task->call->answer;
        KL_TRY(place(where, "answer", answer, answer, answer + (intptr_t)sizeof(int64_t), error));
    }

    if (where->on_host && where->on_device)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "'%s' is in host memory, but '%s' is on the GPU: copy one to the other side",
                       where->on_host, where->on_device);
    if (where->on_host && context->domain == KL_DOMAIN_CUDA)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "'%s' is in host memory, but the context is for the GPU: upload it, or open "
                       "the device \"auto\"",
                       where->on_host);
    if (where->on_device && context->domain == KL_DOMAIN_CPU)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "'%s' is in GPU memory, but the context is for the CPU", where->on_device);
    if (where->on_device && context->device != KL_ANY_DEVICE &&
        context->device != where->location.device)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "'%s' is on GPU %d, but the context is for GPU %d", where->on_device,
                       where->location.device, context->device);
    return KERNLET_OK;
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

/* Here and below, a NULL `visit` means the CPU. */
static kernlet_status map(kl_task *task, const kl_visit *visit, const kl_job *job,
                          kernlet_error *error)
{
    void *copies[KL_MAX_OPERANDS];
    int32_t copy_count = 0;
    kernlet_status status = KERNLET_OK;
    for (int32_t i = 0; i < task->plan.view_count && status == KERNLET_OK; i++) {
        kl_view *view = &task->plan.views[i];
        if (!view->needs_snapshot)
            continue;
        const kl_snapshot snapshot = kl_snapshot_of(&task->plan, view);
        void **copy = &copies[copy_count++];
        *copy = NULL;
        status = visit ? kl_cuda_snapshot(visit, &snapshot, copy, error)
                       : snapshot_on_host(&snapshot, copy, error);
        kl_snapshot_adopt(&snapshot, *copy, view);
    }

    kl_cpu_code *code = NULL;
    if (status == KERNLET_OK && !visit)
        status = kl_form_cpu_code(task->form, &code, error);
    if (status == KERNLET_OK)
        status = visit ? kl_cuda_map(&task->form->cuda, visit, job, error)
                       : kl_cpu_map(task->context->cpu, code, job, error);

    for (int32_t i = 0; i < copy_count; i++) {
        if (visit)
            kl_cuda_snapshot_free(visit, copies[i]);
        else
            free(copies[i]);
    }
    return status;
}

static kernlet_status search(kl_task *task, const kl_visit *visit, const kl_job *job,
                             kernlet_error *error)
{
    const kl_operation *operation = task->operation;
    const int64_t count = task->plan.count;
    int64_t *answer = task->call->answer;
    if (visit && count > 0)
        return kl_cuda_search(&task->form->cuda, visit, job, operation->search, operation->report,
                              answer, answers_on_device(task), error);

    int64_t position = -1;
    if (count > 0) {
        kl_cpu_code *code = NULL;
        KL_TRY(kl_form_cpu_code(task->form, &code, error));
        KL_TRY(kl_cpu_search(task->context->cpu, code, job, operation->search, &position, error));
    }
    /* One more than a position is its rank in a backward search. */
    const int64_t value = kl_answer(operation->report, true, count, (uint64_t)position + 1);
    if (visit)
        return kl_cuda_store_answer(visit, answer, value, error);
    *answer = value;
    return KERNLET_OK;
}

static kernlet_status run(kl_task *task, const kl_visit *visit, kernlet_error *error)
{
    const kl_job job = {task->form->program, task->uniforms, &task->plan};
    if (task->operation->family == KL_FAMILY_SEARCH)
        return search(task, visit, &job, error);
    return task->plan.count > 0 ? map(task, visit, &job, error) : KERNLET_OK;
}

kernlet_status kl_dispatch(kl_task *task, kernlet_error *error)
{
    kernlet_context *context = task->context;
    placement where = {0};
    KL_TRY(place_all(task, &where, error));

    kl_visit visit;
    if (where.on_device)
        KL_TRY(kl_enter(&context->sites, where.location.device, where.location.owner,
                        task->call->stream, &visit, error));
    else if (context->domain == KL_DOMAIN_CUDA && (task->plan.count > 0 || answers_on_device(task)))
        KL_TRY(kl_context_enter(context, task->call->stream, &visit, error));
    else
        return run(task, NULL, error);

    const kernlet_status status = run(task, &visit, error);
    kl_leave(&visit);
    return status;
}
