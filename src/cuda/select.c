#include "base/util.h"
#include "cuda/await.h"
#include "cuda/run.h"

enum {
    MOST_THREADS = 1024, /* On a multiprocessor. More blocks wait longer for each other. */
    BLOCKS_FOR_A_TILE_OF_LEAD = 16
};

/* Gives each output a place in shared memory for a tile's picks. */
static void describe_outputs(const kl_program *program, const kl_selection *selection,
                             kl_launch *launch)
{
    kl_route *route = &launch->route;
    kl_array *outputs = &route->arrays[program->input_count];
    const int64_t tile = kl_tile_of(&launch->geometry);
    const int32_t values = kl_value_count(program, KL_FAMILY_SELECT);
    int64_t staged = 0;
    for (int32_t i = 0; i < kl_output_count(program, KL_FAMILY_SELECT); i++) {
        const int32_t size = values ? kernlet_type_size(program->results[i].declared) : 2;
        outputs[i] = (kl_array){.origin = (intptr_t)selection->outputs[i],
                                .stage = (unsigned short)(route->shared_bytes + staged),
                                .size = (unsigned char)size};
        /* The evaluator's passes take turns in one place. */
        staged += launch->is_evaluated ? 0 : tile * size;
    }
    /* Picks are read as vectors, of which the last may reach past them. */
    route->shared_bytes += (uint32_t)(launch->is_evaluated ? tile * 8 : staged) + KL_VECTOR_BYTES;
}

kernlet_status kl_cuda_select(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              const kl_selection *selection, int64_t *count, bool is_on_device,
                              kernlet_error *error)
{
    if (!is_on_device)
        KL_TRY(kl_check_may_wait(visit, error));
    kl_launch launch;
    int64_t resident = 0;
    kl_lease *lease = NULL;
    KL_TRY(kl_launch_prepare(code, visit, job, true, &launch, error));
    if (launch.route.walk.tiles > INT32_MAX)
        return KL_FAIL(error, KERNLET_ERROR_LIMIT,
                       "there are too many elements for one GPU launch");
    describe_outputs(job->program, selection, &launch);
    KL_TRY(kl_launch_resident(&launch, MOST_THREADS, &resident, error));
    KL_TRY(kl_lease_begin(visit, true, &lease, error));

    const kl_grid grid = {kl_min(launch.route.walk.tiles, kl_min(resident, KL_MAX_POSTERS)), 1};
    unsigned long long *mailed = &lease->receipt.mailbox->count;
    kl_picking *picking = &launch.mission.picking;
    *picking = (kl_picking){.posts = &lease->pinboard->posts,
                            .capacity = selection->capacity,
                            .lead = (unsigned)kl_divide_up(grid.x, BLOCKS_FOR_A_TILE_OF_LEAD)};
    kernlet_status status = KERNLET_OK;
    for (int32_t left = kl_launch_passes(&launch); left > 0 && status == KERNLET_OK; left--) {
        launch.script.chosen = (unsigned char)(left - 1);
        /* The count may lie inside an input, so only the last pass writes it there. */
        picking->count = is_on_device && left == 1 ? (long long *)count : (long long *)mailed;
        status = kl_launch_with_ticket(&launch, grid, lease, error);
    }
    if (status == KERNLET_OK && !is_on_device) {
        KL_TRY(kl_await_ticket(visit, lease, error));
        *count = (int64_t)*mailed;
    }
    kl_lease_end(visit, lease);
    return status;
}
