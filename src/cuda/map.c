#include "cuda/queue.h"
#include "cuda/run.h"

kernlet_status kl_cuda_map(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                           kernlet_error *error)
{
    kl_launch launch;
    KL_TRY(kl_launch_prepare(code, visit, job, true, &launch, error));
    launch.mission.receipt = (kl_receipt){0};
    return kl_launch_queue(&launch, (kl_grid){launch.route.walk.tiles, 1}, error);
}
