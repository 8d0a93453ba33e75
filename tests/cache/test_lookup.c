/* Which code a GPU is given, from which folder, and what it is told when there is none. */
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "cache/fixture.h"

static const kernlet_context_options defaults = {0};

static void test_a_hit_needs_no_compiler(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    assert_int_equal(count_files("*"), 0);
    assert_true(delivers(supply, "code"));
    kernlet_stats stats = stats_of(supply);
    assert_true(stats.misses == 1 && stats.compiles == 1 && stats.disk_hits == 0);
    assert_true(stats.compile_nanoseconds > 0);
    kl_supply_close(supply);

    supply = open_supply((kernlet_context_options){.worker = "absent", .nvrtc = "absent"});
    assert_true(delivers(supply, "code"));
    stats = stats_of(supply);
    assert_true(stats.misses == 0 && stats.compiles == 0 && stats.disk_hits == 1);
    kl_supply_close(supply);
}

static void test_finding_never_compiles(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    assert_false(finds(supply, "code"));
    assert_int_equal(count_files("*"), 0);
    stock(supply, "code", "compute_75", NULL);
    assert_true(finds(supply, "code"));
    const kernlet_stats stats = stats_of(supply);
    assert_true(stats.misses == 1 && stats.disk_hits == 1 && stats.compiles == 1);
    kl_supply_close(supply);
}

static void test_the_cache_beside_the_worker_is_searched(void **state)
{
    (void)state;
    copy_file(built("libexec/kernlet/kernlet-worker"), "libexec/worker");
    kl_supply *supply = open_supply(defaults);
    stock(supply, "code", "sm_90", "libexec/cache");
    assert_false(finds(supply, "code"));
    kl_supply_close(supply);

    supply = open_supply((kernlet_context_options){.worker = "libexec/worker", .cache_path = ""});
    assert_true(finds(supply, "code"));
    kl_supply_close(supply);
}

static int32_t nvrtc_version(kernlet_context_options options)
{
    kl_supply *supply = open_supply(options);
    const kl_consumer old_driver = consumer_of(&(fake_gpu){.driver_version = 12000});
    const int32_t version = kl_supply_nvrtc_version(supply, &old_driver);
    kl_supply_close(supply);
    return version;
}

/* The fake's version follows a variable, so only a worker that is really started sees it change. */
static void install_nvrtc(const char *folder, const char *version)
{
    char path[128];
    snprintf(path, sizeof path, "%s/libnvrtc.so.12", folder);
    copy_file(built("lib/fake/libnvrtc.so.12"), "new");
    put_file(path, "", 0);
    assert_int_equal(rename("new", path), 0);
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%s", folder, version);
    copy_file(built("lib/fake/libnvrtc.so.12"), path);
    setenv("FAKE_NVRTC_VERSION", version, 1);
}

static void test_the_version_of_nvrtc_is_remembered_until_it_changes(void **state)
{
    (void)state;
    const kernlet_context_options named = {.nvrtc = "named/libnvrtc.so.12"};
    assert_int_equal(nvrtc_version(named), KL_NO_NVRTC);
    install_nvrtc("named", "12.1");
    assert_int_equal(nvrtc_version(named), 12010);
    setenv("FAKE_NVRTC_VERSION", "12.2", 1);
    assert_int_equal(nvrtc_version(named), 12010);
    install_nvrtc("named", "12.3");
    assert_int_equal(nvrtc_version(named), 12030);
    put_file("cache/.kernlet-nvrtc", "torn", 4);
    assert_int_equal(nvrtc_version(named), 12030);

    assert_int_equal(nvrtc_version((kernlet_context_options){.worker = "absent"}), KL_NO_NVRTC);
    setenv("FAKE_WORKER", "noise", 1);
    const kernlet_context_options broken = {.worker = built("lib/fake/fake_worker")};
    assert_int_equal(nvrtc_version(broken), KL_UNKNOWN_NVRTC);
}

static void test_a_newly_installed_nvrtc_is_noticed(void **state)
{
    (void)state;
    unsetenv("KERNLET_NVRTC");
    if (nvrtc_version(defaults) / 1000 == 12)
        skip(); /* A real NVRTC 12 would hide the fake ones. */
    setenv("CONDA_PREFIX", "conda", 1);
    setenv("CUDA_HOME", "toolkit", 1);
    install_nvrtc("conda/lib", "12.1");
    assert_int_equal(nvrtc_version(defaults), 12010);
    install_nvrtc("toolkit/lib", "12.2");
    assert_int_equal(nvrtc_version(defaults), 12020);
}

