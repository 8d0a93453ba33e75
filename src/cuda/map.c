#include "base/util.h"
#include "cuda/queue.h"
#include "cuda/run.h"

kernlet_status kl_cuda_map(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                           kernlet_error *error)
{
    kl_launch launch;
    KL_TRY(kl_launch_prepare(code, visit, job, true, &launch, error));
    launch.mission.receipt = (kl_receipt){0};
    const int64_t tiles = launch.route.walk.tiles;
    int64_t blocks = tiles;
    if (launch.is_evaluated)
        KL_TRY(kl_launch_resident(&launch, INT32_MAX, &blocks, error));
    return kl_launch_queue(&launch, (kl_grid){kl_min(blocks, tiles), 1}, error);
}
