/* The library is a guest: the process is the same after its work, compiles included. */
#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reliability/workload.h"

enum { ROWS = 4096 };

/* NVIDIA's driver raises the inexact flag, as C lets any function do. The fake one shows that
 * kernlet itself does not. */
static int ignored_flags;

static void describe_signals(kl_buffer *text)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        kl_buffer_print(text, "signal %d: %p, flags %x, blocked %d\n", number,
                        (void *)action.sa_handler, action.sa_flags, sigismember(&blocked, number));
    }
}

static void describe_descriptors(kl_buffer *text)
{
    DIR *folder = opendir("/proc/self/fd");
    assert_non_null(folder);
    for (const struct dirent *file; folder && (file = readdir(folder));)
        kl_buffer_print(text, "descriptor %s\n", file->d_name);
    if (folder)
        closedir(folder);
}

static kl_buffer describe_process(bool with_descriptors)
{
    kl_buffer text = {0};
    describe_signals(&text);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        kl_buffer_print(&text, "limit %d: %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    kl_buffer_print(&text, "locale %s %p\n", setlocale(LC_ALL, NULL), (void *)uselocale(NULL));
    kl_buffer_print(&text, "rounding %d, flags %x\n", fegetround(),
                    fetestexcept(FE_ALL_EXCEPT & ~ignored_flags));
#ifdef __x86_64__
    kl_buffer_print(&text, "MXCSR %x\n", __builtin_ia32_stmxcsr() & ~(unsigned)ignored_flags);
#endif
    const mode_t mask = umask(0);
    umask(mask);
    char folder[4096];
    kl_buffer_print(&text, "umask %o, folder %s\n", mask, getcwd(folder, sizeof folder));
    for (char **variable = environ; *variable; variable++)
        kl_buffer_print(&text, "variable %.*s %p\n", (int)strcspn(*variable, "="), *variable,
                        (void *)*variable);
    if (with_descriptors)
        describe_descriptors(&text);
    return text;
}

static void expect_the_same(const kl_buffer *before, bool with_descriptors, const char *when)
{
    kl_buffer after = describe_process(with_descriptors);
    size_t same = 0;
    while (same < before->length && before->data[same] == after.data[same])
        same++;
    const size_t shown = same > 30 ? same - 30 : 0;
    TEST_CHECK(same == before->length && (!with_descriptors || same == after.length),
               "after %s, '%.80s' became '%.80s'", when, before->data + shown, after.data + shown);
    kl_buffer_release(&after);
}

static void handle(int number, siginfo_t *about, void *context)
{
    (void)number, (void)about, (void)context;
}

/* Nothing here is the default, so that a reset shows too. */
static void make_the_process_unusual(const test_backend *backend)
{
    ignored_flags = backend->is_gpu && !is_fake_gpu(backend) ? FE_INEXACT : 0;
    static const int handled[] = {SIGINT, SIGTERM, SIGCHLD, SIGPIPE, SIGXFSZ};
    const struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < KL_COUNT_OF(handled); i++)
        assert_int_equal(sigaction(handled[i], &action, NULL), 0);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = 4 << 20;
    assert_int_equal(setrlimit(RLIMIT_STACK, &stack), 0);
    setlocale(LC_ALL, "C.UTF-8");
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
}

static void use_floats(const test_backend *backend, const kl_buffer *before)
{
    static const float values[] = {0, 1e-40f, -1, 3};
    static const double tenth = 0.1;
    test_array x = test_input(backend, values, sizeof values, 0);
    const kernlet_arg args[] = {test_vector(x.data, 4), KERNLET_SCALAR(&tenth)};
    kernlet_kernel *kernel = test_compile(backend, "float x[], float t", "t / x > 1.0 / 3 + 1e38");
    expect_the_same(before, false, "folding constants");
    kernlet_error error;
    int64_t index = 0;
    test_succeeded(kernlet_find(kernel, args, 2, NULL, &index, &error), &error, "floats");
    expect_the_same(before, false, "dividing by zero");
    kernlet_kernel_destroy(kernel);
    test_release(&x);
}

static void use_everything(const test_backend *backend, const kl_buffer *before)
{
    test_array table = chore_table(backend, ROWS);
    test_array output = test_zeros(backend, chore_output_bytes(ROWS), 0);
    int64_t answer = 0;
    const chore_operands operands = {
        .table = (int32_t *)table.data, .rows = ROWS, .output = output.data, .answer = &answer};
    for (const chore *task = chores; task < chores + chore_count; task++) {
        char name[64];
        kernlet_error error;
        kernlet_kernel *kernel = NULL;
        assert_int_equal(chore_compile(backend->context, task->has_filter, 0, &kernel, NULL), 0);
        test_succeeded(chore_run(task, kernel, &operands, &error), &error, chore_name(task, name));
        kernlet_kernel_destroy(kernel);
        expect_the_same(before, false, name);
    }
    test_release(&table);
    test_release(&output);
    use_floats(backend, before);
}

static void test_every_operation_leaves_the_process_alone(void **state)
{
    make_the_process_unusual(*state);
    kl_buffer before = describe_process(false);
    use_everything(*state, &before);
    kl_buffer_release(&before);
}

/* After the test above, since a driver opens descriptors of its own as it is first used. */
static void test_a_context_that_compiles_leaves_no_descriptor(void **state)
{
    test_need_nvrtc(*state);
    make_the_process_unusual(*state);
    kl_buffer before = describe_process(true);
    test_backend fresh = test_open(((const test_backend *)*state)->name);
    kernlet_kernel *kernel = test_compile(&fresh, "float x[]", "x > 1");
    kernlet_text_free(test_explain(kernel, KERNLET_OP_FIND, NULL, KERNLET_SHOW_PTX));
    expect_the_same(&before, true, "a compile");
    kernlet_kernel_destroy(kernel);
    kernlet_close(fresh.context);
    expect_the_same(&before, true, "closing");
    kl_buffer_release(&before);
}

static void test_without_a_driver_the_error_says_what_to_install(void **state)
{
    const test_backend *backend = *state;
    kernlet_context *context = NULL;
    kernlet_error error;
    const kernlet_status status = kernlet_open("cuda", NULL, &context, &error);
    kernlet_close(context);
    if (backend->is_gpu || dlopen("libcuda.so.1", RTLD_LAZY))
        test_skip("there is a driver");
    TEST_CHECK(status == KERNLET_ERROR_DEVICE && strstr(error.message, "libcuda.so.1") &&
                   strstr(error.message, "install driver"),
               "status %d: %s", status, error.message);

    test_backend automatic = {.name = "cpu"};
    assert_int_equal(kernlet_open("auto", NULL, &automatic.context, NULL), KERNLET_OK);
    kernlet_kernel *kernel = test_compile(&automatic, "int x[]", "x > 1");
    test_answers(kernel, KERNLET_OP_FIND, &(kernlet_arg)KERNLET_ARRAY(((int[]){1, 2}), 2), 1,
                 "auto");
    kernlet_kernel_destroy(kernel);
    kernlet_close(automatic.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_operation_leaves_the_process_alone),
        cmocka_unit_test(test_a_context_that_compiles_leaves_no_descriptor),
        cmocka_unit_test(test_without_a_driver_the_error_says_what_to_install),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