static void test_only_what_shapes_the_code_is_a_miss(void **state)
{
    (void)state;
    static const struct {
        const char *source, *expression;
        int32_t math, arch;
        int64_t compiles;
    } steps[] = {
        {"code", "x", KERNLET_MATH_IEEE, 90, 1}, {"code", "renamed", KERNLET_MATH_IEEE, 90, 1},
        {"code", "x", KERNLET_MATH_FTZ, 90, 2},  {"code", "x", KERNLET_MATH_FAST, 90, 3},
        {"code", "x", KERNLET_MATH_IEEE, 80, 4}, {"codE", "x", KERNLET_MATH_IEEE, 90, 5},
    };
    kl_supply *supply = open_supply(defaults);
    for (size_t i = 0; i < KL_COUNT_OF(steps); i++) {
        const kl_buffer source = as_buffer(steps[i].source);
        const kl_order order = kl_order_of(
            &source, &(kl_recipe){.math = steps[i].math, .expression = steps[i].expression});
        assert_int_equal(deliver_order(supply, &order, &(fake_gpu){.arch = steps[i].arch}), 0);
        assert_int_equal(stats_of(supply).compiles, steps[i].compiles);
    }
    kl_supply_close(supply);
}

static void test_exact_then_compatible_then_ptx(void **state)
{
    (void)state;
    static const char *const stocked[] = {"sm_80", "sm_86", "compute_75", "compute_90"};
    static const struct {
        int32_t gpu;
        int refusals;
        const char *target;
    } cases[] = {
        {80, 0, "=sm_80 "},      {86, 0, "=sm_86 "},       {89, 0, "=sm_86 "},
        {89, 1, "=sm_80 "},      {89, 2, "=compute_75 "},  {75, 0, "=compute_75 "},
        {90, 0, "=compute_90 "}, {135, 0, "=compute_90 "},
    };
    kl_supply *supply = open_supply((kernlet_context_options){.cache_path = "shipped"});
    for (size_t i = 0; i < KL_COUNT_OF(stocked); i++)
        stock(supply, "code", stocked[i], "shipped");

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        fake_gpu gpu = {
            .arch = cases[i].gpu, .never_compiles = true, .refusals = cases[i].refusals};
        assert_int_equal(deliver(supply, "code", &gpu), KERNLET_OK);
        assert_contains(gpu.image, cases[i].target);
    }
    assert_int_equal(deliver(supply, "code", &(fake_gpu){.arch = 70, .never_compiles = true}),
                     KERNLET_ERROR_NOT_CACHED);
    assert_int_equal(count_files("cache"), 0);
    kl_supply_close(supply);
}

static void test_a_gpu_that_nvrtc_does_not_know(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    for (int round = 0; round < 2; round++) {
        fake_gpu same_family = {.arch = 89};
        fake_gpu newer = {.arch = 120};
        assert_int_equal(deliver(supply, "code", &same_family), KERNLET_OK);
        assert_int_equal(deliver(supply, "code", &newer), KERNLET_OK);
        assert_contains(same_family.image, "=sm_80 ");
        assert_contains(newer.image, "=compute_90 ");
        assert_int_equal(stats_of(supply).compiles, 2);
    }
    setenv("FAKE_NVRTC_ARCHS", "80 90", 1);
    fake_gpu older = {.arch = 75, .driver_version = 12040};
    assert_int_equal(deliver(supply, "code", &older), KERNLET_ERROR_COMPILE);
    assert_contains(older.error.message, "sm_75, with a driver for CUDA 12.4");
    assert_contains(older.error.message, "NVRTC 12.99, which begins at sm_80");

    setenv("FAKE_NVRTC_ARCHS", "50 61 75", 1);
    fake_gpu oldest = {.arch = 61};
    assert_int_equal(deliver(supply, "code", &oldest), KERNLET_ERROR_COMPILE);
    assert_contains(oldest.error.message, "(sm_61) is too old: kernlet needs sm_75");
    kl_supply_close(supply);
}

static void test_a_driver_older_than_nvrtc(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    fake_gpu refuses = {.driver_version = 12020, .refusals = 1};
    assert_int_equal(deliver(supply, "code", &refuses), KERNLET_ERROR_COMPILE);
    assert_contains(refuses.error.message, "CUDA 12.2 on sm_90, refused code that NVRTC 12.99");
    assert_contains(refuses.error.message, "bad image; update the driver");
    assert_int_equal(count_files("cache/*"), 0);

    fake_gpu accepts = {.driver_version = 12020};
    assert_int_equal(deliver(supply, "code", &accepts), KERNLET_OK);
    assert_contains(accepts.image, "=sm_90 ");
    kl_supply_close(supply);
}

