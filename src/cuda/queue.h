/* Choosing between a compiled kernel and the evaluator, and launching either. */
#ifndef KL_CUDA_QUEUE_H
#define KL_CUDA_QUEUE_H

#include "cuda/code.h"
#include "cuda/route.h"
#include "layout/job.h"
#include "script.h"

typedef struct kl_launch {
    const kl_visit *visit;
    kl_shelved *kernel;
    kl_geometry geometry;
    kl_route route;
    const void *uniforms; /* The job's, or the script. */
    kl_mission mission;   /* For the operation to fill. */
    bool is_evaluated;
    kl_script script;
} kl_launch;

/* Waits for the compiler if the code's policy and `may_evaluate` leave nothing else. */
kernlet_status kl_launch_prepare(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                                 bool may_evaluate, kl_launch *launch, kernlet_error *error);

/* How many blocks the card holds, with at most `threads` on a multiprocessor. */
kernlet_status kl_launch_resident(const kl_launch *launch, int32_t threads, int64_t *out_blocks,
                                  kernlet_error *error);

kernlet_status kl_launch_queue(const kl_launch *launch, kl_grid grid, kernlet_error *error);

static inline kl_question kl_question_of(kl_search search, int report)
{
    return (kl_question){(unsigned char)report, search.wanted, search.backward};
}

/* The evaluator reduces or selects one value in a launch. */
static inline int32_t kl_launch_passes(const kl_launch *launch)
{
    return launch->is_evaluated && launch->script.value_count > 1 ? launch->script.value_count : 1;
}

#endif
