#include "cuda/run.h"

kernlet_status kl_cuda_map(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                           kernlet_error *error)
{
    kl_route route;
    kl_route_choose(job->plan, code->geometries, visit->site->tuning, &route);
    kl_launch launch = {.route = &route, .uniforms = job->uniforms, .blocks = route.tiles};
    KL_TRY(kl_cuda_code_load(code, visit->site, route.variant, &launch.module, error));
    return kl_cuda_code_launch(code, visit, &launch, error);
}
