/* Compiles in the background. The fake NVRTC holds a source that begins with "wait" at a gate. */
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "cache/errand.h"
#include "cache/fixture.h"

static const kernlet_context_options defaults = {0};

static kl_errand *begin(kl_supply *supply, const char *text)
{
    /* The errand must keep copies of both. */
    kl_buffer source = {0};
    kl_buffer_print(&source, "%s", text);
    kl_order order = order_of(&source);
    order.recipe.expression = source.data;
    const kl_consumer consumer = consumer_of(&(fake_gpu){0});
    kl_errand *errand = kl_supply_begin(supply, &order, &consumer);
    memset(source.data, '?', source.length);
    kl_buffer_release(&source);
    return errand;
}

static kernlet_status finish(kl_errand *errand, fake_gpu *gpu)
{
    assert_non_null(errand);
    const kl_consumer consumer = consumer_of(gpu);
    return kl_errand_finish(errand, &consumer, &gpu->error);
}

static void open_gate(void) { put_file("gate", "", 0); }

static pid_t worker_at_the_gate(void)
{
    glob_t found;
    AWAIT(glob("worker-*", 0, NULL, &found) == 0)
    const pid_t worker = (pid_t)strtol(strchr(found.gl_pathv[0], '-') + 1, NULL, 10);
    assert_int_equal(unlink(found.gl_pathv[0]), 0);
    globfree(&found);
    return worker;
}

static void expect_expression(const kernlet_cache_entry *entry, void *expression)
{
    assert_string_equal(entry->expression, expression);
}

static void test_an_errand_loads_and_stores(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    kl_errand *errand = begin(supply, "wait");
    worker_at_the_gate();
    assert_false(kl_errand_is_done(errand));
    open_gate();
    AWAIT(kl_errand_is_done(errand))
    assert_true(finds(supply, "wait"));
    assert_int_equal(kl_supply_list(supply, NULL, expect_expression, "wait", NULL), KERNLET_OK);
    assert_int_equal(stats_of(supply).compiles, 1);
    kl_supply_close(supply);

    fake_gpu gpu = {0};
    assert_int_equal(finish(errand, &gpu), KERNLET_OK);
    assert_contains(gpu.image, "--fmad=false wait");
    assert_int_equal(gpu.compiler_version, 12990);
}

static void test_finishing_gives_the_error(void **state)
{
    (void)state;
    const struct {
        kernlet_context_options options;
        const char *source;
        int refusals;
        kernlet_status status;
        const char *cause;
    } cases[] = {
        {{0}, "fail", 0, KERNLET_ERROR_COMPILE, "told to fail"},
        {{0}, "die", 0, KERNLET_ERROR_COMPILE, "ended before it answered"},
        {{.compile_timeout_ms = 50}, "hang", 0, KERNLET_ERROR_COMPILE, "within 50 ms"},
        {{0}, "code", 1, KERNLET_ERROR_COMPILE, "refused code"},
        {{.nvrtc = "/absent"}, "x > 1", 0, KERNLET_ERROR_NOT_CACHED, "\"expr\": \"x > 1\""},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kl_supply *supply = open_supply(cases[i].options);
        fake_gpu gpu = {.refusals = cases[i].refusals};
        assert_int_equal(finish(begin(supply, cases[i].source), &gpu), cases[i].status);
        assert_contains(gpu.error.message, cases[i].cause);
        kl_supply_close(supply);
    }
}

static void test_workers_are_bounded_and_abandoned_ones_store(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    for (int i = 0; i < 100; i++) {
        char source[16];
        snprintf(source, sizeof source, "wait%d", i);
        kl_errand *errand = begin(supply, source);
        assert_int_equal(errand != NULL, i < KL_MAX_ERRANDS);
        kl_errand_abandon(errand);
    }
    open_gate();
    AWAIT(count_files("cache/*/*") == KL_MAX_ERRANDS)
    kl_errand *another;
    AWAIT((another = begin(supply, "code")))
    assert_int_equal(finish(another, &(fake_gpu){0}), KERNLET_OK);
    kl_supply_close(supply);
}

