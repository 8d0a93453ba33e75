/* Shares a call's blocks among threads. */
#include "cpu/cpu.h"

#include "base/error.h"
#include "base/util.h"
#include "cpu/evaluator.h"
#include "cpu/float_state.h"
#include "cpu/pool.h"
#include "cpu/workspace.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Amounts of work, in the units of kl_cpu_code.cost: about 30 to the nanosecond. */
enum {
    THREAD_WORK = 200000, /* Repays bringing in one more thread. */
    PIECE_WORK = 50000,   /* Repays taking a piece from the shared counter. */
    SEARCH_WORK = 400000  /* What a thread searches at a time, and the caller before any other. */
};

enum { MAX_THREADS = 1024 };

struct kl_cpu {
    kl_workspaces workspaces;
    kl_pool *pool;
    int32_t threads;
};

typedef struct cpu_call cpu_call;

/* Evaluates blocks [first, end). Returns false if no later block is needed. */
typedef bool piece_function(cpu_call *call, kl_evaluator *evaluator, int64_t first, int64_t end);

struct cpu_call {
    kl_cpu *cpu;
    kl_schedule schedule;
    piece_function *run_piece;
    kl_search search;
    int64_t threads;
    int64_t least_piece, most_piece; /* In blocks. */
    kl_evaluator *callers_evaluator;
    alignas(64) _Atomic int64_t next_block;
    /* Of a search: the nearest match so far, counted from where the search begins. */
    alignas(64) _Atomic int64_t nearest;
};

static bool map_piece(cpu_call *call, kl_evaluator *evaluator, int64_t first, int64_t end)
{
    for (int64_t number = first; number < end; number++) {
        kl_block block;
        kl_block_locate(&call->schedule.blocking, number, &block);
        kl_evaluator_run(evaluator, &block);
    }
    kl_evaluator_finish();
    return true;
}

/* Turns a position into a distance from where the search begins, and back. */
static int64_t from_search_start(const cpu_call *call, int64_t position)
{
    return call->search.backward ? call->schedule.blocking.plan->count - 1 - position : position;
}

static int64_t distance_to(const cpu_call *call, const kl_block *block, int64_t offset)
{
    return from_search_start(call, kl_block_position(call->schedule.blocking.plan, block, offset));
}

static void lower(_Atomic int64_t *least, int64_t value)
{
    int64_t seen = atomic_load(least);
    while (value < seen && !atomic_compare_exchange_weak(least, &seen, value)) {
    }
}

/* Tiles side by side interleave, so a match ends the search only for blocks that begin past it. */
static bool search_piece(cpu_call *call, kl_evaluator *evaluator, int64_t first, int64_t end)
{
    const kl_blocking *blocking = &call->schedule.blocking;
    const bool backward = call->search.backward;
    for (int64_t turn = first; turn < end; turn++) {
        kl_block block;
        kl_block_locate(blocking, backward ? blocking->block_count - 1 - turn : turn, &block);
        const int64_t nearest = atomic_load(&call->nearest);
        if (nearest < blocking->plan->count &&
            nearest < distance_to(call, &block, backward ? block.count - 1 : 0))
            return false;

        kl_evaluator_run(evaluator, &block);
        const char *tests = kl_evaluator_result(evaluator);
        const char *match = backward ? memrchr(tests, call->search.wanted, (size_t)block.count)
                                     : memchr(tests, call->search.wanted, (size_t)block.count);
        if (match)
            lower(&call->nearest, distance_to(call, &block, match - tests));
    }
    return true;
}

/* Pieces shrink as the work runs out, so that threads stream far yet finish together. */
static void take_pieces(cpu_call *call, kl_evaluator *evaluator)
{
    const int64_t block_count = call->schedule.blocking.block_count;
    int64_t first = atomic_load(&call->next_block);
    while (first < block_count) {
        const int64_t left = block_count - first;
        const int64_t share = kl_max(left / (2 * call->threads), call->least_piece);
        const int64_t end = first + kl_min(left, kl_min(share, call->most_piece));
        if (!atomic_compare_exchange_weak(&call->next_block, &first, end))
            continue;
        if (!call->run_piece(call, evaluator, first, end))
            return;
        first = end;
    }
}

static void work_as_caller(void *work)
{
    cpu_call *call = work;
    take_pieces(call, call->callers_evaluator);
}

