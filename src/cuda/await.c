#include "cuda/await.h"

#include "base/util.h"

/* In nanoseconds. A wait spins for as long as a scan of a few gigabytes takes, and then sleeps. */
enum { QUERY_INTERVAL = 100000, SPIN_TIME = 2000000, LONGEST_NAP = 1000000 };

kernlet_status kl_check_may_wait(const kl_visit *visit, kernlet_error *error)
{
    if (!visit->graph)
        return KERNLET_OK;
    return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                   "the stream is capturing a graph, so nothing runs and no answer can reach the "
                   "host: ask for KERNLET_ANSWER_DEVICE, or give outputs on the GPU (an extreme "
                   "with a filter cannot be captured)");
}

kernlet_status kl_lease_begin(const kl_visit *visit, bool needs_pinboard, kl_lease **out_lease,
                              kernlet_error *error)
{
    KL_TRY(kl_lease_take(&visit->site->scratch, visit->stream, visit->graph, out_lease, error));
    if (visit->graph)
        KL_TRY(kl_graph_hold(visit, *out_lease, kl_lease_return, error));
    const kernlet_status status =
        needs_pinboard ? kl_lease_need_pinboard(*out_lease, error) : KERNLET_OK;
    if (status != KERNLET_OK)
        kl_lease_end(visit, *out_lease);
    return status;
}

kernlet_status kl_launch_with_ticket(kl_launch *launch, kl_grid grid, kl_lease *lease,
                                     kernlet_error *error)
{
    kl_receipt *receipt = &launch->mission.receipt;
    *receipt = lease->receipt;
    /* A graph may run any number of times, or never, so its ticket is one that has been sent. */
    receipt->ticket += !launch->visit->graph;
    KL_TRY(kl_launch_queue(launch, grid, error));
    lease->receipt.ticket = receipt->ticket;
    return KERNLET_OK;
}

void kl_lease_end(const kl_visit *visit, kl_lease *lease)
{
    if (!visit->graph)
        kl_lease_return_later(lease, visit->stream);
}

typedef struct vigil {
    cu_stream stream;
    int64_t start;
    int64_t next_query;
} vigil;

/* Mail never comes from a stream that has faulted, so the stream is asked now and then. */
static kernlet_status await_word(vigil *watch, const unsigned long long *word,
                                 unsigned long long least, kernlet_error *error)
{
    while (kl_read_mail(word) < least) {
        const int64_t waited = kl_nanoseconds() - watch->start;
        if (waited < watch->next_query) {
            kl_relax();
            continue;
        }
        const unsigned mode = kl_capture_relax();
        const cu_result result = kl_cu.cuStreamQuery(watch->stream);
        kl_capture_restore(mode);
        if (result == KL_CUDA_SUCCESS && kl_read_mail(word) < least)
            return KL_FAIL(error, KERNLET_ERROR_DEVICE, "the kernel ended without an answer");
        if (result != KL_CUDA_ERROR_NOT_READY)
            return kl_checked(result, "running the kernel, or earlier work", error);

        if (waited < SPIN_TIME)
            watch->next_query = waited + QUERY_INTERVAL;
        else
            nanosleep(&(struct timespec){.tv_nsec = kl_min(waited / 64, LONGEST_NAP)}, NULL);
    }
    return KERNLET_OK;
}

kernlet_status kl_await(const kl_visit *visit, kl_lease *lease, const unsigned long long *words,
                        int64_t count, unsigned long long least, kernlet_error *error)
{
    vigil watch = {visit->stream, kl_nanoseconds(), QUERY_INTERVAL};
    for (int64_t i = 0; i < count; i++) {
        const kernlet_status status = await_word(&watch, &words[i], least, error);
        if (status != KERNLET_OK) {
            kl_lease_retire(lease);
            return status;
        }
    }
    return KERNLET_OK;
}
