/* A cache on a file system that fails, shared by processes that race and die. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/util.h"
#include "cache/faults.h"
#include "cache/fixture.h"

/* Holds one entry of the fake NVRTC's, so that a second evicts. */
static const kernlet_context_options tiny = {.disk_cache_bytes = 500};
static const kernlet_context_options defaults = {0};

static void remove_cache(void)
{
    kl_supply *supply = open_supply(defaults);
    assert_int_equal(kl_supply_prune(supply, NULL, 0, NULL, NULL), KERNLET_OK);
    assert_true(rmdir("cache") == 0 || errno == ENOENT);
    kl_supply_close(supply);
}

static void expect_sound(const kernlet_cache_entry *entry, void *user)
{
    (void)user;
    assert_false(entry->is_damaged);
}

static void assert_cache_recovers(void)
{
    kl_supply *supply = open_supply(defaults);
    assert_int_equal(kl_supply_list(supply, NULL, expect_sound, NULL, NULL), KERNLET_OK);
    assert_true(delivers(supply, "code") && delivers(supply, "code"));
    assert_true(stats_of(supply).disk_hits > 0);
    kl_supply_close(supply);
    remove_cache();
}

/* A miss into a new folder, a hit, and a miss that evicts. */
static bool miss_hit_and_evict(void)
{
    kl_supply *supply = open_supply(tiny);
    static const char *const sources[] = {"code", "code", "other"};
    bool worked = true;
    for (size_t i = 0; i < KL_COUNT_OF(sources); i++)
        worked = worked && delivers(supply, sources[i]);
    kl_supply_close(supply);
    return worked;
}

static void test_no_failing_file_call_fails_a_delivery(void **state)
{
    (void)state;
    static const struct {
        int failure;
        bool is_lasting, is_like_nfs;
    } cases[] = {{ESTALE, false, true},
                 {EBUSY, false, false},
                 {ENOENT, false, true},
                 {ENOSPC, true, false},
                 {EROFS, true, true}};
    const int descriptors = count_files("/proc/self/fd/*");

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        int call = 0;
        for (bool struck = true; struck;) {
            faults = (fault_plan){.countdown = ++call,
                                  .failure = cases[i].failure,
                                  .is_lasting = cases[i].is_lasting,
                                  .is_like_nfs = cases[i].is_like_nfs};
            const bool worked = miss_hit_and_evict();
            struck = faults.has_struck;
            faults = (fault_plan){0};
            if (!worked)
                fail_msg("%s from file call %d", strerror(cases[i].failure), call);
            if (!cases[i].is_lasting)
                assert_int_equal(count_files("cache/.kernlet-new-*"), 0);
            assert_cache_recovers();
        }
        assert_true(call > 40);
    }
    assert_int_equal(count_files("/proc/self/fd/*"), descriptors);
}

/* Returns how often half of a temporary file was left. */
static int kill_a_writer_at_each_call(bool is_like_nfs)
{
    int torn_writes = 0;
    for (int call = 1, status = -SIGKILL; status != 0; call++) {
        faults = (fault_plan){.countdown = call, .failure = FAULT_KILL, .is_like_nfs = is_like_nfs};
        const int child = start_child(miss_hit_and_evict);
        faults = (fault_plan){0};
        status = finish_child(child);
        assert_true(status == -SIGKILL || status == 0);
        torn_writes += count_bytes("cache/.kernlet-new-*") == 128;
        assert_cache_recovers();
    }
    return torn_writes;
}

static void test_a_killed_writer_leaves_no_damage(void **state)
{
    (void)state;
    assert_true(kill_a_writer_at_each_call(true) > 0);
}

static void test_a_killed_writer_leaves_no_file_on_a_local_disk(void **state)
{
    (void)state;
    const int nameless = openat(AT_FDCWD, ".", O_WRONLY | O_TMPFILE, 0600);
    if (nameless < 0)
        skip();
    close(nameless);
    assert_int_equal(kill_a_writer_at_each_call(false), 0);
}

static void test_precompiling_succeeds_only_with_a_sound_entry(void **state)
{
    (void)state;
    const kl_buffer source = as_buffer("code");
    const kl_order order = order_of(&source);
    const kl_arch arch = {90, false};
    kl_supply *supply = open_supply(defaults);
    int refusals = 0;

    for (int call = 1, struck = true; struck; call++) {
        kernlet_error error;
        bool compiled = false;
        faults = (fault_plan){.countdown = call, .failure = ENOSPC, .is_like_nfs = true};
        const kernlet_status status =
            kl_supply_stock(supply, &order, arch, "cache", &compiled, &error);
        struck = faults.has_struck;
        faults = (fault_plan){0};

        bool holds = false;
        assert_int_equal(kl_supply_holds(supply, &order, arch, "cache", &holds, NULL), KERNLET_OK);
        assert_int_equal(status, holds ? KERNLET_OK : KERNLET_ERROR_FILE);
        if (!holds) {
            assert_contains(error.message, "cache: No space left on device");
            refusals++;
        }
        remove_cache();
    }
    assert_true(refusals > 5);

    faults = (fault_plan){.is_like_nfs = true, .rename_lies = true, .failure = ENOENT};
    assert_true(stock(supply, "code", "sm_90", "cache"));
    faults = (fault_plan){0};
    kl_supply_close(supply);
}

