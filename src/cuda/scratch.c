#include "cuda/scratch.h"

#include "cuda/pointer.h"

#include <stdlib.h>
#include <string.h>

enum { FREE, QUEUED, TAKEN, RETIRED };

enum { BANK_LEASES = 32, SCRATCH_PITCH = (sizeof(kl_scratch) + 255) / 256 * 256 };

/* Allocation is slow, so leases come in banks. */
typedef struct kl_bank {
    kl_lease leases[BANK_LEASES];
    struct kl_bank *next;
    cu_context context;
    cu_address scratch;
    unsigned long long scratch_id;
    void *mailboxes;
} kl_bank;

static void free_bank(kl_bank *bank)
{
    if (bank->scratch)
        kl_cu.cuMemFree(bank->scratch);
    if (bank->mailboxes)
        kl_cu.cuMemFreeHost(bank->mailboxes);
    for (size_t i = 0; i < BANK_LEASES; i++)
        if (bank->leases[i].pinboard)
            kl_cu.cuMemFree((uintptr_t)bank->leases[i].pinboard);
    free(bank);
}

/* On a stream of its own, since the caller's may be long or under capture. */
static cu_result zero(cu_address memory, size_t bytes)
{
    cu_stream stream = NULL;
    cu_result result = kl_cu.cuStreamCreate(&stream, KL_CU_STREAM_NON_BLOCKING);
    if (result != KL_CUDA_SUCCESS)
        return result;
    result = kl_cu.cuMemsetD8Async(memory, 0, bytes, stream);
    if (result == KL_CUDA_SUCCESS)
        result = kl_cu.cuStreamSynchronize(stream);
    kl_cu.cuStreamDestroy(stream);
    return result;
}

static kernlet_status fill_bank(kl_bank *bank, kernlet_error *error)
{
    static const char doing[] = "allocating scratch memory";
    const size_t scratch_bytes = (size_t)BANK_LEASES * SCRATCH_PITCH;
    const size_t mail_bytes = sizeof(kl_mailbox[BANK_LEASES]);
    KL_TRY(kl_checked(kl_cu.cuCtxGetCurrent(&bank->context), doing, error));
    KL_TRY(kl_checked(kl_cu.cuMemAlloc(&bank->scratch, scratch_bytes), doing, error));
    KL_TRY(kl_checked(zero(bank->scratch, scratch_bytes), doing, error));
    KL_TRY(
        kl_checked(kl_cu.cuMemHostAlloc(&bank->mailboxes, mail_bytes,
                                        KL_CU_MEMHOSTALLOC_PORTABLE | KL_CU_MEMHOSTALLOC_DEVICEMAP),
                   doing, error));
    memset(bank->mailboxes, 0, mail_bytes);
    bank->scratch_id = kl_allocation_id(bank->scratch);
    if (!bank->scratch_id)
        return KL_FAIL(error, KERNLET_ERROR_DEVICE, "CUDA failed while %s", doing);
    for (size_t i = 0; i < BANK_LEASES; i++)
        bank->leases[i].receipt =
            (kl_receipt){.scratch = (kl_scratch *)(uintptr_t)(bank->scratch + i * SCRATCH_PITCH),
                         .mailbox = (kl_mailbox *)bank->mailboxes + i};
    return KERNLET_OK;
}

/* Unlike a handle, it is never reused. It is 0 if the driver does not say. */
static unsigned long long identity_of(cu_stream stream)
{
    unsigned long long id = 0;
    return kl_cu.cuStreamGetId(stream, &id) == KL_CUDA_SUCCESS ? id + 1 : 0;
}

static bool has_ended(const kl_lease *lease)
{
    return kl_read_mail(&lease->receipt.mailbox->ticket) == lease->receipt.ticket;
}

