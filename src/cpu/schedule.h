/* How one call is evaluated: its blocks, how each view is reached, and each thread's memory. */
#ifndef KL_CPU_SCHEDULE_H
#define KL_CPU_SCHEDULE_H

#include "cpu/blocks.h"
#include "cpu/code.h"

/* The call's threads share this and never change it. */
typedef struct kl_schedule {
    const kl_cpu_code *code;
    const uint64_t *uniforms;
    kl_blocking blocking;
    kl_access accesses[KL_MAX_OPERANDS];   /* For each input and result. */
    int32_t step_count;                    /* The code's, less any echoes that are not needed. */
    int32_t result_slots[KL_MAX_OPERANDS]; /* Its own, or the input's that it would echo. */
    int64_t strip_groups;                  /* How much of a block each pass of the steps covers. */
    bool prefetches;                       /* The dense views, after each pass. */
    bool walks_down;    /* The operation sets this if its next block lies along the first axis. */
    int64_t block_cost; /* In the units of kl_cpu_code.cost. */

    /* A thread's workspace holds the slots, the invariants and then the registers. In bytes: */
    int64_t invariants_at, registers_at, register_bytes;
    size_t workspace_bytes;
} kl_schedule;

/* The plan has an output for every result, or for none. */
void kl_schedule_choose(kl_schedule *schedule, const kl_cpu_code *code, const kl_job *job,
                        kl_cut cut);

/* The view in which a result's elements lie, or NULL if they lie in a register. */
static inline const kl_view *kl_schedule_result_view(const kl_schedule *schedule, int32_t which)
{
    const int32_t slot = schedule->result_slots[which];
    return schedule->accesses[slot] == KL_ACCESS_DENSE ? &schedule->blocking.plan->views[slot]
                                                       : NULL;
}

#endif
