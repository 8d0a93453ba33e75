#include "device.h"

#include "report.h"

#include <stdlib.h>

kernlet_context *open_context(const char *device)
{
    kernlet_context *context = NULL;
    kernlet_error error;
    check(kernlet_open(device, NULL, &context, &error), &error);
    return context;
}

char *context_info(kernlet_context *context, int32_t topic)
{
    char *text = NULL;
    return kernlet_info(context, topic, &text, NULL) == KERNLET_OK ? text : NULL;
}

kernlet_stats context_stats(kernlet_context *context)
{
    kernlet_stats stats = {.size = sizeof stats};
    kernlet_error error;
    check(kernlet_get_stats(context, &stats, &error), &error);
    return stats;
}

/* 0 for a scalar, which stays on the host. */
static int64_t bytes_to_copy(const kernlet_arg *arg)
{
    int64_t size = arg->kind == KERNLET_ARG_ARRAY ? kernlet_type_size(arg->type) : 0;
    for (int32_t i = 0; i < arg->rank; i++)
        size *= arg->shape[i];
    return size;
}

kernlet_status run_on_gpu(kernlet_context *context, kernlet_kernel *kernel,
                          const kernlet_call *call, kernlet_error *error)
{
    const int32_t count = call->arg_count + call->output_count;
    kernlet_arg *staged = allocate((size_t)count, sizeof *staged);
    void **memory = allocate((size_t)count, sizeof *memory);
    kernlet_status status = KERNLET_OK;

    /* Allocating everything first shows that it does not fit before any time goes on copies. */
    for (int32_t i = 0; i < count && status == KERNLET_OK; i++) {
        staged[i] = i < call->arg_count ? call->args[i] : call->outputs[i - call->arg_count];
        status = kernlet_allocate(context, bytes_to_copy(&staged[i]), &memory[i], error);
        if (staged[i].kind == KERNLET_ARG_ARRAY)
            staged[i].data = memory[i];
    }
    for (int32_t i = 0; i < call->arg_count && status == KERNLET_OK; i++)
        status = kernlet_upload(context, memory[i], call->args[i].data, bytes_to_copy(&staged[i]),
                                NULL, error);

    if (status == KERNLET_OK) {
        kernlet_call on_gpu = *call;
        on_gpu.args = staged;
        on_gpu.outputs = call->output_count ? staged + call->arg_count : NULL;
        status = kernlet_run(kernel, &on_gpu, error);
    }

    for (int32_t i = call->arg_count; i < count && status == KERNLET_OK; i++)
        status = kernlet_download(context, (void *)call->outputs[i - call->arg_count].data,
                                  memory[i], bytes_to_copy(&staged[i]), NULL, error);
    for (int32_t i = 0; i < count; i++)
        kernlet_free(context, memory[i]);
    free(memory);
    free(staged);
    return status;
}
