#include "cpu/call.h"

#include "base/error.h"
#include "base/util.h"
#include "cpu/float_state.h"

#include <errno.h>

/* Amounts of work, in the units of kl_cpu_code.cost: about 30 to the nanosecond. */
enum { THREAD_WORK = 200000 }; /* Repays bringing in one more thread. */
static const struct {
    int64_t least, most;
} pieces[] = {
    [KL_PACE_FREE] = {30000, 4000000},
    [KL_PACE_ABREAST] = {1, 1},
    [KL_PACE_PROBING] = {400000, 400000},
};

enum { MAX_QUEUES = 64 };

typedef struct task_queue {
    alignas(64) _Atomic int64_t next;
    int64_t end;
} task_queue;

/*
 * At a free pace each thread empties a queue of its own, and then helps with the others'. So it
 * streams far, and a repeated call finds its part of the arrays still in its core's cache.
 */
typedef struct shared_call {
    kl_cpu *cpu;
    kl_cpu_call *call;
    kl_evaluator *callers_evaluator;
    int64_t least_piece, most_piece; /* In tasks. */
    int64_t queue_count;
    task_queue queues[MAX_QUEUES];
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

/* Pieces shrink as a queue runs out, so that the threads finish together. */
static void take_pieces(shared_call *shared, task_queue *queue, kl_evaluator *evaluator)
{
    int64_t first = atomic_load(&queue->next);
    while (first < queue->end) {
        const int64_t left = queue->end - first;
        const int64_t share = kl_min(kl_max(left / 2, shared->least_piece), shared->most_piece);
        const int64_t end = first + kl_min(left, share);
        if (!atomic_compare_exchange_weak(&queue->next, &first, end))
            continue;
        if (!shared->call->run_piece(shared->call, evaluator, first, end))
            return;
        first = end;
    }
}

static void visit_queues(shared_call *shared, int32_t seat, kl_evaluator *evaluator)
{
    for (int64_t i = 0; i < shared->queue_count; i++)
        take_pieces(shared, &shared->queues[(seat + i) % shared->queue_count], evaluator);
}

/* A worker that can get no memory does not help. */
static void take_part(void *work, int32_t seat)
{
    shared_call *shared = work;
    if (seat == 0) {
        visit_queues(shared, seat, shared->callers_evaluator);
        return;
    }
    kl_float_state inherited; /* From the thread that started the worker, and never needed again. */
    kl_float_state_enter(&inherited, shared->call->schedule.code->calls_library);
    kl_evaluator evaluator;
    kl_workspace *workspace = start_evaluator(shared->cpu, shared->call, &evaluator);
    if (!workspace)
        return;
    visit_queues(shared, seat, &evaluator);
    kl_workspace_give_back(&shared->cpu->workspaces, workspace);
}

static void fill_queues(shared_call *shared, int64_t first, int64_t threads)
{
    const int64_t count = shared->call->task_count - first;
    shared->queue_count = shared->call->pace == KL_PACE_FREE ? kl_min(threads, MAX_QUEUES) : 1;
    for (int64_t i = 0; i < shared->queue_count; i++) {
        atomic_init(&shared->queues[i].next, first + count * i / shared->queue_count);
        shared->queues[i].end = first + count * (i + 1) / shared->queue_count;
    }
}

static void run_tasks(kl_cpu *cpu, kl_cpu_call *call, kl_evaluator *evaluator)
{
    if (call->task_count == 1 || cpu->threads == 1) {
        call->run_piece(call, evaluator, 0, call->task_count);
        return;
    }

    const int64_t work = call->schedule.block_cost * call->task_blocks;
    shared_call shared;
    shared.cpu = cpu;
    shared.call = call;
    shared.callers_evaluator = evaluator;
    shared.least_piece = kl_divide_up(pieces[call->pace].least, work);
    shared.most_piece = kl_divide_up(pieces[call->pace].most, work);
    const int64_t done =
        call->pace == KL_PACE_PROBING ? kl_min(shared.most_piece, call->task_count) : 0;
    if (done > 0 && !call->run_piece(call, evaluator, 0, done))
        return;

    const int64_t threads =
        kl_min((call->task_count - done) / kl_divide_up(THREAD_WORK, work), cpu->threads);
    if (threads <= 1) {
        call->run_piece(call, evaluator, done, call->task_count);
        return;
    }
    fill_queues(&shared, done, threads);
    kl_pool_run(cpu->pool, (int32_t)threads - 1, take_part, &shared);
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