static void test_a_refused_entry_is_a_miss_but_a_failed_gpu_is_not(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    assert_true(delivers(supply, "code"));
    assert_int_equal(deliver(supply, "code", &(fake_gpu){.refusals = 1}), KERNLET_OK);
    assert_int_equal(stats_of(supply).compiles, 2);

    fake_gpu failing = {.failure = KERNLET_ERROR_DEVICE};
    assert_int_equal(deliver(supply, "code", &failing), KERNLET_ERROR_DEVICE);
    assert_string_equal(failing.error.message, "the GPU failed");
    assert_int_equal(stats_of(supply).compiles, 2);
    kl_supply_close(supply);
}

static void test_a_missing_kernel_says_what_to_add(void **state)
{
    (void)state;
    const struct {
        kernlet_context_options options;
        const char *reason;
    } cases[] = {
        {{.compile = KERNLET_COMPILE_NEVER}, "KERNLET_COMPILE_NEVER"},
        {{.nvrtc = "./absent.so"}, "cannot load NVRTC: ./absent.so"},
        {{.worker = "absent"}, "cannot start the worker absent"},
        {{.worker = "absent", .cache_path = "mistyped"}, "mistyped: No such file"},
    };
    const kl_buffer source = as_buffer("code");
    const kl_order order =
        kl_order_of(&source, &(kl_recipe){KERNLET_OP_MAP, "map", KERNLET_MATH_FAST, "flat",
                                          "f32 x[], number a, b", "a*x /* \"\\ */\r\n+ b", "f16",
                                          "a=3.5,b=2", "x > 0"});

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        kl_supply *supply = open_supply(cases[i].options);
        fake_gpu gpu = {.arch = 86, .never_compiles = cases[i].options.compile != 0};
        assert_int_equal(deliver_order(supply, &order, &gpu), KERNLET_ERROR_NOT_CACHED);
        assert_int_equal(gpu.error.status, KERNLET_ERROR_NOT_CACHED);
        assert_contains(gpu.error.message,
                        "sm_86:\n  {\"ops\": [\"map\"], \"params\": \"f32 x[], number a, b\", "
                        "\"expr\": \"a*x /* \\\"\\\\ */\\u000d\\n+ b\", \"filter\": \"x > 0\", "
                        "\"math\": \"fast\", "
                        "\"results\": \"f16\", \"numbers\": {\"a\": \"3.5\", \"b\": \"2\"}}\n");
        assert_contains(gpu.error.message, cases[i].reason);
        assert_int_equal(stats_of(supply).compiles, 0);

        static char long_text[2000];
        kl_order wordy = order;
        wordy.recipe.expression = memset(long_text, 'x', sizeof long_text - 1);
        deliver_order(supply, &wordy, &gpu);
        assert_contains(gpu.error.message, cases[i].reason);
        kl_supply_close(supply);
    }
}

static void test_read_only_folders_come_first_and_stay_untouched(void **state)
{
    (void)state;
    setenv("KERNLET_CACHE_PATH", "absent::shipped:", 1);
    kl_supply *supply = open_supply(defaults);
    stock(supply, "code", "sm_90", NULL);
    stock(supply, "code", "sm_90", "shipped");
    const struct timespec long_ago[2] = {{1000, 0}, {1000, 0}};
    static const char *const folders[] = {"cache", "shipped"};
    for (size_t i = 0; i < KL_COUNT_OF(folders); i++)
        assert_int_equal(utimensat(AT_FDCWD, entry_path(folders[i], "code"), long_ago, 0), 0);

    assert_true(delivers(supply, "code"));
    assert_true(delivers(supply, "other"));
    for (size_t i = 0; i < KL_COUNT_OF(folders); i++) {
        struct stat about;
        assert_int_equal(stat(entry_path(folders[i], "code"), &about), 0);
        assert_int_equal(about.st_mtime, 1000);
    }
    assert_int_equal(count_files("shipped/*"), 1);
    assert_int_equal(count_files("cache/*"), 2);
    kl_supply_close(supply);
}

static void assert_stores_in(const char *pattern)
{
    kl_supply *supply = NULL;
    assert_int_equal(kl_supply_open(&defaults, &supply, NULL), KERNLET_OK);
    assert_true(delivers(supply, "code"));
    assert_int_equal(stats_of(supply).compiles, 1);
    assert_int_equal(count_files(pattern ? pattern : "*"), pattern ? 1 : 0);
    kl_supply_close(supply);
}

static void set_folder(const char *variable, const char *name)
{
    char here[256];
    char path[512];
    snprintf(path, sizeof path, "%s/%s", getcwd(here, sizeof here), name);
    setenv(variable, path, 1);
}

