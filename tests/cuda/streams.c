/* Work on the caller's streams: ordering, waiting, and what launches may share. */
#include "cuda/rig.h"

#include <pthread.h>
#include <sys/resource.h>

/* One size for each way in which a search reports. */
static const int64_t counts[] = {5000, 1 << 23};

static void test_a_search_waits_for_its_producer_without_spinning(void **state)
{
    const test_backend *backend = *state;
    kernlet_kernel *kernel = test_compile(backend, "i32 x[]", "x == 1");
    cu_stream producer = rig_stream();
    cu_stream consumer = rig_stream();
    for (size_t i = 0; i < KL_COUNT_OF(counts); i++) {
        test_array x = rig_one_at(backend, counts[i], counts[i] - 1);
        const kernlet_arg arg = test_vector(x.data, counts[i]);
        assert_int_equal(test_search(kernel, KERNLET_OP_FIND, &arg, "before"), counts[i] - 1);

        rig_delay(producer);
        RIG("cuMemsetD32Async", PTR(x.data + 400), 1, 1, PTR(producer));
        cu_stream stream = i == 0 ? producer : consumer;
        assert_int_equal(kernlet_order_streams(backend->context, x.data, producer, stream, NULL),
                         0);

        struct rusage before;
        struct rusage after;
        int64_t index = 0;
        getrusage(RUSAGE_THREAD, &before);
        assert_int_equal(kernlet_find(kernel, &arg, 1, stream, &index, NULL), KERNLET_OK);
        getrusage(RUSAGE_THREAD, &after);
        assert_int_equal(index, 100);
        assert_true(after.ru_nvcsw - before.ru_nvcsw > 10);
        test_release(&x);
    }
    kernlet_kernel_destroy(kernel);
}

static void test_queued_device_answers_do_not_mix(void **state)
{
    enum { CALLS = 200, COUNT = 100000 };
    static const kernlet_op ops[] = {KERNLET_OP_FIND, KERNLET_OP_FIND_LAST, KERNLET_OP_ANY,
                                     KERNLET_OP_ALL};
    const test_backend *backend = *state;
    kernlet_kernel *kernel = test_compile(backend, "i32 x[]", "x == 1");
    const cu_stream streams[] = {rig_stream(), rig_stream(), rig_stream()};
    test_array x = rig_one_at(backend, COUNT, COUNT - 1);
    test_array answers = test_output(backend, sizeof(int64_t[CALLS]), 0);
    int64_t expected[CALLS];

    rig_delay(streams[0]);
    for (int64_t i = 0; i < CALLS; i++) {
        const bool is_empty = i % 7 == 0;
        const int64_t length = is_empty ? 0 : COUNT - i;
        const int64_t outcomes[] = {length - 1, length - 1, !is_empty, is_empty};
        expected[i] = outcomes[i % 4];
        kernlet_error error;
        test_succeeded(rig_queue_search(kernel, ops[i % 4], test_vector(x.data + 4 * i, length),
                                        streams[i % 3], answers.data + 8 * i, &error),
                       &error, "queueing");
    }
    RIG("cuCtxSynchronize", 0);
    test_holds(&answers, expected, "answers");
    test_release(&answers);
    test_release(&x);
    kernlet_kernel_destroy(kernel);
}

typedef struct searcher {
    pthread_t thread;
    kernlet_kernel *kernel;
    cu_stream stream;
    test_array x;
    int64_t position;
} searcher;

static void *search_repeatedly(void *argument)
{
    const searcher *self = argument;
    for (int64_t i = 0; i < test_scale(300, 4); i++) {
        const kernlet_arg arg = test_vector(self->x.data, counts[i % 2]);
        int64_t index = 0;
        kernlet_error error;
        if (test_succeeded(kernlet_find(self->kernel, &arg, 1, self->stream, &index, &error),
                           &error, "find"))
            TEST_CHECK(index == self->position, "found %ld for %ld", index, self->position);
    }
    return NULL;
}

