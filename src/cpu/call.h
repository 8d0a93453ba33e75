/* Shares the tasks of one call among threads. Each operation extends kl_cpu_call with its own. */
#ifndef KL_CPU_CALL_H
#define KL_CPU_CALL_H

#include "cpu/evaluator.h"
#include "cpu/pool.h"
#include "cpu/workspace.h"

#include <stdatomic.h>

struct kl_cpu {
    kl_workspaces workspaces;
    kl_pool *pool;
    int32_t threads;
    /* Of the latest calls that followed one another closely: their work, and when they ended. */
    _Atomic int64_t streak_work, streak_end;
};

typedef struct kl_cpu_call kl_cpu_call;

/* Does tasks [first, end). Returns false if no later task is needed. */
typedef bool kl_piece(kl_cpu_call *call, kl_evaluator *evaluator, int64_t first, int64_t end);

/* How threads take tasks. */
typedef enum kl_pace {
    KL_PACE_FREE,    /* In any order. */
    KL_PACE_ABREAST, /* In order, one at a time, for tasks that wait for those before them. */
    KL_PACE_PROBING  /* In order, and the caller takes the first few alone: they may be the last. */
} kl_pace;

struct kl_cpu_call {
    kl_schedule schedule;
    kl_piece *run_piece;
    kl_pace pace;
    int64_t task_count;
    int64_t task_blocks;  /* How many blocks a task evaluates. */
    size_t scratch_bytes; /* That each thread needs at kl_evaluator.scratch. */
};

/* Schedules the job, with a task for each block, a free pace and no scratch memory. */
void kl_cpu_call_start(kl_cpu_call *call, const kl_cpu_code *code, const kl_job *job, kl_cut cut,
                       kl_piece *run_piece);

/* Runs the tasks in the default floating-point state. If it fails, none has run. */
kernlet_status kl_cpu_share(kl_cpu *cpu, kl_cpu_call *call, kernlet_error *error);

static inline void kl_atomic_lower(_Atomic int64_t *least, int64_t value)
{
    int64_t seen = atomic_load(least);
    while (value < seen && !atomic_compare_exchange_weak(least, &seen, value)) {
    }
}

#endif