static void test_the_environment_places_the_cache(void **state)
{
    (void)state;
    assert_stores_in(NULL);
    setenv("HOME", "/dev/null", 1); /* Not even root can write there. */
    assert_stores_in(NULL);
    set_folder("HOME", "home");
    setenv("KERNLET_CACHE_DIR", "", 1);
    assert_stores_in(NULL);
    unsetenv("KERNLET_CACHE_DIR");

    setenv("XDG_CACHE_HOME", "relative", 1);
    assert_stores_in("home/.cache/kernlet/*/*.kernlet");
    set_folder("XDG_CACHE_HOME", "xdg");
    assert_stores_in("xdg/kernlet/*/*.kernlet");
    setenv("KERNLET_CACHE_DIR", "named//cache/", 1);
    assert_stores_in("named/cache/*/*.kernlet");
}

static void test_a_change_of_directory_does_not_move_the_cache(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    assert_true(mkdir("elsewhere", 0755) == 0 && chdir("elsewhere") == 0);
    assert_true(delivers(supply, "code"));
    assert_int_equal(count_files("../cache/*"), 1);
    kl_supply_close(supply);
}

static void test_what_anyone_may_write_is_not_used(void **state)
{
    (void)state;
    kl_supply *supply = open_supply((kernlet_context_options){.cache_path = "shipped"});
    stock(supply, "code", "sm_90", NULL);
    stock(supply, "code", "sm_90", "shipped");
    assert_true(chmod("cache", 01777) == 0 && chmod("shipped", 0757) == 0);
    assert_true(delivers(supply, "code") && delivers(supply, "other"));
    assert_int_equal(stats_of(supply).disk_hits, 0);
    assert_int_equal(count_files("cache/*"), 1);

    kl_buffer text = {0};
    kernlet_error error;
    for (int topic = KERNLET_INFO_CACHE_DIR; topic <= KERNLET_INFO_CACHE_PATH; topic++) {
        assert_int_equal(kl_supply_describe(supply, topic, &text, &error), KERNLET_ERROR_FILE);
        assert_contains(error.message, "any user may write to it");
    }
    kl_buffer_release(&text);

    assert_true(chmod("shipped", 0755) == 0 && chmod(entry_path("shipped", "code"), 0666) == 0);
    assert_true(delivers(supply, "code"));
    assert_int_equal(stats_of(supply).disk_hits, 0);
    kl_supply_close(supply);
}

static void test_another_users_cache_is_not_used(void **state)
{
    (void)state;
    if (geteuid() != 0 || mkdir("cache", 0755) != 0 || chown("cache", 12345, 12345) != 0)
        skip();
    kl_supply *supply = open_supply(defaults);
    assert_true(delivers(supply, "code"));
    assert_int_equal(count_files("cache/*"), 0);
    kl_supply_close(supply);
}

static int mode_of(const char *path)
{
    struct stat about;
    assert_int_equal(stat(path, &about), 0);
    return (int)about.st_mode & 0777;
}

static void test_precompiled_is_public_and_the_cache_private(void **state)
{
    (void)state;
    kl_supply *supply = open_supply(defaults);
    assert_true(delivers(supply, "code"));
    assert_int_equal(mode_of("cache"), 0700);

    umask(077);
    assert_true(stock(supply, "code", "sm_90", "share/kernels"));
    assert_false(stock(supply, "code", "sm_90", "share/kernels"));
    assert_int_equal(mode_of("share"), 0755);
    assert_int_equal(mode_of("share/kernels"), 0755);
    assert_int_equal(mode_of(entry_path("share/kernels", "code")), 0644);
    assert_int_equal(mode_of(dirname((char *)entry_path("share/kernels", "code"))), 0755);
    assert_int_equal(count_files("share/kernels/.k*"), 0);
    kl_supply_close(supply);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_a_hit_needs_no_compiler),
        IN_SCRATCH(test_finding_never_compiles),
        IN_SCRATCH(test_the_cache_beside_the_worker_is_searched),
        IN_SCRATCH(test_the_version_of_nvrtc_is_remembered_until_it_changes),
        IN_SCRATCH(test_a_newly_installed_nvrtc_is_noticed),
        IN_SCRATCH(test_only_what_shapes_the_code_is_a_miss),
        IN_SCRATCH(test_exact_then_compatible_then_ptx),
        IN_SCRATCH(test_a_gpu_that_nvrtc_does_not_know),
        IN_SCRATCH(test_a_driver_older_than_nvrtc),
        IN_SCRATCH(test_a_refused_entry_is_a_miss_but_a_failed_gpu_is_not),
        IN_SCRATCH(test_a_missing_kernel_says_what_to_add),
        IN_SCRATCH(test_read_only_folders_come_first_and_stay_untouched),
        IN_SCRATCH(test_the_environment_places_the_cache),
        IN_SCRATCH(test_a_change_of_directory_does_not_move_the_cache),
        IN_SCRATCH(test_what_anyone_may_write_is_not_used),
        IN_SCRATCH(test_another_users_cache_is_not_used),
        IN_SCRATCH(test_precompiled_is_public_and_the_cache_private),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
