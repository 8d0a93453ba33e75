#include "base/util.h"
#include "cuda/run.h"

/* In nanoseconds. A wait spins for as long as a scan of a few gigabytes takes, and then sleeps. */
enum { QUERY_INTERVAL = 100000, SPIN_TIME = 2000000, LONGEST_NAP = 1000000 };

typedef struct vigil {
    cu_stream stream;
    int64_t start;
    int64_t next_query;
} vigil;

/* Mail never comes from a stream that has faulted, so the stream is asked now and then. */
static kernlet_status await(vigil *watch, const kl_mail *mail, kernlet_error *error)
{
    while (!atomic_load_explicit(mail, memory_order_acquire)) {
        const int64_t waited = kl_nanoseconds() - watch->start;
        if (waited < watch->next_query) {
            kl_relax();
            continue;
        }
        const unsigned mode = kl_capture_relax();
        const cu_result result = kl_cu.cuStreamQuery(watch->stream);
        kl_capture_restore(mode);
        if (result == KL_CUDA_SUCCESS && !*mail)
            return KL_FAIL(error, KERNLET_ERROR_DEVICE, "the search ended without an answer");
        if (result != KL_CUDA_ERROR_NOT_READY)
            return kl_checked(result, "running the search, or earlier work", error);

        if (waited < SPIN_TIME)
            watch->next_query = waited + QUERY_INTERVAL;
        else
            nanosleep(&(struct timespec){.tv_nsec = kl_min(waited / 64, LONGEST_NAP)}, NULL);
    }
    return KERNLET_OK;
}

static kernlet_status collect(cu_stream stream, kl_mail *mail, int64_t count,
                              unsigned long long *out_rank, kernlet_error *error)
{
    vigil watch = {stream, kl_nanoseconds(), QUERY_INTERVAL};
    unsigned long long best = 1;
    for (int64_t i = 0; i < count; i++) {
        KL_TRY(await(&watch, &mail[i], error));
        const unsigned long long word = mail[i];
        best = word > best ? word : best;
    }
    for (int64_t i = 0; i < count; i++)
        atomic_store_explicit(&mail[i], 0, memory_order_relaxed);
    *out_rank = best - 1;
    return KERNLET_OK;
}

/* Chooses the grid, and how its blocks report. */
static int64_t arrange(const kl_site *site, const kl_module *module, const kl_lease *lease,
                       kl_quest *quest)
{
    const kl_tuning *tuning = site->tuning;
    quest->mail = (unsigned long long *)lease->mail;
    if (!quest->answer && quest->tiles <= tuning->mailed_tiles) {
        quest->scouts = (unsigned short)kl_min(quest->tiles, tuning->mailed_blocks);
        return quest->scouts;
    }
    const int64_t resident =
        site->multiprocessors *
        kl_max(kl_min(module->blocks_per_multiprocessor, tuning->search_blocks), 1);
    /* Equal numbers of turns, so that no last turn runs with most of the card idle. */
    const int64_t turns = kl_divide_up(quest->tiles, resident);
    const int64_t blocks = kl_divide_up(quest->tiles, turns);
    quest->scratch = lease->scratch;
    quest->scouts = (unsigned short)blocks;
    if (turns >= tuning->scouted_turns) {
        quest->scouts = (unsigned short)kl_min(blocks, site->multiprocessors);
        quest->patience = (unsigned short)tuning->patience;
    }
    return blocks;
}

kernlet_status kl_cuda_search(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              kl_search search, int report, int64_t *answer, bool is_on_device,
                              kernlet_error *error)
{
    if (visit->graph && !is_on_device)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the stream is capturing a graph, so nothing runs and no answer can reach "
                       "the host: ask for KERNLET_ANSWER_DEVICE");

    kl_route route;
    kl_route_choose(job->plan, code->geometries, visit->site->tuning, &route);
    kl_quest quest = {.tiles = route.tiles,
                      .answer = is_on_device ? (long long *)answer : NULL,
                      .report = (unsigned char)report,
                      .wanted = search.wanted,
                      .backward = search.backward};
    kl_launch launch = {.route = &route, .uniforms = job->uniforms, .extra = &quest};
    kl_lease *lease = NULL;
    KL_TRY(kl_cuda_code_load(code, visit->site, route.variant, &launch.module, error));
    KL_TRY(kl_lease_take(&visit->site->scratch, &lease, error));
    launch.blocks = arrange(visit->site, launch.module, lease, &quest);

    if (visit->graph) {
        KL_TRY(kl_graph_hold(visit, lease, kl_lease_return, error));
        return kl_cuda_code_launch(code, visit, &launch, error);
    }
    kernlet_status status = kl_cuda_code_launch(code, visit, &launch, error);
    if (status != KERNLET_OK) {
        kl_lease_return(lease);
        return status;
    }
    if (is_on_device) {
        kl_lease_return_later(lease);
        return KERNLET_OK;
    }

    unsigned long long rank = 0;
    status = collect(visit->stream, lease->mail, quest.scratch ? 1 : launch.blocks, &rank, error);
    if (status != KERNLET_OK) {
        kl_lease_retire(lease);
        return status;
    }
    kl_lease_return(lease);
    *answer = kl_answer(report, search.backward, job->plan->count, rank);
    return KERNLET_OK;
}