/* A worker that can get no memory does not help. */
static void work_as_helper(void *work)
{
    cpu_call *call = work;
    kl_workspace *workspace =
        kl_workspace_take(&call->cpu->workspaces, call->schedule.workspace_bytes);
    if (!workspace)
        return;
    kl_float_state inherited; /* From the thread that started the worker, and never needed again. */
    kl_float_state_enter(&inherited, call->schedule.code->calls_library);
    kl_evaluator evaluator;
    kl_evaluator_start(&evaluator, &call->schedule, workspace->bytes);
    take_pieces(call, &evaluator);
    kl_workspace_give_back(&call->cpu->workspaces, workspace);
}

static void run_blocks(cpu_call *call, kl_evaluator *evaluator)
{
    const int64_t block_count = call->schedule.blocking.block_count;
    if (block_count == 1 || call->cpu->threads == 1) {
        call->run_piece(call, evaluator, 0, block_count);
        return;
    }

    const int64_t work = call->schedule.block_cost;
    int64_t done = 0;
    call->least_piece = kl_divide_up(PIECE_WORK, work);
    call->most_piece = block_count;
    if (call->run_piece == search_piece) {
        call->most_piece = call->least_piece = kl_divide_up(SEARCH_WORK, work);
        done = kl_min(call->most_piece, block_count);
        if (!search_piece(call, evaluator, 0, done))
            return;
    }

    call->threads =
        kl_min((block_count - done) / kl_divide_up(THREAD_WORK, work), call->cpu->threads);
    if (call->threads <= 1) {
        call->run_piece(call, evaluator, done, block_count);
        return;
    }
    call->callers_evaluator = evaluator;
    atomic_init(&call->next_block, done);
    kl_pool_run(call->cpu->pool, (int32_t)call->threads - 1, work_as_caller, work_as_helper, call);
}

static kernlet_status run_call(cpu_call *call, const kl_cpu_code *code, const kl_job *job,
                               kernlet_error *error)
{
    const int callers_errno = errno;
    kl_schedule_choose(&call->schedule, code, job);
    kl_workspace *workspace =
        kl_workspace_take(&call->cpu->workspaces, call->schedule.workspace_bytes);
    if (!workspace)
        return KL_OUT_OF_MEMORY(error);

    kl_float_state callers_state;
    kl_float_state_enter(&callers_state, code->calls_library);
    kl_evaluator evaluator;
    kl_evaluator_start(&evaluator, &call->schedule, workspace->bytes);
    run_blocks(call, &evaluator);
    kl_float_state_leave(&callers_state);

    kl_workspace_give_back(&call->cpu->workspaces, workspace);
    errno = callers_errno;
    return KERNLET_OK;
}

kernlet_status kl_cpu_map(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job, kernlet_error *error)
{
    cpu_call call;
    call.cpu = cpu;
    call.run_piece = map_piece;
    return run_call(&call, code, job, error);
}

kernlet_status kl_cpu_search(kl_cpu *cpu, kl_cpu_code *code, const kl_job *job, kl_search search,
                             int64_t *out_position, kernlet_error *error)
{
    cpu_call call;
    call.cpu = cpu;
    call.run_piece = search_piece;
    call.search = search;
    atomic_init(&call.nearest, job->plan->count);
    KL_TRY(run_call(&call, code, job, error));

    const int64_t nearest = atomic_load(&call.nearest);
    *out_position = nearest < job->plan->count ? from_search_start(&call, nearest) : -1;
    return KERNLET_OK;
}

static int64_t usable_cores(void)
{
    cpu_set_t cores;
    /* This fails under a filter of system calls, or with more cores than the set holds. */
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

kernlet_status kl_cpu_open(int32_t threads, kl_cpu **out_cpu, kernlet_error *error)
{
    if (threads < 0 || threads > MAX_THREADS)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "threads is %d, but must be from 1 to %d, or 0 for every core", threads,
                       MAX_THREADS);
    kl_cpu *cpu = aligned_alloc(alignof(kl_cpu), sizeof *cpu);
    if (!cpu)
        return KL_OUT_OF_MEMORY(error);
    memset(cpu, 0, sizeof *cpu);
    cpu->threads = threads > 0 ? threads : (int32_t)usable_cores();
    cpu->pool = kl_pool_create(cpu->threads - 1);
    if (!cpu->pool) {
        free(cpu);
        return KL_OUT_OF_MEMORY(error);
    }
    *out_cpu = cpu;
    return KERNLET_OK;
}

void kl_cpu_close(kl_cpu *cpu)
{
    if (!cpu)
        return;
    kl_pool_destroy(cpu->pool);
    kl_workspaces_release(&cpu->workspaces);
    free(cpu);
}

void kl_cpu_describe(const kl_cpu *cpu, kl_buffer *text)
{
    kl_buffer_print(text, "%s, %d thread%s", kl_isa_best()->name, cpu->threads,
                    cpu->threads == 1 ? "" : "s");
}