static void test_threads_on_their_own_streams_share_one_compile(void **state)
{
    const test_backend *backend = *state;
    kernlet_context *context = NULL;
    const kernlet_context_options options = {
        .size = sizeof options, .compile = KERNLET_COMPILE_WAIT, .cache_dir = ""};
    assert_int_equal(kernlet_open("cuda", &options, &context, NULL), KERNLET_OK);
    kernlet_kernel *kernel = test_compile(&(test_backend){"cuda", true, context}, "i32 x[]", "x");

    searcher searchers[16];
    for (int64_t i = 0; i < 16; i++)
        searchers[i] = (searcher){.kernel = kernel,
                                  .stream = rig_stream(),
                                  .x = rig_one_at(backend, counts[1], 300 * i),
                                  .position = 300 * i};
    for (int i = 0; i < 16; i++)
        assert_int_equal(
            pthread_create(&searchers[i].thread, NULL, search_repeatedly, &searchers[i]), 0);
    for (int i = 0; i < 16; i++) {
        pthread_join(searchers[i].thread, NULL);
        test_release(&searchers[i].x);
    }

    assert_int_equal(test_stats(context).compiles, 1);
    kernlet_kernel_destroy(kernel);
    kernlet_close(context);
}

static void test_queued_work_outlives_its_kernel_and_context(void **state)
{
    const test_backend *backend = *state;
    test_backend brief = {"cuda", true, NULL};
    assert_int_equal(kernlet_open("cuda", NULL, &brief.context, NULL), KERNLET_OK);
    kernlet_kernel *kernel = test_compile(&brief, "i32 x[]", "x + 1");
    test_array x = test_input(backend, (int32_t[]){1, 2, 3}, 12, 0);
    const kernlet_arg arg = test_vector(x.data, 3);
    cu_stream stream = rig_stream();

    assert_int_equal(kernlet_map(kernel, &arg, 1, &arg, 1, stream, NULL), KERNLET_OK);
    rig_delay(stream);
    assert_int_equal(kernlet_map(kernel, &arg, 1, &arg, 1, stream, NULL), KERNLET_OK);
    kernlet_kernel_destroy(kernel);
    kernlet_close(brief.context);

    /* New code would take the place of code that was unloaded too early. */
    kernel = test_compile(backend, "i32 x[]", "x * 10");
    assert_int_equal(kernlet_map(kernel, &arg, 1, &arg, 1, stream, NULL), KERNLET_OK);
    RIG("cuStreamSynchronize", PTR(stream));
    test_holds(&x, (int32_t[]){30, 40, 50}, "x");
    test_release(&x);
    kernlet_kernel_destroy(kernel);
}

static void test_idle_code_is_kept_up_to_the_cap(void **state)
{
    const test_backend *backend = *state;
    test_array x = rig_one_at(backend, 10, 4);
    const kernlet_arg arg = test_vector(x.data, 10);
    for (int is_capped = 0; is_capped < 2; is_capped++) {
        const kernlet_context_options options = {.size = sizeof options,
                                                 .memory_cache_bytes = is_capped};
        test_backend own = {"cuda", true, NULL};
        assert_int_equal(kernlet_open("cuda", &options, &own.context, NULL), KERNLET_OK);
        for (int i = 0; i < 3; i++) {
            kernlet_kernel *kernel = test_compile(&own, "i32 x[]", i ? "x == 1" : "(x)==1");
            assert_int_equal(test_search(kernel, KERNLET_OP_FIND, &arg, "find"), 4);
            kernlet_kernel_destroy(kernel);
        }
        const kernlet_stats stats = test_stats(own.context);
        assert_int_equal(stats.memory_hits, is_capped ? 0 : 2);
        assert_int_equal(stats.disk_hits + stats.misses, is_capped ? 3 : 1);
        kernlet_close(own.context);
    }
    test_release(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_search_waits_for_its_producer_without_spinning),
        cmocka_unit_test(test_queued_device_answers_do_not_mix),
        cmocka_unit_test(test_threads_on_their_own_streams_share_one_compile),
        cmocka_unit_test(test_queued_work_outlives_its_kernel_and_context),
        cmocka_unit_test(test_idle_code_is_kept_up_to_the_cap),
    };
    return TEST_RUN_ON("cuda", tests);
}
