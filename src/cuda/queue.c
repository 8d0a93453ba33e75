#include "cuda/queue.h"

#include "base/util.h"
#include "cuda/evaluator.h"
#include "cuda/splice.h"
#include "cuda/translate.h"

_Static_assert(sizeof(kl_walk) + sizeof(kl_array[KL_SCRIPT_ARRAYS]) + sizeof(kl_script) +
                       sizeof(kl_mission) <=
                   4096,
               "CUDA 12.0 passes at most 4,096 bytes to a kernel");

/* Elements times steps that keep the evaluator busy for a millisecond or so. */
#define WORTH_COMPILING (INT64_C(1) << 31)

/* It has the static shared memory of several kernels. */
enum { EVALUATOR_SHARED_BYTES = KL_SHARED_BYTES - 2048 };

/* Translates and routes for the evaluator, with as many threads as have room for their cells. */
static bool fit_evaluator(const kl_cuda_code *code, const kl_job *job, kl_launch *launch)
{
    if (!kl_script_write(job->program, code->family, job->uniforms, &launch->script))
        return false;
    const int64_t cell_bytes = launch->script.thread_bytes;
    const int64_t pick_bytes =
        code->family == KL_FAMILY_SELECT ? sizeof(uint64_t[KL_SCRIPT_UNROLL][KL_SCRIPT_WIDTH]) : 0;
    const int64_t room = EVALUATOR_SHARED_BYTES - launch->script.constant_count * KL_CELL_BYTES;
    kl_geometry geometry = {
        .threads = KL_SCRIPT_MAX_THREADS, .width = KL_SCRIPT_WIDTH, .unroll = KL_SCRIPT_UNROLL};
    while (geometry.threads * (cell_bytes + pick_bytes) > room)
        geometry.threads /= 2;
    launch->geometry = geometry;
    return geometry.threads >= 32;
}

static void route_evaluator(const kl_cuda_code *code, const kl_job *job, kl_launch *launch)
{
    const kl_geometry geometries[KL_VARIANT_COUNT] = {
        [KL_VARIANT_ROWS] = launch->geometry, [KL_VARIANT_ALONG] = launch->geometry};
    kl_route_choose(job->plan, code->family, geometries, launch->visit->site->tuning,
                    &launch->route);
    kl_script *script = &launch->script;
    kl_route *route = &launch->route;
    script->entry = (unsigned char)kl_entry_point_of(code->family, route->variant);
    route->shared_bytes = (uint32_t)(script->constant_count * KL_CELL_BYTES +
                                     launch->geometry.threads * script->thread_bytes);
    for (int i = 0; i < job->plan->view_count; i++)
        if (route->arrays[i].access == KL_ACCESS_ALIGNED && !route->arrays[i].jumping)
            script->dense_arrays |= (unsigned short)(1U << i);
    if (script->entry == KL_ENTRY_FIND)
        route->walk.tiles = kl_divide_up(route->walk.tiles, KL_SCRIPT_TURN_TILES);
}

/* Leaves `is_evaluated` false if the evaluator cannot serve, and the geometry then undefined. */
static kernlet_status try_evaluator(kl_cuda_code *code, const kl_job *job, kl_launch *launch,
                                    kernlet_error *error)
{
    if (!fit_evaluator(code, job, launch))
        return KERNLET_OK;
    kl_shelved *evaluator = NULL;
    KL_TRY(kl_evaluator_find(code, launch->visit, &evaluator, error));
    if (!evaluator)
        return KERNLET_OK;

    /* An expression that is used once, on little, is never compiled. */
    const bool is_wanted = atomic_exchange(&launch->kernel->module->was_wanted, true) ||
                           job->plan->count >= WORTH_COMPILING / (launch->script.step_count + 4);
    if (is_wanted && code->compile == KERNLET_COMPILE_BACKGROUND)
        KL_TRY(kl_cuda_code_load(code, launch->visit->site, launch->route.variant, KL_IN_BACKGROUND,
                                 &launch->kernel, error));
    route_evaluator(code, job, launch);
    launch->kernel = evaluator;
    launch->uniforms = &launch->script;
    launch->is_evaluated = true;
    return KERNLET_OK;
}

static kernlet_status try_compiled(kl_cuda_code *code, const kl_job *job, kl_haste haste,
                                   kl_launch *launch, kernlet_error *error)
{
    const kl_site *site = launch->visit->site;
    kl_route_choose(job->plan, code->family, code->geometries, site->tuning, &launch->route);
    launch->geometry = code->geometries[launch->route.variant];
    return kl_cuda_code_load(code, site, launch->route.variant, haste, &launch->kernel, error);
}

kernlet_status kl_launch_prepare(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                                 bool may_evaluate, kl_launch *launch, kernlet_error *error)
{
    launch->visit = visit;
    launch->uniforms = job->uniforms;
    launch->is_evaluated = false;
    if (may_evaluate && code->compile != KERNLET_COMPILE_WAIT) {
        KL_TRY(try_compiled(code, job, KL_IF_AT_HAND, launch, error));
        if (launch->kernel->function)
            return KERNLET_OK;
        KL_TRY(try_evaluator(code, job, launch, error));
        if (launch->is_evaluated)
            return KERNLET_OK;
    }
    return try_compiled(code, job, KL_AT_ANY_COST, launch, error);
}

kernlet_status kl_launch_resident(const kl_launch *launch, int32_t threads, int64_t *out_blocks,
                                  kernlet_error *error)
{
    /* Only these vary their shared memory from launch to launch. */
    const bool varies = launch->is_evaluated || launch->route.variant == KL_VARIANT_TILED;
    int blocks = varies ? 0 : launch->kernel->blocks;
    if (blocks == 0) {
        KL_TRY(kl_checked(kl_cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                              &blocks, launch->kernel->function, launch->geometry.threads,
                              launch->route.shared_bytes),
                          "sizing a launch", error));
        launch->kernel->blocks = blocks;
    }
    const int64_t most = threads / launch->geometry.threads;
    *out_blocks = launch->visit->site->multiprocessors * kl_max(kl_min(blocks, most), 1);
    return KERNLET_OK;
}

kernlet_status kl_launch_queue(const kl_launch *launch, kl_grid grid, kernlet_error *error)
{
    const kl_visit *visit = launch->visit;
    if (grid.x > INT32_MAX)
        return KL_FAIL(error, KERNLET_ERROR_LIMIT, "the output is too large for one GPU launch");
    if (visit->graph)
        KL_TRY(kl_module_lend_to_graph(launch->kernel->module, visit, error));
    if (launch->is_evaluated)
        *visit->path = KERNLET_PATH_EVALUATOR;

    const kl_route *route = &launch->route;
    const void *arguments[] = {&route->walk, route->arrays, launch->uniforms, &launch->mission};
    const unsigned x = (unsigned)grid.x;
    const unsigned y = (unsigned)grid.y;
    const unsigned threads = (unsigned)launch->geometry.threads;
    cu_function function = launch->kernel->function;
    return kl_checked(kl_cu.cuLaunchKernel(function, x, y, 1, threads, 1, 1, route->shared_bytes,
                                           visit->stream, (void **)arguments, NULL),
                      "launching a kernel", error);
}
