#include "streams.h"

#include "arrays.h"

/* Only such an array has an address that the driver knows. */
static bool has_gpu_memory(const kl_operand *operand)
{
    for (int32_t i = 0; i < operand->arg->rank; i++) {
        if (operand->shape[i] == 0)
            return false;
    }
    return operand->is_on_gpu;
}

static bool order_operand(const kl_streams *streams, const kl_operand *operand, bool is_leaving)
{
    const kl_route *route = &operand->route;
    if (route->is_stream_ordered && route->library == streams->leader->route.library)
        return true;
    if (!has_gpu_memory(operand))
        return true;

    void *theirs;
    if (!kl_array_stream(operand, &theirs))
        return false;
    if (theirs == streams->stream)
        return true;

    kernlet_error error;
    return kl_succeeded(kernlet_order_streams(kl_context(), operand->arg->data,
                                              is_leaving ? streams->stream : theirs,
                                              is_leaving ? theirs : streams->stream, &error),
                        &error);
}

static bool order_all(const kl_streams *streams, bool is_leaving)
{
    for (int list = 0; list < 2; list++) {
        for (int32_t i = 0; i < streams->lists[list]->count; i++) {
            if (!order_operand(streams, &streams->lists[list]->items[i], is_leaving))
                return false;
        }
    }
    return true;
}

bool kl_streams_enter(kl_streams *streams, const kl_operands *inputs, const kl_operands *outputs)
{
    *streams = (kl_streams){.lists = {inputs, outputs}, .leader = kl_first_on_gpu(inputs)};
    if (!streams->leader)
        streams->leader = kl_first_on_gpu(outputs);
    return !streams->leader ||
           (kl_array_stream(streams->leader, &streams->stream) && order_all(streams, false));
}

/* Downloading one byte is how the C API waits for a stream. */
static bool wait_for_stream(void *stream, const void *memory)
{
    kernlet_context *context = kl_context();
    kernlet_error error;
    char byte;

    PyThreadState *thread = PyEval_SaveThread();
    const kernlet_status status = kernlet_download(context, &byte, memory, 1, stream, &error);
    PyEval_RestoreThread(thread);
    return kl_succeeded(status, &error);
}

bool kl_streams_leave(const kl_streams *streams)
{
    if (!streams->leader)
        return true;

    const void *memory = NULL;
    bool must_wait = false;
    for (int list = 0; list < 2; list++) {
        for (int32_t i = 0; i < streams->lists[list]->count; i++) {
            const kl_operand *operand = &streams->lists[list]->items[i];
            if (has_gpu_memory(operand))
                memory = operand->arg->data;
            /* Pinned host memory counts too: nothing orders the host's use of it. */
            if (operand->arg->kind == KERNLET_ARG_ARRAY)
                must_wait |= !(operand->is_on_gpu && operand->route.is_stream_ordered);
        }
    }
    return must_wait && memory ? wait_for_stream(streams->stream, memory)
                               : order_all(streams, true);
}
