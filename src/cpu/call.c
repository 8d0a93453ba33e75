#include "cpu/call.h"

#include "base/error.h"
#include "base/util.h"
#include "cpu/float_state.h"

#include <errno.h>

/* Amounts of work, in the units of kl_cpu_code.cost: 30 to 60 to the nanosecond. */
enum {
    THREAD_WORK = 100000, /* Repays bringing in one more thread that is awake, */
    WAKING_WORK = 1300000 /* and one that is asleep. */
};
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

/*
 * Workers stay awake between calls that follow closely. So the work of such a streak adds up, and
 * once it would have repaid waking them they are woken.
 */
static int64_t extend_streak(kl_cpu *cpu, int64_t work)
{
    const bool goes_on =
        kl_nanoseconds() - atomic_load(&cpu->streak_end) < KL_POOL_SPIN_NANOSECONDS;
    const int64_t earlier = goes_on ? atomic_load(&cpu->streak_work) : 0;
    const int64_t total = kl_min(earlier + work, (int64_t)cpu->threads * WAKING_WORK);
    atomic_store_explicit(&cpu->streak_work, total, memory_order_relaxed);
    return total;
}

static void run_tasks(kl_cpu *cpu, kl_cpu_call *call, kl_evaluator *evaluator)
{
    if (call->task_count == 1 || cpu->threads == 1) {
        call->run_piece(call, evaluator, 0, call->task_count);
        return;
    }

    const int64_t task_work = call->schedule.block_cost * call->task_blocks;
    shared_call shared;
    shared.cpu = cpu;
    shared.call = call;
    shared.callers_evaluator = evaluator;
    shared.least_piece = kl_divide_up(pieces[call->pace].least, task_work);
    shared.most_piece = kl_divide_up(pieces[call->pace].most, task_work);
    const int64_t done =
        call->pace == KL_PACE_PROBING ? kl_min(shared.most_piece, call->task_count) : 0;
    if (done > 0 && !call->run_piece(call, evaluator, 0, done))
        return;

    const int64_t left = call->task_count - done;
    const int64_t work = kl_min(left, INT32_MAX) * kl_min(task_work, INT32_MAX);
    const int64_t useful = kl_min(left, work / THREAD_WORK);
    if (useful <= 1) {
        call->run_piece(call, evaluator, done, call->task_count);
        return;
    }
    const int64_t threads = kl_max(kl_min(useful, extend_streak(cpu, work) / WAKING_WORK), 1);
    fill_queues(&shared, done, threads);
    kl_pool_run(cpu->pool, (int32_t)threads - 1, take_part, &shared);
    atomic_store_explicit(&cpu->streak_end, kl_nanoseconds(), memory_order_relaxed);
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
