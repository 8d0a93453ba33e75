#include "base/util.h"
#include "cpu/pool.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { WORKERS = 3, PATIENCE_SECONDS = 30 };

/* The linker sends pthread_create() here. */
static atomic_int threads_created;
static atomic_int most_threads = INT32_MAX;

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument)
{
    if (threads_created >= most_threads)
        return EAGAIN;
    threads_created++;
    return __real_pthread_create(thread, attributes, start, argument);
}

static int open_pool(void **state)
{
    threads_created = 0;
    most_threads = INT32_MAX;
    *state = kl_pool_create(WORKERS);
    return *state ? 0 : -1;
}

static int close_pool(void **state)
{
    kl_pool_destroy(*state);
    return 0;
}

/* A task in which the caller stays until the expected helpers have come. */
typedef struct meeting {
    int expected;
    atomic_int arrived;
    atomic_int left;
    atomic_int seats; /* A bit for each that was taken. */
    atomic_int open_to_signals;
} meeting;

static void host(meeting *met)
{
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;
    while (met->arrived < met->expected && time(NULL) < deadline)
        sched_yield();
}

static void attend(void *work, int32_t seat)
{
    meeting *met = work;
    met->seats |= 1 << seat;
    if (seat == 0) {
        host(met);
        return;
    }
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    met->open_to_signals += !sigismember(&blocked, SIGINT) || !sigismember(&blocked, SIGCHLD);
    met->arrived++;
    usleep(2000); /* Long enough that the caller must sleep too. */
    met->left++;
}

static bool is_helped_by(kl_pool *pool, int32_t asked, int expected)
{
    meeting met = {.expected = expected};
    kl_pool_run(pool, asked, attend, &met);
    return met.left == expected && met.seats == (2 << expected) - 1 && met.open_to_signals == 0;
}

static void test_workers_start_when_first_needed(void **state)
{
    assert_true(is_helped_by(*state, 0, 0));
    assert_int_equal(threads_created, 0);
    assert_true(is_helped_by(*state, 1, 1));
    assert_int_equal(threads_created, 1);
    assert_true(is_helped_by(*state, 100, WORKERS));
    assert_true(is_helped_by(*state, 2, 2));
    assert_int_equal(threads_created, WORKERS);

    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGINT));
}

static void test_a_thread_that_cannot_start_means_fewer(void **state)
{
    most_threads = 0;
    assert_true(is_helped_by(*state, WORKERS, 0));
    most_threads = 1;
    assert_true(is_helped_by(*state, WORKERS, 1));
    most_threads = INT32_MAX;
    assert_true(is_helped_by(*state, WORKERS, WORKERS));
}

enum { CALLERS = 6, ROUNDS = 400, PIECES = 64 };

typedef struct tally {
    atomic_int next;
    int counts[PIECES]; /* Not atomic: the pool orders each round after the one before. */
} tally;

static void count_pieces(void *work, int32_t seat)
{
    (void)seat;
    tally *counted = work;
    for (int piece; (piece = counted->next++) < PIECES;) {
        counted->counts[piece]++;
        if (piece == 0)
            sched_yield();
    }
}

/* Returns NULL if every piece was done once in every round. */
static void *call_repeatedly(void *pool)
{
    tally counted = {0};
    for (int round = 1; round <= ROUNDS; round++) {
        counted.next = 0;
        kl_pool_run(pool, round % (WORKERS + 1), count_pieces, &counted);
        for (int piece = 0; piece < PIECES; piece++)
            if (counted.counts[piece] != round)
                return pool;
    }
    return NULL;
}

static void test_callers_share_the_workers(void **state)
{
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&callers[i], NULL, call_repeatedly, *state), 0);
    for (int i = 0; i < CALLERS; i++) {
        void *failure;
        pthread_join(callers[i], &failure);
        assert_null(failure);
    }
    assert_true(threads_created <= CALLERS + WORKERS);
}

static void test_a_forked_child_gets_workers_of_its_own(void **state)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* ThreadSanitizer cannot follow threads that start after a fork. */
#endif
    assert_true(is_helped_by(*state, WORKERS, WORKERS));
    pthread_t busy;
    assert_int_equal(pthread_create(&busy, NULL, call_repeatedly, *state), 0);

    for (int i = 0; i < 6; i++) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(2 * PATIENCE_SECONDS);
            const bool works = i % 2 == 0 || is_helped_by(*state, WORKERS, WORKERS);
            kl_pool_destroy(*state);
            _exit(!works);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }

    void *failure;
    pthread_join(busy, &failure);
    assert_null(failure);
    assert_true(is_helped_by(*state, WORKERS, WORKERS));
}

#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, open_pool, close_pool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOL_TEST(test_workers_start_when_first_needed),
        POOL_TEST(test_a_thread_that_cannot_start_means_fewer),
        POOL_TEST(test_callers_share_the_workers),
        POOL_TEST(test_a_forked_child_gets_workers_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