static void test_a_failing_allocation_is_survived_or_reported(void **state)
{
    (void)state;
    const kernlet_context_options options = {.cache_dir = "cache", .cache_path = "a:b"};
    for (int call = 1, struck = true; struck; call++) {
        faults = (fault_plan){.countdown = call, .failure = ENOMEM};
        kl_supply *supply = NULL;
        kernlet_status status = kl_supply_open(&options, &supply, NULL);
        for (int round = 0; round < 2 && status == KERNLET_OK; round++)
            status = deliver(supply, "code", &(fake_gpu){0});
        if (status == KERNLET_OK)
            status = kl_supply_list(supply, NULL, expect_sound, NULL, NULL);
        int64_t removed = 0;
        if (status == KERNLET_OK)
            status = kl_supply_prune(supply, NULL, -1, &removed, NULL);
        kl_supply_close(supply);
        struck = faults.has_struck;
        faults = (fault_plan){0};
        assert_true(status == KERNLET_OK || (struck && status == KERNLET_ERROR_MEMORY));
        assert_int_equal(removed, 0);
        assert_cache_recovers();
    }
}

static bool under_a_file_size_limit(void)
{
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0 && miss_hit_and_evict();
}

static void test_a_file_size_limit_raises_no_signal(void **state)
{
    (void)state;
    assert_int_equal(finish_child(start_child(under_a_file_size_limit)), 0);
    assert_cache_recovers();
}

static void test_a_store_does_not_scan_the_folder(void **state)
{
    (void)state;
    faults = (fault_plan){0};
    for (char source[] = "a"; source[0] <= 'z'; source[0]++) {
        kl_supply *supply = open_supply(defaults);
        assert_true(delivers(supply, source));
        kl_supply_close(supply);
    }
    assert_int_equal(faults.scans, 1);
}

static int starting_gate[2];

static bool deliver_at_the_signal(void)
{
    char unused;
    close(starting_gate[1]);
    return read(starting_gate[0], &unused, 1) == 0 && delivers(open_supply(defaults), "code");
}

static void assert_one_entry_and_no_temporary(void)
{
    assert_int_equal(count_files("cache/*"), 1);
    assert_int_equal(count_files("cache/.kernlet-new-*"), 0);
    assert_cache_recovers();
}

static void test_32_processes_share_an_empty_cache(void **state)
{
    (void)state;
    int children[32];
    assert_int_equal(pipe(starting_gate), 0);
    for (size_t i = 0; i < KL_COUNT_OF(children); i++)
        children[i] = start_child(deliver_at_the_signal);
    close(starting_gate[0]);
    close(starting_gate[1]);
    for (size_t i = 0; i < KL_COUNT_OF(children); i++)
        assert_int_equal(finish_child(children[i]), 0);
    assert_one_entry_and_no_temporary();
}

static void *deliver_in_thread(void *supply) { return delivers(supply, "code") ? supply : NULL; }

static void test_threads_share_a_supply(void **state)
{
    (void)state;
    pthread_t threads[16];
    kl_supply *supply = open_supply(defaults);
    for (size_t i = 0; i < KL_COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, deliver_in_thread, supply), 0);
    for (size_t i = 0; i < KL_COUNT_OF(threads); i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(stats_of(supply).disk_hits + stats_of(supply).misses, KL_COUNT_OF(threads));
    kl_supply_close(supply);
    assert_one_entry_and_no_temporary();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_no_failing_file_call_fails_a_delivery),
        IN_SCRATCH(test_a_killed_writer_leaves_no_damage),
        IN_SCRATCH(test_a_killed_writer_leaves_no_file_on_a_local_disk),
        IN_SCRATCH(test_precompiling_succeeds_only_with_a_sound_entry),
        IN_SCRATCH(test_a_failing_allocation_is_survived_or_reported),
        IN_SCRATCH(test_a_file_size_limit_raises_no_signal),
        IN_SCRATCH(test_a_store_does_not_scan_the_folder),
        IN_SCRATCH(test_32_processes_share_an_empty_cache),
        IN_SCRATCH(test_threads_share_a_supply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
