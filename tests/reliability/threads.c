/* Sixteen threads share one context and its kernels, from their very first use. */
#include <pthread.h>

#include "reliability/workload.h"

enum { THREADS = 16, SMALL_ROWS = 3, LARGE_ROWS = 4096 };

typedef struct crowd {
    const test_backend *backend;
    test_backend judge; /* Works out each answer on the CPU, with kernels that no thread shares. */
    bool has_answers;
    kernlet_kernel *kernels[2]; /* Or NULL, and each call makes a kernel of its own. */
    pthread_barrier_t start;
    _Atomic int next;
} crowd;

typedef struct outcome {
    int64_t answer;
    void *output;
} outcome;

static outcome run(const test_backend *backend, const chore *task, kernlet_kernel *kernel,
                   int64_t rows, int32_t limit)
{
    outcome got = {.output = test_allocate(chore_output_bytes(rows))};
    test_array table = chore_table(backend, rows);
    test_array output = test_zeros(backend, chore_output_bytes(rows), 0);
    const chore_operands operands = {.table = (int32_t *)table.data,
                                     .rows = rows,
                                     .limit = limit,
                                     .output = output.data,
                                     .answer = &got.answer};
    kernlet_error error;
    char name[64];
    test_succeeded(chore_run(task, kernel, &operands, &error), &error, chore_name(task, name));
    const test_array *written = task->overlaps ? &table : &output;
    test_read(written, 0, got.output, written->bytes);
    test_release(&table);
    test_release(&output);
    return got;
}

static void *work(void *argument)
{
    crowd *all = argument;
    const int number = all->next++;
    pthread_barrier_wait(&all->start);
    for (int i = 0; i < chore_count; i++) {
        /* Half keep in step, so that they meet in each first use. */
        const chore *task = &chores[(i + number % 2 * number) % chore_count];
        const bool is_large = i == number && all->has_answers;
        const int64_t rows = is_large ? test_scale(LARGE_ROWS, LARGE_ROWS / 16) : SMALL_ROWS;
        const int32_t limit = 60 * number;
        kernlet_kernel *own = NULL;
        chore_compile(all->judge.context, task->has_filter, 0, &own, NULL);
        kernlet_kernel *shared = all->kernels[task->has_filter];
        kernlet_kernel *brief = NULL;
        if (!shared)
            chore_compile(all->backend->context, task->has_filter,
                          number % 3 ? KERNLET_COMPILE_BACKGROUND : KERNLET_COMPILE_WAIT, &brief,
                          NULL);
        const outcome got = run(all->backend, task, shared ? shared : brief, rows, limit);
        kernlet_kernel_destroy(brief);
        const outcome right = run(&all->judge, task, own, rows, limit);
        char name[64];
        TEST_CHECK(!all->has_answers ||
                       (got.answer == right.answer &&
                        memcmp(got.output, right.output, (size_t)chore_output_bytes(rows)) == 0),
                   "thread %d got a wrong %s of %d rows", number, chore_name(task, name),
                   (int)rows);
        kernlet_kernel_destroy(own);
        free(got.output);
        free(right.output);
    }
    return NULL;
}

enum { NO_SHARED_KERNELS = -1 };

static void share(const test_backend *backend, int32_t policy)
{
    crowd all = {
        .backend = backend, .judge = {.name = "cpu"}, .has_answers = !is_fake_gpu(backend)};
    const kernlet_context_options alone = {.size = sizeof alone, .threads = 1};
    assert_int_equal(kernlet_open("cpu", &alone, &all.judge.context, NULL), KERNLET_OK);
    for (int i = 0; i < 2 && policy != NO_SHARED_KERNELS; i++)
        assert_int_equal(chore_compile(backend->context, i, policy, &all.kernels[i], NULL), 0);

    pthread_t threads[THREADS];
    pthread_barrier_init(&all.start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &all), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    pthread_barrier_destroy(&all.start);
    for (int i = 0; i < 2; i++)
        kernlet_kernel_destroy(all.kernels[i]);
    kernlet_close(all.judge.context);
}

static void test_threads_share_kernels(void **state) { share(*state, KERNLET_COMPILE_DEFAULT); }

/* With no cache folder, so that the threads meet the switch from the evaluator on every run. */
static void test_threads_share_a_context_with_default_options(void **state)
{
    test_backend fresh = *(const test_backend *)*state;
    const kernlet_context_options options = {.size = sizeof options, .threads = 4, .cache_dir = ""};
    assert_int_equal(kernlet_open(test_device(&fresh), &options, &fresh.context, NULL), 0);
    share(&fresh, KERNLET_COMPILE_BACKGROUND);
    kernlet_close(fresh.context);
}

/* With no room for idle code, one thread unloads what another is about to ask for. */
static void test_threads_share_code_while_their_kernels_come_and_go(void **state)
{
    test_backend fresh = *(const test_backend *)*state;
    const kernlet_context_options options = {.size = sizeof options, .memory_cache_bytes = 1};
    assert_int_equal(kernlet_open(test_device(&fresh), &options, &fresh.context, NULL), 0);
    share(&fresh, NO_SHARED_KERNELS);
    kernlet_close(fresh.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_threads_share_kernels),
        cmocka_unit_test(test_threads_share_a_context_with_default_options),
        cmocka_unit_test(test_threads_share_code_while_their_kernels_come_and_go),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
