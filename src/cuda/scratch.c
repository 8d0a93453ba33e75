#include "cuda/scratch.h"

#include "cuda/pointer.h"
#include "cuda/tuning.h"

#include <stdlib.h>
#include <string.h>

enum { FREE, QUEUED, TAKEN, RETIRED };

enum { BANK_LEASES = 32, SCRATCH_PITCH = 256 };

_Static_assert(sizeof(kl_scratch) <= SCRATCH_PITCH, "leases must not overlap");

/* Allocation is slow, so leases come in banks. */
typedef struct kl_bank {
    kl_lease leases[BANK_LEASES];
    struct kl_bank *next;
    cu_context context;
    cu_address scratch;
    unsigned long long scratch_id;
    void *mail;
} kl_bank;

static void free_bank(kl_bank *bank)
{
    if (bank->scratch)
        kl_cu.cuMemFree(bank->scratch);
    if (bank->mail)
        kl_cu.cuMemFreeHost(bank->mail);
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
    const size_t mail_bytes = sizeof(kl_mail[BANK_LEASES][KL_MAX_MAILED_BLOCKS]);
    KL_TRY(kl_checked(kl_cu.cuCtxGetCurrent(&bank->context), doing, error));
    KL_TRY(kl_checked(kl_cu.cuMemAlloc(&bank->scratch, scratch_bytes), doing, error));
    KL_TRY(kl_checked(zero(bank->scratch, scratch_bytes), doing, error));
    KL_TRY(
        kl_checked(kl_cu.cuMemHostAlloc(&bank->mail, mail_bytes,
                                        KL_CU_MEMHOSTALLOC_PORTABLE | KL_CU_MEMHOSTALLOC_DEVICEMAP),
                   doing, error));
    memset(bank->mail, 0, mail_bytes);
    bank->scratch_id = kl_allocation_id(bank->scratch);
    if (!bank->scratch_id)
        return KL_FAIL(error, KERNLET_ERROR_DEVICE, "CUDA failed while %s", doing);
    for (size_t i = 0; i < BANK_LEASES; i++) {
        bank->leases[i].scratch = (kl_scratch *)(uintptr_t)(bank->scratch + i * SCRATCH_PITCH);
        bank->leases[i].mail = (kl_mail *)bank->mail + i * KL_MAX_MAILED_BLOCKS;
    }
    return KERNLET_OK;
}

static bool try_to_take(kl_lease *lease)
{
    int state = lease->state;
    if (state >= TAKEN || (state == QUEUED && !lease->mail[0]) ||
        !atomic_compare_exchange_strong(&lease->state, &state, TAKEN))
        return false;
    /* Another thread may have taken it and queued it again since the mail was read. */
    if (state == QUEUED && !lease->mail[0]) {
        lease->state = QUEUED;
        return false;
    }
    atomic_store_explicit(&lease->mail[0], 0, memory_order_relaxed);
    return true;
}

kernlet_status kl_lease_take(kl_scratch_pool *pool, kl_lease **out_lease, kernlet_error *error)
{
    for (kl_bank *bank = *pool; bank; bank = bank->next)
        for (*out_lease = bank->leases; *out_lease < bank->leases + BANK_LEASES; ++*out_lease)
            if (try_to_take(*out_lease))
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

void kl_lease_return(void *lease)
{
    atomic_store_explicit(&((kl_lease *)lease)->state, FREE, memory_order_release);
}

void kl_lease_return_later(kl_lease *lease)
{
    atomic_store_explicit(&lease->state, QUEUED, memory_order_release);
}

void kl_lease_retire(kl_lease *lease) { lease->state = RETIRED; }

static void release_bank(kl_bank *bank)
{
    bool is_queued = false;
    for (size_t i = 0; i < BANK_LEASES; i++) {
        /* A graph that outlives the context keeps the whole bank. */
        if (bank->leases[i].state == TAKEN)
            return;
        is_queued |= bank->leases[i].state != FREE;
    }
    /* If the CUDA context has ended, so has the memory, and its address may now be another's. */
    if (kl_driver_is_inherited() || kl_allocation_id(bank->scratch) != bank->scratch_id ||
        kl_cu.cuCtxPushCurrent(bank->context) != KL_CUDA_SUCCESS) {
        free(bank);
        return;
    }
    const unsigned mode = kl_capture_relax();
    if (is_queued)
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
