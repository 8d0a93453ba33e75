#include "device.h"

#include "report.h"

#include <stdlib.h>

kernlet_context *open_context(const char *device)
{
    /* The process is short-lived: only by waiting does it leave compiled code for the next. */
    const kernlet_context_options settings = {.size = sizeof settings,
                                              .compile = KERNLET_COMPILE_WAIT};
    kernlet_context *context = NULL;
    kernlet_error error;
    check(kernlet_open(device, &settings, &context, &error), &error);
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

/* 0 for a scalar, which stays on the host, and for a vector, which here is always empty. */
static int64_t bytes_to_copy(const kernlet_arg *arg)
{
    int64_t size = arg->kind == KERNLET_ARG_ARRAY ? kernlet_type_size(arg->type) : 0;
    for (int32_t i = 0; i < arg->rank; i++)
        size *= arg->shape[i];
    return size;
}

static kernlet_status make_room(kernlet_context *context, const kernlet_arg *args, int32_t count,
                                gpu_copies *copies, kernlet_error *error)
{
    copies->args = allocate((size_t)count, sizeof *copies->args);
    for (; copies->count < count; copies->count++) {
        kernlet_arg copy = args[copies->count];
        if (copy.kind == KERNLET_ARG_ARRAY) {
            void *memory = NULL;
            const kernlet_status status =
                kernlet_allocate(context, bytes_to_copy(&copy), &memory, error);
            if (status != KERNLET_OK)
                return status;
            copy.data = memory;
        }
        copies->args[copies->count] = copy;
    }
    return KERNLET_OK;
}

void gpu_copies_release(kernlet_context *context, gpu_copies *copies)
{
    for (int32_t i = 0; i < copies->count; i++)
        if (copies->args[i].kind == KERNLET_ARG_ARRAY)
            kernlet_free(context, (void *)copies->args[i].data);
    free(copies->args);
}

kernlet_status run_on_gpu(kernlet_context *context, kernlet_kernel *kernel,
                          const kernlet_call *call, gpu_copies *inputs, kernlet_error *error)
{
    /* Allocating everything first shows that it does not fit before any time goes on copies. */
    const bool is_first = !inputs->args;
    gpu_copies outputs = {0};
    kernlet_status status = make_room(context, call->outputs, call->output_count, &outputs, error);
    if (is_first && status == KERNLET_OK)
        status = make_room(context, call->args, call->arg_count, inputs, error);
    for (int32_t i = 0; is_first && i < inputs->count && status == KERNLET_OK; i++)
        status = kernlet_upload(context, (void *)inputs->args[i].data, call->args[i].data,
                                bytes_to_copy(&call->args[i]), NULL, error);

    if (status == KERNLET_OK) {
        kernlet_call on_gpu = *call;
        on_gpu.args = inputs->args;
        on_gpu.outputs = outputs.count ? outputs.args : NULL;
        status = kernlet_run(kernel, &on_gpu, error);
    }

    for (int32_t i = 0; i < outputs.count && status == KERNLET_OK; i++)
        status = kernlet_download(context, (void *)call->outputs[i].data, outputs.args[i].data,
                                  bytes_to_copy(&outputs.args[i]), NULL, error);
    gpu_copies_release(context, &outputs);
    return status;
}
