/*
 * A caller reserves idle workers one by one and leaves each an offer. When it has run out of work,
 * it withdraws the offers that nobody took, so it never waits for a thread to wake up.
 */
#include "cpu/pool.h"

#include "base/thread.h"
#include "base/util.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { NO_CORE = -1 }; /* Also what sched_getcpu() gives if it fails. */

typedef struct pool_offer {
    kl_pool_task *task; /* NULL tells the worker to end. */
    void *work;
} pool_offer;

typedef struct pool_worker {
    alignas(64) _Atomic(const pool_offer *) reserved_by;
    _Atomic(const pool_offer *) offer;
    atomic_int core; /* On which it last woke. */
    sem_t wake, done;
    bool is_started; /* This and the rest belong to whoever has reserved the worker. */
    int32_t seat;
    pthread_t thread;
} pool_worker;

/* The workers of one process. A forked child inherits no threads, so it makes a new crew. */
typedef struct pool_crew {
    pid_t process;
    struct pool_crew *inherited;
    pool_worker workers[];
} pool_crew;

struct kl_pool {
    int32_t worker_count;
    _Atomic(pool_crew *) crew;
};

/* An idle worker yields its core to any thread that wants it. A caller would lose a time slice. */
static void await(sem_t *semaphore, bool yields)
{
    const int64_t deadline = kl_nanoseconds() + KL_POOL_SPIN_NANOSECONDS;
    do {
        if (sem_trywait(semaphore) == 0)
            return;
        if (yields)
            sched_yield();
        else
            kl_relax();
    } while (kl_nanoseconds() < deadline);

    /* A caller that was cancelled here would leave workers using its stack. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
    pthread_setcancelstate(cancel_state, NULL);
}

static void *serve(void *argument)
{
    pool_worker *worker = argument;
    pthread_setname_np(pthread_self(), "kernlet");
    fesetenv(FE_DFL_ENV); /* In place of what it inherited from the thread that started it. */
    for (;;) {
        await(&worker->wake, true);
        atomic_store_explicit(&worker->core, sched_getcpu(), memory_order_relaxed);
        const pool_offer *offer = atomic_exchange(&worker->offer, NULL);
        if (!offer)
            continue;
        if (!offer->task)
            return NULL;
        offer->task(offer->work, worker->seat);
        sem_post(&worker->done);
    }
}

/*
 * The kernel often wakes a thread on the core of its waker, above all in a virtual machine, and
 * takes milliseconds to part them. A worker found there is given the caller's other cores.
 */
static void keep_apart(pool_worker *worker)
{
    const int core = sched_getcpu();
    cpu_set_t others;
    if (core == NO_CORE || atomic_load(&worker->core) != core ||
        sched_getaffinity(0, sizeof others, &others) != 0)
        return;
    CPU_CLR(core, &others);
    if (CPU_COUNT(&others) > 0)
        pthread_setaffinity_np(worker->thread, sizeof others, &others);
}

static void hand_over(pool_worker *worker, const pool_offer *offer)
{
    atomic_store(&worker->offer, offer);
    sem_post(&worker->wake);
}

/* NULL if memory ran out. */
static pool_crew *current_crew(kl_pool *pool)
{
    const pid_t process = getpid();
    pool_crew *known = atomic_load(&pool->crew);
    if (known && known->process == process)
        return known;

    const size_t bytes = sizeof(pool_crew) + (size_t)pool->worker_count * sizeof(pool_worker);
    pool_crew *crew = aligned_alloc(alignof(pool_crew), bytes);
    if (!crew)
        return NULL;
    crew->process = process;
    crew->inherited = known;
    for (int32_t i = 0; i < pool->worker_count; i++) {
        crew->workers[i] = (pool_worker){.core = NO_CORE};
        sem_init(&crew->workers[i].wake, 0, 0);
        sem_init(&crew->workers[i].done, 0, 0);
    }
    if (atomic_compare_exchange_strong(&pool->crew, &known, crew))
        return crew;
    free(crew);
    return known;
}

/* Returns how many workers were looked at: none beyond them has the offer. */
static int32_t recruit(const kl_pool *pool, pool_crew *crew, int32_t wanted,
                       const pool_offer *offer)
{
    int32_t seen = 0;
    int32_t seated = 0;
    while (seen < pool->worker_count && seated < wanted) {
        pool_worker *worker = &crew->workers[seen++];
        const pool_offer *nobody = NULL;
        if (!atomic_compare_exchange_strong(&worker->reserved_by, &nobody, offer))
            continue;
        if (!worker->is_started)
            worker->is_started = kl_thread_create(&worker->thread, serve, worker);
        if (!worker->is_started) {
            atomic_store(&worker->reserved_by, NULL);
            break;
        }
        keep_apart(worker);
        worker->seat = ++seated;
        hand_over(worker, offer);
    }
    return seen;
}

void kl_pool_run(kl_pool *pool, int32_t helper_count, kl_pool_task *task, void *work)
{
    const pool_offer offer = {task, work};
    pool_crew *crew = helper_count > 0 ? current_crew(pool) : NULL;
    const int32_t seen = crew ? recruit(pool, crew, helper_count, &offer) : 0;

    task(work, 0);

    for (int32_t i = 0; i < seen; i++) {
        pool_worker *worker = &crew->workers[i];
        if (atomic_load(&worker->reserved_by) != &offer)
            continue;
        if (!atomic_exchange(&worker->offer, NULL))
            await(&worker->done, false);
        atomic_store(&worker->reserved_by, NULL);
    }
}

kl_pool *kl_pool_create(int32_t worker_count)
{
    kl_pool *pool = calloc(1, sizeof *pool);
    if (pool)
        pool->worker_count = worker_count;
    return pool;
}

static void dismiss(const kl_pool *pool, pool_crew *crew)
{
    static const pool_offer end = {0};
    for (int32_t i = 0; i < pool->worker_count; i++)
        hand_over(&crew->workers[i], &end);
    for (int32_t i = 0; i < pool->worker_count; i++) {
        pool_worker *worker = &crew->workers[i];
        if (worker->is_started)
            pthread_join(worker->thread, NULL);
        sem_destroy(&worker->wake);
        sem_destroy(&worker->done);
    }
}

void kl_pool_destroy(kl_pool *pool)
{
    if (!pool)
        return;
    pool_crew *crew = atomic_load(&pool->crew);
    if (crew && crew->process == getpid())
        dismiss(pool, crew);
    while (crew) {
        pool_crew *inherited = crew->inherited;
        free(crew);
        crew = inherited;
    }
    free(pool);
}
