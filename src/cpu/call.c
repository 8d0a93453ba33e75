#include "cpu/call.h"

#include "base/error.h"
#include "base/util.h"
#include "cpu/float_state.h"

#include <errno.h>

/* Amounts of work, in the units of kl_cpu_code.cost: about 30 to the nanosecond. */
enum {
    THREAD_WORK = 200000, /* Repays bringing in one more thread. */
    PIECE_WORK = 50000,   /* Repays taking a piece from the shared counter. */
    PROBE_WORK = 400000   /* A piece under KL_PACE_PROBING. */
};

typedef struct shared_call {
    alignas(64) _Atomic int64_t next_task;
    alignas(64) kl_cpu *cpu;
    kl_cpu_call *call;
    kl_evaluator *callers_evaluator;
    int64_t threads;
    int64_t least_piece; /* In tasks. */
} shared_call;

void kl_cpu_call_start(kl_cpu_call *call, const kl_cpu_code *code, const kl_job *job, kl_cut cut,
                       kl_piece *run_piece)
{
    kl_schedule_choose(&call->schedule, code, job, cut);
    call->run_piece = run_piece;
    call->pace = KL_PACE_FREE;
    call->task_count = call->schedule.blocking.block_count;
    call->task_blocks = 1;
    call->scratch_bytes = 0;
}

static kl_workspace *start_evaluator(kl_cpu *cpu, const kl_cpu_call *call, kl_evaluator *evaluator)
{
    kl_workspace *workspace =
        kl_workspace_take(&cpu->workspaces, call->schedule.workspace_bytes + call->scratch_bytes);
    if (workspace)
        kl_evaluator_start(evaluator, &call->schedule, workspace->bytes);
    return workspace;
}

static void take_pieces(shared_call *shared, kl_evaluator *evaluator)
{
    kl_cpu_call *call = shared->call;
    int64_t first = atomic_load(&shared->next_task);
    while (first < call->task_count) {
        const int64_t left = call->task_count - first;
        const int64_t share = call->pace == KL_PACE_FREE ? left / (2 * shared->threads) : 0;
        const int64_t end = first + kl_min(left, kl_max(share, shared->least_piece));
        if (!atomic_compare_exchange_weak(&shared->next_task, &first, end))
            continue;
        if (!call->run_piece(call, evaluator, first, end))
            return;
        first = end;
    }
}

static void work_as_caller(void *work)
{
    shared_call *shared = work;
    take_pieces(shared, shared->callers_evaluator);
}

/* A worker that can get no memory does not help. */
static void work_as_helper(void *work)
{
    shared_call *shared = work;
    kl_float_state inherited; /* From the thread that started the worker, and never needed again. */
    kl_float_state_enter(&inherited, shared->call->schedule.code->calls_library);
    kl_evaluator evaluator;
    kl_workspace *workspace = start_evaluator(shared->cpu, shared->call, &evaluator);
    if (!workspace)
        return;
    take_pieces(shared, &evaluator);
    kl_workspace_give_back(&shared->cpu->workspaces, workspace);
}

static void run_tasks(kl_cpu *cpu, kl_cpu_call *call, kl_evaluator *evaluator)
{
    if (call->task_count == 1 || cpu->threads == 1) {
        call->run_piece(call, evaluator, 0, call->task_count);
        return;
    }

    const int64_t work = call->schedule.block_cost * call->task_blocks;
    int64_t least_piece = call->pace == KL_PACE_FREE ? kl_divide_up(PIECE_WORK, work) : 1;
    int64_t done = 0;
    if (call->pace == KL_PACE_PROBING) {
        least_piece = kl_divide_up(PROBE_WORK, work);
        done = kl_min(least_piece, call->task_count);
        if (!call->run_piece(call, evaluator, 0, done))
            return;
    }

    const int64_t threads =
        kl_min((call->task_count - done) / kl_divide_up(THREAD_WORK, work), cpu->threads);
    if (threads <= 1) {
        call->run_piece(call, evaluator, done, call->task_count);
        return;
    }
    shared_call shared = {done, cpu, call, evaluator, threads, least_piece};
    kl_pool_run(cpu->pool, (int32_t)threads - 1, work_as_caller, work_as_helper, &shared);
}

kernlet_status kl_cpu_share(kl_cpu *cpu, kl_cpu_call *call, kernlet_error *error)
{
    const int callers_errno = errno;
    kl_float_state callers_state;
    kl_float_state_enter(&callers_state, call->schedule.code->calls_library);
    kl_evaluator evaluator;
    kl_workspace *workspace = start_evaluator(cpu, call, &evaluator);
    if (workspace) {
        run_tasks(cpu, call, &evaluator);
        kl_workspace_give_back(&cpu->workspaces, workspace);
    }
    kl_float_state_leave(&callers_state);
    errno = callers_errno;
    return workspace ? KERNLET_OK : KL_OUT_OF_MEMORY(error);
}