static void test_closing_stops_a_worker_that_would_never_answer(void **state)
{
    (void)state;
    const int descriptors = count_files("/proc/self/fd/*");
    const kernlet_context_options deaf = {.worker = built("lib/fake/fake_worker")};
    kl_supply *supplies[] = {open_supply(deaf), open_supply(defaults)};
    setenv("FAKE_WORKER", "deaf", 1);
    kl_errand *kept = begin(supplies[0], "code");
    unsetenv("FAKE_WORKER"); /* The worker gets the environment of the moment of begin(). */
    kl_errand_abandon(begin(supplies[1], "wait"));
    worker_at_the_gate();

    kl_supply_close(supplies[0]);
    kl_supply_close(supplies[1]);
    fake_gpu gpu = {0};
    assert_int_equal(finish(kept, &gpu), KERNLET_ERROR_COMPILE);
    assert_contains(gpu.error.message, "the context closed");
    AWAIT(has_no_child())
    assert_int_equal(count_files("/proc/self/fd/*"), descriptors);
    assert_int_equal(count_files("cache"), 0);
}

static void leave_a_worker_waiting(void)
{
    static kl_supply *supply;
    supply = open_supply(defaults);
    kl_errand_abandon(begin(supply, "wait"));
    AWAIT(count_files("worker-*") == 1)
}

static bool then_exit(void)
{
    leave_a_worker_waiting();
    exit(0);
}

static bool then_be_killed(void)
{
    leave_a_worker_waiting();
    return raise(SIGKILL);
}

static void test_a_process_that_ends_takes_its_worker_along(void **state)
{
    (void)state;
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    bool (*const endings[])(void) = {then_exit, then_be_killed};
    for (size_t i = 0; i < KL_COUNT_OF(endings); i++) {
        assert_int_equal(finish_child(start_child(endings[i])), i == 0 ? 0 : -SIGKILL);
        const pid_t worker = worker_at_the_gate();
        AWAIT(waitpid(worker, NULL, WNOHANG) == worker)
        assert_int_equal(count_files("cache"), 0);
    }
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 0), 0);
}

static void test_signals_reach_neither_the_thread_nor_its_worker(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    kl_errand *errand = begin(supply, "wait");
    assert_int_not_equal(getpgid(worker_at_the_gate()), getpgid(0));

    /* Any thread that did not block it would take the signal, and end the process. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    open_gate();
    assert_int_equal(finish(errand, &(fake_gpu){0}), KERNLET_OK);
    assert_int_equal(sigwaitinfo(&signals, NULL), SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    kl_supply_close(supply);
}

static kl_supply *inherited_supply;
static kl_errand *inherited_errand;

static bool use_what_was_inherited(void)
{
    fake_gpu gpu = {0};
    const bool worked = finish(inherited_errand, &gpu) == KERNLET_ERROR_COMPILE &&
                        strstr(gpu.error.message, "fork") && delivers(inherited_supply, "code");
    kl_supply_close(inherited_supply);
    return worked;
}

static void test_a_forked_child_neither_hangs_nor_disturbs(void **state)
{
    (void)state;
    inherited_supply = open_supply(defaults);
    inherited_errand = begin(inherited_supply, "wait");
    worker_at_the_gate();
    assert_int_equal(finish_child(start_child(use_what_was_inherited)), 0);
    open_gate();
    assert_int_equal(finish(inherited_errand, &(fake_gpu){0}), KERNLET_OK);
    kl_supply_close(inherited_supply);
}

static void test_an_errand_outlives_dlclose(void **state)
{
    (void)state;
    void *plugin = dlopen(built("lib/fake/liberrand_plugin.so"), RTLD_NOW);
    assert_non_null(plugin);
    bool (*begin_an_errand)(const char *, const kl_order *) = dlsym(plugin, "begin_an_errand");
    const kl_buffer source = as_buffer("wait");
    const kl_order order = order_of(&source);
    assert_true(begin_an_errand(built("libexec/kernlet/kernlet-worker"), &order));
    worker_at_the_gate();
    assert_int_equal(dlclose(plugin), 0);
    open_gate();
    AWAIT(count_bytes("cache/.kernlet-tally") > 0)
}

int main(void)
{
    /* Those that fork come first, while no earlier errand's thread can hold a lock. */
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_a_process_that_ends_takes_its_worker_along),
        IN_SCRATCH(test_a_forked_child_neither_hangs_nor_disturbs),
        IN_SCRATCH(test_closing_stops_a_worker_that_would_never_answer),
        IN_SCRATCH(test_an_errand_loads_and_stores),
        IN_SCRATCH(test_finishing_gives_the_error),
        IN_SCRATCH(test_signals_reach_neither_the_thread_nor_its_worker),
        IN_SCRATCH(test_workers_are_bounded_and_abandoned_ones_store),
        IN_SCRATCH(test_an_errand_outlives_dlclose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
