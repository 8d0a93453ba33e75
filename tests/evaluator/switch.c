/* Threads run one kernel from its first use until it is compiled, and must see no change. */
#include <pthread.h>
#include <unistd.h>

#include "language/formats.h"
#include "language/generator.h"

enum { THREADS = 4, LENGTH = 5000, MOST_CALLS = 100000 };

typedef struct race {
    const test_backend *backend;
    const char *text;
    kernlet_kernel *kernel;
    kernlet_type type;
    const kernlet_arg *args;
    uint64_t first[LENGTH];
} race;

/* Gives the path, or KERNLET_PATH_NONE after a failure. */
static int32_t run(const race *r, const test_array *output, void *elements)
{
    const kernlet_arg vector = test_vector(output->data, LENGTH);
    if (!test_map(r->kernel, r->args, &vector, r->text))
        return KERNLET_PATH_NONE;
    const int32_t path = kernlet_last_path();
    test_read(output, 0, elements, output->bytes);
    return path;
}

static test_array output_for(const race *r)
{
    return test_output(r->backend, (int64_t)LENGTH * kernlet_type_size(r->type), 0);
}

static bool is_as_at_first(const race *r, const void *elements, int32_t path)
{
    int64_t i = 0;
    while (i < LENGTH &&
           test_is_same(test_get(r->type, elements, i), test_get(r->type, r->first, i)))
        i++;
    return TEST_CHECK(i == LENGTH, "%s: element %ld changed, on path %d", r->text, i, path);
}

static void *run_until_compiled(void *argument)
{
    const race *r = argument;
    test_array output = output_for(r);
    uint64_t elements[LENGTH];
    int32_t path = KERNLET_PATH_EVALUATOR;
    for (int call = 0; path == KERNLET_PATH_EVALUATOR && call < MOST_CALLS; call++) {
        path = run(r, &output, elements);
        if (path == KERNLET_PATH_NONE || !is_as_at_first(r, elements, path))
            break;
        usleep(1000);
    }
    TEST_CHECK(path == KERNLET_PATH_COMPILED, "%s ended on path %d", r->text, path);
    test_release(&output);
    return NULL;
}

/* Returns whether the first call ran on the evaluator. */
static bool hold_race(race *r)
{
    test_array output = output_for(r);
    const int32_t path = run(r, &output, r->first);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_until_compiled, r), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    test_release(&output);
    return path == KERNLET_PATH_EVALUATOR;
}

static void test_random_expressions_keep_their_bits_across_the_switch(void **state)
{
    test_backend fresh = *(const test_backend *)*state;
    test_need_nvrtc(&fresh);
    const kernlet_context_options options = {.size = sizeof options, .cache_dir = ""};
    assert_int_equal(kernlet_open("cuda", &options, &fresh.context, NULL), KERNLET_OK);

    test_random random = test_random_for(0);
    kl_buffer parameters = {0};
    test_array inputs[GENERATOR_PARAMETERS];
    kernlet_arg args[GENERATOR_PARAMETERS];
    for (int i = 0; i < GENERATOR_PARAMETERS; i++) {
        const format of = format_named(generator_parameter_types[i]);
        void *samples = format_samples(&of, LENGTH, &random);
        inputs[i] = test_input(&fresh, samples, (int64_t)LENGTH * kernlet_type_size(of.type), 0);
        args[i] = test_vector(inputs[i].data, LENGTH);
        kl_buffer_print(&parameters, "%s%s %c[]", i ? ", " : "", of.name, 'a' + i);
        free(samples);
    }

    const int64_t races = test_scale(16, 4);
    int64_t switches = 0;
    for (int64_t i = 0; i < races; i++) {
        generated expression = generate_expression(&random);
        race r = {.backend = &fresh, .text = expression.kernlet.data, .args = args};
        assert_int_equal(
            kernlet_compile(fresh.context, parameters.data, r.text, NULL, &r.kernel, NULL), 0);
        r.type = test_result_type(r.kernel, 0);
        switches += hold_race(&r);
        kernlet_kernel_destroy(r.kernel);
        generated_release(&expression);
    }
    TEST_CHECK(switches >= races / 2, "only %ld of %ld began on the evaluator", switches, races);

    for (int i = 0; i < GENERATOR_PARAMETERS; i++)
        test_release(&inputs[i]);
    kl_buffer_release(&parameters);
    kernlet_close(fresh.context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_expressions_keep_their_bits_across_the_switch)};
    return TEST_RUN_ON("evaluator", tests);
}
