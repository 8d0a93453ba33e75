#include "base/util.h"
#include "cuda/await.h"
#include "cuda/run.h"

/* Chooses the grid. A short search needs no scratch, as each block mails its own rank. */
static kernlet_status arrange(const kl_launch *launch, kl_quest *quest, kl_grid *grid,
                              bool *out_all_mail, kernlet_error *error)
{
    const kl_site *site = launch->visit->site;
    const kl_tuning *tuning = site->tuning;
    const int64_t tiles = launch->route.walk.tiles;
    *out_all_mail = !quest->answer && tiles <= tuning->mailed_tiles;
    int64_t resident = tiles;
    if (!*out_all_mail)
        KL_TRY(kl_launch_resident(launch, tuning->search_threads, &resident, error));

    *grid = (kl_grid){kl_min(tiles, resident), 1};
    quest->scouts = (unsigned short)grid->x;
    if (tiles >= resident * tuning->scouted_turns) {
        quest->scouts = (unsigned short)kl_min(grid->x, site->multiprocessors);
        quest->patience = (unsigned short)tuning->patience;
        quest->draws_ahead = true;
    }
    return KERNLET_OK;
}

static unsigned long long take_best_rank(unsigned long long *words, int64_t count)
{
    unsigned long long best = 1;
    for (int64_t i = 0; i < count; i++) {
        best = words[i] > best ? words[i] : best;
        words[i] = 0;
    }
    return best - 1;
}

kernlet_status kl_cuda_search(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              kl_search search, int report, int64_t *answer, bool is_on_device,
                              kernlet_error *error)
{
    if (!is_on_device)
        KL_TRY(kl_check_may_wait(visit, error));
    kl_launch launch;
    kl_quest *quest = &launch.mission.quest;
    *quest = (kl_quest){.answer = is_on_device ? (long long *)answer : NULL,
                        .question = kl_question_of(search, report)};
    kl_grid grid;
    bool all_mail = false;
    kl_lease *lease = NULL;
    KL_TRY(kl_launch_prepare(code, visit, job, true, &launch, error));
    KL_TRY(arrange(&launch, quest, &grid, &all_mail, error));
    KL_TRY(kl_lease_begin(visit, false, &lease, error));

    kl_mailbox *mailbox = lease->receipt.mailbox;
    quest->receipt = (kl_receipt){.mailbox = mailbox};
    const kernlet_status status = all_mail ? kl_launch_queue(&launch, grid, error)
                                           : kl_launch_with_ticket(&launch, grid, lease, error);
    if (status == KERNLET_OK && !is_on_device) {
        const int64_t senders = all_mail ? grid.x : 1;
        KL_TRY(kl_await(visit, lease, mailbox->words, senders, 1, error));
        *answer = kl_answer(report, search.backward, job->plan->count,
                            take_best_rank(mailbox->words, senders));
    }
    kl_lease_end(visit, lease);
    return status;
}
