#include "cuda/pointer.h"

#include "base/util.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/uio.h>
#include <unistd.h>

/* Where the driver cannot be asked, the kernel says that GPU memory cannot be read. */
static bool is_unreadable(intptr_t address)
{
    char byte;
    const struct iovec to = {&byte, 1};
    const struct iovec from = {(void *)address, 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

kernlet_status kl_locate_memory(const char *name, intptr_t address, intptr_t low, intptr_t high,
                                kl_location *location, kernlet_error *error)
{
    *location = (kl_location){.kind = KL_MEMORY_HOST};
    if (!kl_driver_load())
        return KERNLET_OK;
    if (kl_driver_is_inherited())
        return is_unreadable(address) ? kl_driver_start(error) : KERNLET_OK;

    unsigned type = 0;
    unsigned is_managed = 0;
    intptr_t start = 0;
    intptr_t size = 0;
    unsigned questions[] = {
        KL_CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      KL_CU_POINTER_ATTRIBUTE_IS_MANAGED,
        KL_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, KL_CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        KL_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   KL_CU_POINTER_ATTRIBUTE_CONTEXT};
    void *answers[] = {&type, &is_managed, &start, &size, &location->device, &location->owner};
    /* This fails until CUDA is initialised, and until then all memory is the host's. */
    const cu_result result = kl_cu.cuPointerGetAttributes(KL_COUNT_OF(questions), questions,
                                                          answers, (cu_address)address);
    const bool is_unanswered = result != KL_CUDA_SUCCESS && result != KL_CUDA_ERROR_NOT_INITIALIZED;
    if ((result >= KL_CUDA_ERROR_ILLEGAL_ADDRESS && result < KL_CUDA_ERROR_NOT_PERMITTED) ||
        (is_unanswered && is_unreadable(address)))
        return kl_checked(result, "locating an array", error);
    if (result != KL_CUDA_SUCCESS || type == 0)
        return KERNLET_OK;

    const bool is_covered = low >= start && high - start <= size;
    if (is_managed || type == KL_CU_MEMORYTYPE_HOST)
        location->owner = NULL;
    if (type == KL_CU_MEMORYTYPE_HOST && !is_managed) {
        location->kind = is_covered ? KL_MEMORY_PINNED : KL_MEMORY_HOST;
        return KERNLET_OK;
    }
    if (!is_covered)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "'%s' reaches outside its GPU allocation: it spans bytes %" PRIdPTR
                       " to %" PRIdPTR " of an allocation of %" PRIdPTR,
                       name, low - start, high - start, size);
    location->kind = KL_MEMORY_DEVICE;
    location->low = start;
    location->high = start + size;
    return KERNLET_OK;
}

kernlet_status kl_require_on_host(const char *name, const void *pointer, kernlet_error *error)
{
    /* Nearly always it is a caller's local, which spares a question to the driver. */
    enum { CALLERS_STACK = 256 << 10 };
    const intptr_t address = (intptr_t)pointer;
    if ((uintptr_t)address - (uintptr_t)__builtin_frame_address(0) < CALLERS_STACK)
        return KERNLET_OK;
    kl_location location;
    KL_TRY(kl_locate_memory(name, address, address, address + 1, &location, error));
    if (location.kind == KL_MEMORY_DEVICE && is_unreadable(address))
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "'%s' is in GPU memory, where the host cannot reach it", name);
    return KERNLET_OK;
}

unsigned long long kl_allocation_id(cu_address address)
{
    unsigned long long id = 0;
    unsigned question = KL_CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *answer = &id;
    return kl_cu.cuPointerGetAttributes(1, &question, &answer, address) == KL_CUDA_SUCCESS ? id : 0;
}
