#include "cuda/memory.h"

static cu_address address_of(const void *pointer) { return (uintptr_t)pointer; }

kernlet_status kl_cuda_allocate(int64_t bytes, void **out_memory, kernlet_error *error)
{
    cu_address address = 0;
    const unsigned mode = kl_capture_relax();
    const cu_result result = kl_cu.cuMemAlloc(&address, (size_t)bytes);
    kl_capture_restore(mode);
    KL_TRY(kl_checked(result, "allocating GPU memory", error));
    *out_memory = (void *)(uintptr_t)address;
    return KERNLET_OK;
}

void kl_cuda_free(void *memory)
{
    const unsigned mode = kl_capture_relax();
    kl_cu.cuMemFree(address_of(memory));
    kl_capture_restore(mode);
}

kernlet_status kl_cuda_copy(const kl_visit *visit, void *to, const void *from, int64_t bytes,
                            kernlet_error *error)
{
    if (visit->graph)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the stream is capturing a graph, so a copy on it cannot be waited for");
    const unsigned mode = kl_capture_relax();
    cu_result result =
        kl_cu.cuMemcpyAsync(address_of(to), address_of(from), (size_t)bytes, visit->stream);
    if (result == KL_CUDA_SUCCESS)
        result = kl_cu.cuStreamSynchronize(visit->stream);
    kl_capture_restore(mode);
    return kl_checked(result, "copying", error);
}

kernlet_status kl_cuda_store_answer(const kl_visit *visit, int64_t *answer, int64_t value,
                                    kernlet_error *error)
{
    cu_result result = kl_cu.cuMemsetD8Async(address_of(answer), value < 0 ? 0xff : 0, sizeof value,
                                             visit->stream);
    if (result == KL_CUDA_SUCCESS && value == 1)
        result = kl_cu.cuMemsetD8Async(address_of(answer), 1, 1, visit->stream);
    return kl_checked(result, "writing the answer", error);
}

kernlet_status kl_cuda_clear(const kl_visit *visit, void *memory, int64_t bytes,
                             kernlet_error *error)
{
    return kl_checked(kl_cu.cuMemsetD8Async(address_of(memory), 0, (size_t)bytes, visit->stream),
                      "writing the answer", error);
}

kernlet_status kl_cuda_snapshot(const kl_visit *visit, const kl_snapshot *snapshot, void **out_copy,
                                kernlet_error *error)
{
    static const char doing[] = "copying an input that an output overlaps";
    const size_t width = (size_t)snapshot->row_bytes;
    const size_t height = (size_t)snapshot->rows;
    cu_address copy = 0;
    const unsigned mode = kl_capture_relax();
    const cu_result result = kl_cu.cuMemAllocAsync(&copy, width * height, visit->stream);
    kl_capture_restore(mode);
    KL_TRY(kl_checked(result, doing, error));
    *out_copy = (void *)(uintptr_t)copy;

    const cu_address source = (cu_address)snapshot->start;
    if (height == 1)
        return kl_checked(kl_cu.cuMemcpyAsync(copy, source, width, visit->stream), doing, error);
    const cu_rectangle_copy rectangle = {
        .from = {.memory_type = KL_CU_MEMORYTYPE_UNIFIED,
                 .device = source,
                 .pitch = (size_t)snapshot->pitch},
        .to = {.memory_type = KL_CU_MEMORYTYPE_UNIFIED, .device = copy, .pitch = width},
        .width = width,
        .height = height};
    return kl_checked(kl_cu.cuMemcpy2DAsync((const void *)&rectangle, visit->stream), doing, error);
}

void kl_cuda_snapshot_free(const kl_visit *visit, void *copy)
{
    const unsigned mode = kl_capture_relax();
    if (copy)
        kl_cu.cuMemFreeAsync(address_of(copy), visit->stream);
    kl_capture_restore(mode);
}

kernlet_status kl_cuda_follow(const kl_visit *visit, cu_stream producer, kernlet_error *error)
{
    static const char doing[] = "ordering two streams";
    cu_event event = NULL;
    KL_TRY(kl_checked(kl_cu.cuEventCreate(&event, KL_CU_EVENT_DISABLE_TIMING), doing, error));
    cu_result result = kl_cu.cuEventRecord(event, producer);
    if (result == KL_CUDA_SUCCESS)
        result = kl_cu.cuStreamWaitEvent(visit->stream, event, 0);
    kl_cu.cuEventDestroy(event);
    return kl_checked(result, doing, error);
}