static bool try_to_take(kl_lease *lease, cu_stream stream, bool is_for_graph)
{
    int state = lease->state;
    if (state >= TAKEN || !atomic_compare_exchange_strong(&lease->state, &state, TAKEN))
        return false;
    if (state == FREE || has_ended(lease) ||
        (!is_for_graph && lease->stream && lease->stream == identity_of(stream)))
        return true;
    lease->state = QUEUED;
    return false;
}

kernlet_status kl_lease_take(kl_scratch_pool *pool, cu_stream stream, bool is_for_graph,
                             kl_lease **out_lease, kernlet_error *error)
{
    for (kl_bank *bank = *pool; bank; bank = bank->next)
        for (*out_lease = bank->leases; *out_lease < bank->leases + BANK_LEASES; ++*out_lease)
            if (try_to_take(*out_lease, stream, is_for_graph))
                return KERNLET_OK;

    kl_bank *bank = aligned_alloc(_Alignof(kl_bank), sizeof *bank);
    if (!bank)
        return KL_OUT_OF_MEMORY(error);
    memset(bank, 0, sizeof *bank);
    const unsigned mode = kl_capture_relax();
    const kernlet_status status = fill_bank(bank, error);
    if (status == KERNLET_OK) {
        *out_lease = &bank->leases[0];
        bank->leases[0].state = TAKEN;
        while (!atomic_compare_exchange_weak(pool, &bank->next, bank)) {
        }
    } else {
        free_bank(bank);
    }
    kl_capture_restore(mode);
    return status;
}

kernlet_status kl_lease_need_pinboard(kl_lease *lease, kernlet_error *error)
{
    if (lease->pinboard)
        return KERNLET_OK;
    cu_address memory = 0;
    const unsigned mode = kl_capture_relax();
    cu_result result = kl_cu.cuMemAlloc(&memory, sizeof *lease->pinboard);
    if (result == KL_CUDA_SUCCESS) {
        result = zero(memory, offsetof(kl_pinboard, partials));
        if (result == KL_CUDA_SUCCESS)
            lease->pinboard = (kl_pinboard *)(uintptr_t)memory;
        else
            kl_cu.cuMemFree(memory);
    }
    kl_capture_restore(mode);
    return kl_checked(result, "allocating scratch memory", error);
}

void kl_lease_return(void *lease)
{
    atomic_store_explicit(&((kl_lease *)lease)->state, FREE, memory_order_release);
}

void kl_lease_return_later(kl_lease *lease, cu_stream stream)
{
    const bool is_free = has_ended(lease);
    lease->stream = is_free ? 0 : identity_of(stream);
    atomic_store_explicit(&lease->state, is_free ? FREE : QUEUED, memory_order_release);
}

void kl_lease_retire(kl_lease *lease) { lease->state = RETIRED; }

static bool may_be_in_use(const kl_bank *bank)
{
    for (const kl_lease *lease = bank->leases; lease < bank->leases + BANK_LEASES; lease++)
        if (lease->state == RETIRED || !has_ended(lease))
            return true;
    return false;
}

static void release_bank(kl_bank *bank)
{
    /* A graph that outlives the context keeps the whole bank. */
    for (size_t i = 0; i < BANK_LEASES; i++)
        if (bank->leases[i].state == TAKEN)
            return;
    /* If the CUDA context has ended, so has the memory, and its address may now be another's. */
    if (kl_driver_is_inherited() || kl_allocation_id(bank->scratch) != bank->scratch_id ||
        kl_cu.cuCtxPushCurrent(bank->context) != KL_CUDA_SUCCESS) {
        free(bank);
        return;
    }
    const unsigned mode = kl_capture_relax();
    /* Only then, since this would end any capture in the context, whatever the mode. */
    if (may_be_in_use(bank))
        kl_cu.cuCtxSynchronize();
    free_bank(bank);
    kl_capture_restore(mode);
    cu_context popped;
    kl_cu.cuCtxPopCurrent(&popped);
}

void kl_scratch_pool_release(kl_scratch_pool *pool)
{
    for (kl_bank *bank = *pool, *next; bank; bank = next) {
        next = bank->next;
        release_bank(bank);
    }
}
