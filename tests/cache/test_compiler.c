/* Finding NVRTC and the worker, and surviving whatever the worker does. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "cache/fixture.h"

static const kl_arch sm_90 = {90, false};

typedef struct outcome {
    kernlet_status status;
    size_t length;
    char text[1024]; /* The start of the image, or the error's message. */
} outcome;

static outcome conclude(kernlet_status status, kl_buffer *result, const kernlet_error *error)
{
    outcome made = {status, result->length, ""};
    snprintf(made.text, sizeof made.text, "%s", status ? error->message : result->data);
    kl_buffer_release(result);
    return made;
}

static outcome compile(kernlet_context_options options, const char *text, kl_arch arch,
                       int32_t math)
{
    kl_compiler *compiler = NULL;
    assert_int_equal(kl_compiler_open(&options, &compiler, NULL), KERNLET_OK);
    const kl_buffer source = as_buffer(text);
    kl_buffer image = {0};
    kernlet_error error;
    const kernlet_status status = kl_compile(compiler, &source, arch, math, &image, NULL, &error);
    kl_compiler_close(compiler);
    return conclude(status, &image, &error);
}

static outcome compile_plainly(const char *text)
{
    return compile((kernlet_context_options){0}, text, sm_90, KERNLET_MATH_IEEE);
}

static outcome describe(int32_t topic)
{
    kl_supply *supply = open_supply((kernlet_context_options){0});
    kl_buffer text = {0};
    kernlet_error error;
    const kernlet_status status =
        kl_compiler_describe(kl_supply_compiler(supply), topic, &text, &error);
    kl_supply_close(supply);
    return conclude(status, &text, &error);
}

static void assert_refused(outcome result, const char *cause)
{
    assert_contains(result.text, cause);
    assert_int_equal(result.status, KERNLET_ERROR_COMPILE);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

/* Larger than a socket's buffer. */
static const char *huge_source(void)
{
    static char text[1 << 20];
    return memset(text, 'x', sizeof text - 1);
}

static void test_architecture_names(void **state)
{
    (void)state;
    static const char *const good[] = {"sm_75", "sm_121", "compute_90"};
    static const char *const bad[] = {"", "90", "sm_", "sm_9", "sm_090", "sm_90a", "sm_90 -G", "c"};
    kl_arch arch;
    char name[KL_ARCH_NAME_SIZE];
    for (size_t i = 0; i < KL_COUNT_OF(good); i++) {
        assert_int_equal(kl_arch_parse(good[i], &arch, NULL), KERNLET_OK);
        assert_string_equal(kl_arch_name(arch, name), good[i]);
    }
    for (size_t i = 0; i < KL_COUNT_OF(bad); i++)
        assert_int_equal(kl_arch_parse(bad[i], &arch, NULL), KERNLET_ERROR_ARGUMENT);
}

static void test_options_suit_the_version(void **state)
{
    (void)state;
    static const struct {
        const char *version;
        bool minimal, no_cache;
    } cases[] = {{"12.0", false, false}, {"12.8", true, false}, {"12.9", true, true}};
    copy_file(built("lib/fake/libnvrtc.so.12"), "nvrtc/libnvrtc.so");
    setenv("KERNLET_NVRTC", "nvrtc/libnvrtc.so", 1);

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        char builtins[64];
        snprintf(builtins, sizeof builtins, "nvrtc/libnvrtc-builtins.so.%s", cases[i].version);
        copy_file("nvrtc/libnvrtc.so", builtins);
        setenv("FAKE_NVRTC_VERSION", cases[i].version, 1);
        const outcome result = compile_plainly("code");
        assert_contains(result.text, "--std=c++17 --fmad=false code");
        assert_int_equal(strstr(result.text, "--minimal") != NULL, cases[i].minimal);
        assert_int_equal(strstr(result.text, "--no-cache") != NULL, cases[i].no_cache);
    }
}

static void test_describes_its_parts(void **state)
{
    (void)state;
    assert_contains(describe(KERNLET_INFO_NVRTC).text, "12.99 (/");
    setenv("FAKE_NVRTC_ARCHS", "50 70 75 80 86 90", 1);
    assert_string_equal(describe(KERNLET_INFO_ARCHITECTURES).text, "sm_75,sm_80,sm_86,sm_90");
    assert_contains(describe(KERNLET_INFO_WORKER).text, "/libexec/kernlet/kernlet-worker");
}

static void test_large_source_arrives_whole(void **state)
{
    (void)state;
    assert_int_equal(compile_plainly(huge_source()).length,
                     compile_plainly("x").length + strlen(huge_source()) - 1);
}

