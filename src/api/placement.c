#include "api/placement.h"

static kernlet_status note(kl_placement *so_far, const char *name, kl_location location,
                           kernlet_error *error)
{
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

/* A framework carves its small arrays from one allocation, so one answer often serves all. */
static kernlet_status locate(const kl_placement *so_far, intptr_t address, kl_span span,
                             kl_location *location, kernlet_error *error)
{
    *location = so_far->location;
    if (location->owner && span.low >= location->low && span.high <= location->high)
        return KERNLET_OK;
    return kl_locate_memory(span.name, address, span.low, span.high, location, error);
}

static kernlet_status place(kl_placement *so_far, intptr_t address, kl_span span,
                            kernlet_error *error)
{
    if (span.low == span.high) /* An index, or an array with no elements. */
        return KERNLET_OK;
    kl_location location;
    KL_TRY(locate(so_far, address, span, &location, error));
    return note(so_far, span.name, location, error);
}

/* Totals may go to the host from anywhere, so they bind the call only if they are on a GPU. */
static kernlet_status place_totals(const kl_task *task, kl_placement *where, kernlet_error *error)
{
    const char *on_host = NULL, *on_device = NULL;
    for (int32_t i = 0; i < task->span_count; i++) {
        const kl_span *span = &task->spans[i];
        kl_location location;
        KL_TRY(locate(where, span->low, *span, &location, error));
        *(location.kind == KL_MEMORY_DEVICE ? &on_device : &on_host) = span->name;
        if (location.kind == KL_MEMORY_DEVICE)
            KL_TRY(note(where, span->name, location, error));
    }
    if (on_host && on_device)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "'%s' is in host memory, but '%s' is on the GPU: keep the outputs together",
                       on_host, on_device);
    where->answers_on_device = on_device != NULL;
    return KERNLET_OK;
}

static kernlet_status check_sides(const kernlet_context *context, const kl_placement *where,
                                  kernlet_error *error)
{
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

kernlet_status kl_place(const kl_task *task, kl_placement *where, kernlet_error *error)
{
    *where = (kl_placement){0};
    for (int32_t i = 0; i < task->plan.view_count; i++) {
        const kl_view *view = &task->plan.views[i];
        KL_TRY(place(where, (intptr_t)task->operands[i].data,
                     (kl_span){task->operands[i].name, view->low, view->high}, error));
    }
    if (task->yield == KL_YIELDS_TOTALS)
        KL_TRY(place_totals(task, where, error));
    for (int32_t i = 0; task->yield == KL_YIELDS_VECTORS && i < task->span_count; i++)
        KL_TRY(place(where, task->spans[i].low, task->spans[i], error));
    if (kl_has_answer(task) && task->call->answer_place == KERNLET_ANSWER_DEVICE) {
        const kl_span answer = kl_answer_span(task->call);
        KL_TRY(place(where, answer.low, answer, error));
        where->answers_on_device = true;
    } else if (kl_has_answer(task)) {
        KL_TRY(kl_require_on_host("answer", task->call->answer, error));
    }
    return check_sides(task->context, where, error);
}
