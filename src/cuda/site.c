#include "cuda/site.h"

#include <stdlib.h>

/* Handles up to this one stand for the default streams of whichever context is current. */
enum { LAST_DEFAULT_STREAM = 2 };

static kernlet_status describe_current(kl_site *site, kernlet_error *error)
{
    static const char doing[] = "describing the GPU";
    int major = 0;
    int minor = 0;
    KL_TRY(kl_checked(kl_cu.cuCtxGetDevice(&site->device), doing, error));
    const struct {
        int *value;
        unsigned attribute;
    } questions[] = {{&major, KL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
                     {&minor, KL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
                     {&site->multiprocessors, KL_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT}};
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++)
        KL_TRY(kl_checked(
            kl_cu.cuDeviceGetAttribute(questions[i].value, questions[i].attribute, site->device),
            doing, error));
    KL_TRY(kl_checked(kl_cu.cuDriverGetVersion(&site->driver_version), doing, error));
    site->arch = major * 10 + minor;
    site->tuning = kl_tuning_for(site->arch);
    return KERNLET_OK;
}

/* Two threads may both add a site for one context. The one further down then lies idle. */
static kernlet_status find_site(kl_sites *sites, cu_context current, kl_site **out_site,
                                kernlet_error *error)
{
    kl_site found = {0};
    KL_TRY(kl_checked(kl_cu.cuCtxGetId(current, &found.id), "identifying its context", error));
    for (*out_site = *sites; *out_site; *out_site = (*out_site)->next)
        if ((*out_site)->id == found.id)
            return KERNLET_OK;

    KL_TRY(describe_current(&found, error));
    kl_site *site = malloc(sizeof *site);
    if (!site)
        return KL_OUT_OF_MEMORY(error);
    *site = found;
    while (!atomic_compare_exchange_weak(sites, &site->next, site)) {
    }
    *out_site = site;
    return KERNLET_OK;
}

static kernlet_status choose_context(int device, cu_context owner, cu_stream stream,
                                     cu_context current, cu_context *chosen, kernlet_error *error)
{
    if ((uintptr_t)stream > LAST_DEFAULT_STREAM)
        return kl_checked(kl_cu.cuStreamGetCtx(stream, chosen), "examining the stream", error);
    if (owner) {
        *chosen = owner;
        return KERNLET_OK;
    }
    int current_device = 0;
    if (current && kl_cu.cuCtxGetDevice(&current_device) == KL_CUDA_SUCCESS &&
        (device == KL_ANY_DEVICE || device == current_device)) {
        *chosen = current;
        return KERNLET_OK;
    }
    /* As under the CUDA runtime, it is never released: the caller's memory may live in it. */
    return kl_checked(kl_cu.cuDevicePrimaryCtxRetain(chosen, device == KL_ANY_DEVICE ? 0 : device),
                      "opening the GPU", error);
}

static kernlet_status arrive(kl_sites *sites, int device, cu_context context, kl_visit *visit,
                             kernlet_error *error)
{
    KL_TRY(find_site(sites, context, &visit->site, error));
    if (device != KL_ANY_DEVICE && device != visit->site->device)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the stream belongs to GPU %d, but the work to GPU %d", visit->site->device,
                       device);

    unsigned capture = KL_CU_STREAM_CAPTURE_STATUS_NONE;
    cu_graph graph = NULL;
    KL_TRY(
        kl_checked(kl_cu.cuStreamGetCaptureInfo(visit->stream, &capture, NULL, &graph, NULL, NULL),
                   "examining the stream", error));
    visit->graph = capture == KL_CU_STREAM_CAPTURE_STATUS_NONE ? NULL : graph;
    return KERNLET_OK;
}

kernlet_status kl_enter(kl_sites *sites, int device, cu_context owner, void *stream,
                        kl_visit *visit, kernlet_error *error)
{
    static const char doing[] = "entering its context";
    cu_context current = NULL;
    cu_context chosen = NULL;
    KL_TRY(kl_checked(kl_cu.cuCtxGetCurrent(&current), doing, error));
    KL_TRY(choose_context(device, owner, stream, current, &chosen, error));
    if (chosen != current)
        KL_TRY(kl_checked(kl_cu.cuCtxPushCurrent(chosen), doing, error));

    *visit = (kl_visit){.stream = stream, .has_pushed = chosen != current};
    const kernlet_status status = arrive(sites, device, chosen, visit, error);
    if (status != KERNLET_OK)
        kl_leave(visit);
    return status;
}

void kl_leave(const kl_visit *visit)
{
    cu_context popped;
    if (visit->has_pushed)
        kl_cu.cuCtxPopCurrent(&popped);
}

kernlet_status kl_graph_hold(const kl_visit *visit, void *object, void (*release)(void *),
                             kernlet_error *error)
{
    cu_user_object holder = NULL;
    cu_result result =
        kl_cu.cuUserObjectCreate(&holder, object, release, 1, KL_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (result != KL_CUDA_SUCCESS) {
        release(object);
    } else {
        result =
            kl_cu.cuGraphRetainUserObject(visit->graph, holder, 1, KL_CU_GRAPH_USER_OBJECT_MOVE);
        if (result != KL_CUDA_SUCCESS)
            kl_cu.cuUserObjectRelease(holder, 1);
    }
    return kl_checked(result, "adding to the graph", error);
}

void kl_sites_release(kl_sites *sites)
{
    for (kl_site *site = *sites, *next; site; site = next) {
        next = site->next;
        kl_scratch_pool_release(&site->scratch);
        free(site);
    }
}