static void test_nvrtc_is_found_where_it_gets_installed(void **state)
{
    (void)state;
    static const struct {
        const char *variable, *root, *folder;
    } cases[] = {
        {"CUDA_HOME", "toolkit", "lib64"},
        {"CONDA_PREFIX", "conda [x]", "lib"},
        {"VIRTUAL_ENV", "venv", "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"},
        {"HOME", "home", ".local/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib"},
        {"UNUSED", "site-packages", "nvidia/cuda_nvrtc/lib"},
    };
    unsetenv("KERNLET_NVRTC");
    copy_file(built("libexec/kernlet/kernlet-worker"), "site-packages/kernlet/kernlet-worker");
    kl_supply *supply = open_supply((kernlet_context_options){
        .worker = "site-packages/kernlet/kernlet-worker", .cache_dir = ""});

    /* An old driver makes NVRTC 12 the first choice, ahead of any real NVRTC 13. */
    const fake_gpu old_driver = {.driver_version = 12000};
    fake_gpu gpu = old_driver;
    deliver(supply, "code", &gpu);
    if (strstr(gpu.error.message, "NVRTC 12.")) {
        kl_supply_close(supply);
        skip(); /* A real NVRTC 12 would hide the fake ones. */
    }

    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        static const char *const files[] = {"libnvrtc.so.12", "libnvrtc-builtins.so.12.99"};
        for (size_t f = 0; f < KL_COUNT_OF(files); f++) {
            char path[256];
            snprintf(path, sizeof path, "%s/%s/%s", cases[i].root, cases[i].folder, files[f]);
            copy_file(built("lib/fake/libnvrtc.so.12"), path);
        }
        setenv(cases[i].variable, cases[i].root, 1);
        gpu = old_driver;
        if (deliver(supply, "code", &gpu) != KERNLET_OK)
            fail_msg("%s: %s", cases[i].root, gpu.error.message);
        unsetenv(cases[i].variable);
    }
    kl_supply_close(supply);
}

static void test_missing_parts_are_named(void **state)
{
    (void)state;
    const kernlet_context_options no_worker = {.worker = "absent"};
    assert_refused(compile(no_worker, "code", sm_90, 0), "worker absent: No such file");

    setenv("FAKE_NVRTC_VERSION", "12.98", 1);
    assert_refused(compile_plainly("code"), "needs libnvrtc-builtins.so.12.98");
    setenv("FAKE_NVRTC_VERSION", "11.8", 1);
    assert_refused(compile_plainly("code"), "is version 11.8");
    setenv("KERNLET_NVRTC", "libm.so.6", 1);
    assert_refused(compile_plainly("code"), "libm.so.6 is not NVRTC");
    setenv("KERNLET_NVRTC", "./absent.so", 1);
    assert_refused(compile_plainly("code"), "absent.so");
    assert_refused(describe(KERNLET_INFO_NVRTC), "pip's nvidia-cuda-nvrtc");
}

static void test_compiler_faults_are_errors(void **state)
{
    (void)state;
    assert_refused(compile_plainly("fail"), "error: told to fail");
    assert_refused(compile_plainly("die"), "ended before it answered (signal 15)");
    assert_refused(compile_plainly("babble"), "not code for sm_90");
    assert_refused(compile((kernlet_context_options){.compile_timeout_ms = 50}, "hang", sm_90, 0),
                   "within 50 ms");
    assert_refused(compile((kernlet_context_options){0}, "code", (kl_arch){91, false}, 0),
                   "12.99 cannot compile kernels for sm_91; it can for sm_75,sm_80,sm_86,sm_90");
}

static void test_worker_faults_are_errors(void **state)
{
    (void)state;
    static const struct {
        const char *mode;
        bool huge;
        const char *cause;
    } cases[] = {
        {"quit", true, "exit status 7"},      {"deaf", true, "within 50 ms"},
        {"old", true, "is kernlet 0.0.1"},    {"noise", false, "makes no sense"},
        {"outcome", false, "makes no sense"}, {"length", false, "makes no sense"},
        {"archs", false, "makes no sense"},   {"short", false, "ended before it answered"},
        {"linger", false, "not code for"},
    };
    const int descriptors = count_files("/proc/self/fd/*");
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        const kernlet_context_options options = {.worker = built("lib/fake/fake_worker"),
                                                 .compile_timeout_ms =
                                                     strcmp(cases[i].mode, "deaf") == 0 ? 50 : 0};
        setenv("FAKE_WORKER", cases[i].mode, 1);
        assert_refused(compile(options, cases[i].huge ? huge_source() : "code", sm_90, 0),
                       cases[i].cause);
    }
    assert_int_equal(count_files("/proc/self/fd/*"), descriptors);
}

static bool compiles(void) { return compile_plainly("code").status == KERNLET_OK; }

static bool notices_death(void) { return strstr(compile_plainly("die").text, "ended before"); }

static bool with_sigchld_ignored(void)
{
    signal(SIGCHLD, SIG_IGN);
    return compiles() && notices_death();
}

