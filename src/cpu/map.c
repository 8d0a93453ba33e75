/* kl_cpu_map(): a task is a block. */
#include "cpu/call.h"

static bool map_piece(kl_cpu_call *call, kl_evaluator *evaluator, int64_t first, int64_t end)
{
    for (int64_t number = first; number < end; number++) {
        kl_block block;
        kl_block_locate(&call->schedule.blocking, number, &block);
        kl_evaluator_run(evaluator, &block);
    }
    kl_evaluator_finish();
    return true;
}

kernlet_status kl_cpu_map(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job, kernlet_error *error)
{
    kl_cpu_call call;
    kl_cpu_call_start(&call, code, job, KL_CUT_TILES | KL_CUT_ALIGNED, map_piece);
    return kl_cpu_share(cpu, &call, error);
}
