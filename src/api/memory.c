#include "cuda/memory.h"
#include "api/context.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HOST_ALIGNMENT = 64 };

int32_t kernlet_has_gpu(kernlet_context *context)
{
    return context && context->domain != KL_DOMAIN_CPU &&
           (context->domain == KL_DOMAIN_CUDA || kl_driver_start(NULL) == KERNLET_OK);
}

static kernlet_status check_size(int64_t bytes, kernlet_error *error)
{
    if (bytes < 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%" PRId64 " bytes is a negative size",
                       bytes);
    return KERNLET_OK;
}

kernlet_status kernlet_allocate(kernlet_context *context, int64_t bytes, void **out_memory,
                                kernlet_error *error)
{
    KL_REQUIRE(out_memory, error);
    *out_memory = NULL;
    KL_REQUIRE(context, error);
    KL_TRY(check_size(bytes, error));
    if (bytes == 0)
        return KERNLET_OK;
    if (!kernlet_has_gpu(context))
        return posix_memalign(out_memory, HOST_ALIGNMENT, (size_t)bytes) ? KL_OUT_OF_MEMORY(error)
                                                                         : KERNLET_OK;
    kl_visit visit;
    KL_TRY(kl_context_enter(context, KL_IDLE_STREAM, &visit, error));
    const kernlet_status status = kl_cuda_allocate(bytes, out_memory, error);
    kl_leave(&visit);
    return status;
}

static kernlet_status locate(const char *name, const void *memory, int64_t bytes,
                             kl_location *location, kernlet_error *error)
{
    const intptr_t start = (intptr_t)memory;
    intptr_t end = 0;
    if (__builtin_add_overflow(start, bytes, &end))
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' reaches past the last address", name);
    return kl_locate_memory(name, start, start, end, location, error);
}

void kernlet_free(kernlet_context *context, void *memory)
{
    kl_location location;
    kl_visit visit;
    if (!context || !memory || locate("memory", memory, 1, &location, NULL) != KERNLET_OK)
        return;
    if (location.kind != KL_MEMORY_DEVICE) {
        /* GPU memory looks like the host's once its CUDA context has ended. */
        if (kl_driver_is_inherited() || !kernlet_has_gpu(context))
            free(memory);
    } else if (kl_enter(&context->sites, location.device, location.owner, KL_IDLE_STREAM, &visit,
                        NULL) == KERNLET_OK) {
        kl_cuda_free(memory);
        kl_leave(&visit);
    }
}

static kernlet_status copy(kernlet_context *context, const void *memory, void *to, const void *from,
                           int64_t bytes, void *stream, kernlet_error *error)
{
    const void *host = memory == to ? from : to;
    KL_REQUIRE(context, error);
    KL_TRY(check_size(bytes, error));
    if (bytes == 0)
        return KERNLET_OK;
    KL_REQUIRE(memory, error);
    KL_REQUIRE(host, error);

    kl_location location;
    kl_location other;
    KL_TRY(locate("memory", memory, bytes, &location, error));
    KL_TRY(locate("host", host, bytes, &other, error));
    if (other.kind > location.kind)
        location = other;
    if (location.kind == KL_MEMORY_HOST) {
        memmove(to, from, (size_t)bytes);
        return KERNLET_OK;
    }
    kl_visit visit;
    KL_TRY(kl_enter(&context->sites,
                    location.kind == KL_MEMORY_DEVICE ? location.device : KL_ANY_DEVICE,
                    location.owner, stream, &visit, error));
    const kernlet_status status = kl_cuda_copy(&visit, to, from, bytes, error);
    kl_leave(&visit);
    return status;
}

kernlet_status kernlet_upload(kernlet_context *context, void *memory, const void *host,
                              int64_t bytes, void *stream, kernlet_error *error)
{
    return copy(context, memory, memory, host, bytes, stream, error);
}

kernlet_status kernlet_download(kernlet_context *context, void *host, const void *memory,
                                int64_t bytes, void *stream, kernlet_error *error)
{
    return copy(context, memory, host, memory, bytes, stream, error);
}

kernlet_status kernlet_order_streams(kernlet_context *context, const void *memory, void *producer,
                                     void *consumer, kernlet_error *error)
{
    KL_REQUIRE(context, error);
    kl_location location;
    KL_TRY(locate("memory", memory, 0, &location, error));
    if (location.kind != KL_MEMORY_DEVICE || producer == consumer)
        return KERNLET_OK;
    kl_visit visit;
    KL_TRY(kl_enter(&context->sites, location.device, location.owner, consumer, &visit, error));
    const kernlet_status status = kl_cuda_follow(&visit, producer, error);
    kl_leave(&visit);
    return status;
}