static bool with_sigterm_ignored_and_blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    signal(SIGTERM, SIG_IGN);
    return sigprocmask(SIG_BLOCK, &all, NULL) == 0 && notices_death();
}

static bool with_standard_streams_closed(void)
{
    for (int descriptor = 0; descriptor <= 3; descriptor++)
        close(descriptor);
    return compiles() && fcntl(0, F_GETFD) < 0 && fcntl(1, F_GETFD) < 0;
}

/* The fake NVRTC fails if it sees the descriptor. */
static bool with_an_inheritable_descriptor(void) { return dup2(2, 40) == 40 && compiles(); }

static void do_nothing(int signal_number) { (void)signal_number; }

static bool with_constant_interruptions(void)
{
    const struct sigaction action = {.sa_handler = do_nothing};
    const struct itimerval often = {{0, 200}, {0, 200}};
    return sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &often, NULL) == 0 &&
           compile_plainly(huge_source()).status == KERNLET_OK;
}

static void test_works_in_an_awkward_host(void **state)
{
    (void)state;
    assert_int_equal(finish_child(start_child(with_sigchld_ignored)), 0);
    assert_int_equal(finish_child(start_child(with_sigterm_ignored_and_blocked)), 0);
    assert_int_equal(finish_child(start_child(with_standard_streams_closed)), 0);
    assert_int_equal(finish_child(start_child(with_an_inheritable_descriptor)), 0);
    assert_int_equal(finish_child(start_child(with_constant_interruptions)), 0);
}

/* ---- With the real NVRTC --------------------------------------------------------------------- */

static const char real_source[] =
    "extern \"C\" __global__ void k(float *x) { x[0] = x[1] * x[2] + x[3] / x[4] * x[5]; }";

static void use_real_nvrtc(void)
{
    unsetenv("KERNLET_NVRTC");
    if (describe(KERNLET_INFO_NVRTC).status != KERNLET_OK)
        skip();
}

static outcome real_ptx(int32_t math)
{
    return compile((kernlet_context_options){0}, real_source, (kl_arch){90, true}, math);
}

static void test_real_math_modes_reach_the_code(void **state)
{
    (void)state;
    use_real_nvrtc();
    assert_contains(real_ptx(KERNLET_MATH_IEEE).text, "add.rn.f32");
    assert_contains(real_ptx(KERNLET_MATH_FTZ).text, "add.rn.ftz.f32");
    assert_contains(real_ptx(KERNLET_MATH_FAST).text, "div.approx.ftz.f32");
    assert_refused(compile_plainly("int x = undeclared;"), "undeclared");
}

static void test_real_entries_are_reproducible(void **state)
{
    (void)state;
    use_real_nvrtc();
    kl_supply *supply = open_supply((kernlet_context_options){0});
    assert_true(stock(supply, real_source, "sm_90", "one"));
    assert_true(stock(supply, real_source, "sm_90", "another/place"));
    kl_supply_close(supply);

    kl_buffer first = get_file(entry_path("one", real_source));
    kl_buffer second = get_file(entry_path("another/place", real_source));
    assert_int_equal(first.length, second.length);
    assert_memory_equal(first.data, second.data, first.length);
    kl_buffer_release(&first);
    kl_buffer_release(&second);
}

static bool with_a_small_stack_limit(void)
{
    enum { DEPTH = 500 };
    kl_buffer source = {0};
    kl_buffer_print(&source, "__global__ void k(int *x) { *x = ");
    for (int i = 0; i < 2 * DEPTH + 1; i++)
        kl_buffer_print(&source, i < DEPTH ? "(1 + " : i == DEPTH ? "*x" : ")");
    kl_buffer_print(&source, "; }");
    const struct rlimit limit = {256 << 10, 256 << 10};
    return setrlimit(RLIMIT_STACK, &limit) == 0 &&
           compile_plainly(source.data).status == KERNLET_OK;
}

static void test_real_nvrtc_has_stack_enough(void **state)
{
    (void)state;
    use_real_nvrtc();
    assert_int_equal(finish_child(start_child(with_a_small_stack_limit)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_architecture_names),
        IN_SCRATCH(test_options_suit_the_version),
        IN_SCRATCH(test_describes_its_parts),
        IN_SCRATCH(test_large_source_arrives_whole),
        IN_SCRATCH(test_nvrtc_is_found_where_it_gets_installed),
        IN_SCRATCH(test_missing_parts_are_named),
        IN_SCRATCH(test_compiler_faults_are_errors),
        IN_SCRATCH(test_worker_faults_are_errors),
        IN_SCRATCH(test_works_in_an_awkward_host),
        IN_SCRATCH(test_real_math_modes_reach_the_code),
        IN_SCRATCH(test_real_entries_are_reproducible),
        IN_SCRATCH(test_real_nvrtc_has_stack_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
