/*
 * Random expressions over awkward values. The CPU back end and the emitted source must agree with
 * the host's C compiler ($CC, or cc), the GPU with the CPU, and the evaluator with compiled
 * kernels.
 */
#include "formats.h"
#include "generator.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PARAMETERS = GENERATOR_PARAMETERS,
    RESULTS = KERNLET_MAX_ARRAYS - PARAMETERS,
    LENGTH = 300,
    BATCHES_PER_PROGRAM = 100
};

/* One kernel with as many results as it may have. Some batches pass some parameters as scalars. */
typedef struct batch {
    int64_t number;
    bool has_scalars;
    generated expressions[RESULTS];
    kl_buffer parameters, text;
    format formats[PARAMETERS];
    void *inputs[PARAMETERS];
} batch;

/* What one back end made of a batch. */
typedef struct outcome {
    kernlet_kernel *kernel;
    kernlet_type types[RESULTS];
    uint64_t elements[RESULTS][LENGTH];
} outcome;

static void make_parameters(batch *made, test_random *random)
{
    for (int i = 0; i < PARAMETERS; i++) {
        format *of = &made->formats[i];
        bool is_scalar = made->has_scalars && i > 0 && test_one_in(random, 2);
        *of = format_named(generator_parameter_types[i]);
        made->inputs[i] = format_samples(of, LENGTH, random);
        for (int64_t k = 1; is_scalar && k < LENGTH; k++)
            test_set(of->type, made->inputs[i], k, test_get(of->type, made->inputs[i], 0));
        kl_buffer_print(&made->parameters, "%s%s %c%s", i ? ", " : "", of->name, 'a' + i,
                        is_scalar ? "" : "[]");
    }
}

static void make_batch(batch *made, int64_t number)
{
    test_random random = test_random_for((uint64_t)number);
    *made = (batch){.number = number, .has_scalars = number % 4 == 3};
    make_parameters(made, &random);

    /* The emitted function takes its inputs in order of first use, which this result settles. */
    for (int i = 0; i < PARAMETERS; i++) {
        kl_buffer_print(&made->expressions[0].kernlet, "%s%c", i ? " + " : "", 'a' + i);
        kl_buffer_print(&made->expressions[0].c, "%s%c", i ? " + " : "", 'a' + i);
    }
    for (int k = 0; k < RESULTS; k++) {
        if (k > 0)
            made->expressions[k] = generate_expression(&random);
        kl_buffer_print(&made->text, "%s%s", k ? ",\n" : "{", made->expressions[k].kernlet.data);
    }
    kl_buffer_print(&made->text, "}");
}

static void release_batch(batch *made)
{
    for (int k = 0; k < RESULTS; k++)
        generated_release(&made->expressions[k]);
    for (int i = 0; i < PARAMETERS; i++)
        free(made->inputs[i]);
    kl_buffer_release(&made->parameters);
    kl_buffer_release(&made->text);
}

/* Leaves the kernel NULL after a failure. */
static void run_batch(const test_backend *backend, const batch *made, outcome *result)
{
    void *outputs[RESULTS];
    result->kernel = test_compile(backend, made->parameters.data, made->text.data);
    for (int k = 0; k < RESULTS; k++) {
        outputs[k] = result->elements[k];
        if (result->kernel)
            result->types[k] = test_result_type(result->kernel, k);
    }
    if (!test_map_host(backend, result->kernel, LENGTH, (const void *const *)made->inputs, outputs,
                       made->text.data)) {
        kernlet_kernel_destroy(result->kernel);
        result->kernel = NULL;
    }
    TEST_CHECK(!result->kernel || kernlet_last_path() == test_path(backend),
               "batch %ld took path %d on %s", made->number, kernlet_last_path(), backend->name);
}

static bool agree(const batch *made, int k, int64_t index, const char *who, long double found,
                  const char *judge, long double expected)
{
    if (test_is_same(found, expected))
        return true;

    kl_buffer values = {0};
    for (int i = 0; i < PARAMETERS; i++)
        kl_buffer_print(&values, " %s %c=%.21Lg", made->formats[i].name, 'a' + i,
                        test_get(made->formats[i].type, made->inputs[i], index));
    test_report("seed %lu, batch %ld: %s\n  is %.21Lg on %s but %.21Lg on %s, with%s", test_seed(),
                made->number, made->expressions[k].kernlet.data, found, who, expected, judge,
                values.data);
    kl_buffer_release(&values);
    return false;
}

/* ---- The host's C compiler ------------------------------------------------------------------- */

/* Evaluates one element as C, and through the emitted source if the batch has no scalars. */
typedef void batch_function(void *const *inputs, long index, const char **types,
                            long double *values, long double *emitted);

static void write_emitted_call(FILE *file, int64_t number)
{
    fprintf(file, "kl_results%ld results = kl_evaluate%ld((kl_uniforms%ld){0}", number, number,
            number);
    for (int i = 0; i < PARAMETERS; i++)
        fprintf(file, ", %c", 'a' + i);
    fprintf(file, ");\n");
    for (int k = 0; k < RESULTS; k++)
        fprintf(file, "emitted[%d] = results.out%d;\n", k, k);
}

static void write_batch(FILE *file, const batch *made, kernlet_kernel *kernel)
{
    static const char *const names[] = {"kl_evaluate", "kl_uniforms", "kl_results"};
    char *body =
        made->has_scalars ? NULL : test_explain(kernel, KERNLET_OP_MAP, NULL, KERNLET_SHOW_BODY);
    for (size_t i = 0; i < KL_COUNT_OF(names); i++)
        fprintf(file, "#undef %s\n#define %s %s%ld\n", names[i], names[i], names[i], made->number);
    fprintf(file, "%s\n", body ? body : "");

    fprintf(file,
            "void batch%ld(void *const *inputs, long index, const char **types, "
            "long double *values, long double *emitted)\n{\n",
            made->number);
    for (int i = 0; i < PARAMETERS; i++)
        fprintf(file, "%s %c = ((%s *)inputs[%d])[index];\n", made->formats[i].name, 'a' + i,
                made->formats[i].name, i);
    for (int k = 0; k < RESULTS; k++)
        fprintf(file, "RESULT(%d, %s)\n", k, made->expressions[k].c.data);
    if (body)
        write_emitted_call(file, made->number);
    fprintf(file, "}\n");
    kernlet_text_free(body);
}

static void *compile_and_load(char *source, char *library)
{
    char *compiler = getenv("CC");
    char *arguments[] = {compiler ? compiler : "cc",
                         "-std=gnu11",
                         "-O0",
                         "-w",
                         "-fwrapv",
                         "-ffp-contract=off",
                         "-fno-builtin",
                         "-frounding-math",
                         "-shared",
                         "-fPIC",
                         "-I.",
                         "-o",
                         library,
                         source,
                         "-lm",
                         NULL};
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0)
        waitpid(child, &status, 0);

    void *handle = status == 0 ? dlopen(library, RTLD_NOW) : NULL;
    TEST_CHECK(handle, "%s did not build %s; run this from the root of the source tree",
               arguments[0], source);
    return handle;
}

static void compare_with_c(const batch *made, const outcome *cpu, batch_function *evaluate)
{
    bool has_failed[RESULTS] = {false};
    for (int64_t index = 0; index < LENGTH; index++) {
        const char *types[RESULTS];
        long double values[RESULTS], emitted[RESULTS];
        evaluate(made->inputs, index, types, values, emitted);

        for (int k = 0; k < RESULTS; k++) {
            char name[KERNLET_TYPE_NAME_SIZE];
            kernlet_type_name(cpu->types[k], name);
            bool is_truth = cpu->types[k] == KERNLET_BOOL && strcmp(types[k], "i32") == 0;
            has_failed[k] =
                has_failed[k] ||
                !TEST_CHECK(is_truth || strcmp(name, types[k]) == 0,
                            "batch %ld: %s is %s, but %s in C", made->number,
                            made->expressions[k].kernlet.data, name, types[k]) ||
                !agree(made, k, index, "the CPU", test_get(cpu->types[k], cpu->elements[k], index),
                       "C", values[k]) ||
                (!made->has_scalars &&
                 !agree(made, k, index, "the emitted source", emitted[k], "C", values[k]));
        }
    }
}

static void check_program(const void *user, int64_t program)
{
    int64_t count = test_scale(BATCHES_PER_PROGRAM, 8);
    batch *batches = test_allocate(count * (int64_t)sizeof *batches);
    outcome *outcomes = test_allocate(count * (int64_t)sizeof *outcomes);
    char folder[] = "/tmp/kernlet-expressions-XXXXXX", source[64], library[64];
    assert_non_null(mkdtemp(folder));
    snprintf(source, sizeof source, "%s/batches.c", folder);
    snprintf(library, sizeof library, "%s/batches.so", folder);

    /* Calls compile several times faster than the forced inlining that ops.h asks for. */
    FILE *file = fopen(source, "we");
    assert_non_null(file);
    fprintf(file, "#define always_inline unused\n#define KL_BODY static\n"
                  "#include \"templates/ops.h\"\n#include \"tests/language/reference.h\"\n");
    for (int64_t i = 0; i < count; i++) {
        make_batch(&batches[i], program * BATCHES_PER_PROGRAM + i);
        run_batch(user, &batches[i], &outcomes[i]);
        if (outcomes[i].kernel)
            write_batch(file, &batches[i], outcomes[i].kernel);
    }
    assert_int_equal(fclose(file), 0);

    void *handle = compile_and_load(source, library);
    for (int64_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "batch%ld", batches[i].number);
        if (handle && outcomes[i].kernel)
            compare_with_c(&batches[i], &outcomes[i], (batch_function *)dlsym(handle, name));
        kernlet_kernel_destroy(outcomes[i].kernel);
        release_batch(&batches[i]);
    }
    if (handle) {
        dlclose(handle);
        unlink(library);
        unlink(source);
        rmdir(folder);
    }
    free(outcomes);
    free(batches);
}

/* ---- The GPU --------------------------------------------------------------------------------- */

static void compare_result(const batch *made, int k, const char *who, const void *found,
                           const test_backend *judge, const outcome *expected)
{
    const kernlet_type type = expected->types[k];
    int64_t index = 0;
    while (index < LENGTH && agree(made, k, index, who, test_get(type, found, index), judge->name,
                                   test_get(type, expected->elements[k], index)))
        index++;
}

static void compare_whole_batch(const test_backend *backend, const batch *made,
                                const test_backend *judge, const outcome *expected)
{
    outcome *found = test_allocate(sizeof *found);
    run_batch(backend, made, found);
    for (int k = 0; found->kernel && k < RESULTS; k++)
        compare_result(made, k, backend->name, found->elements[k], judge, expected);
    kernlet_kernel_destroy(found->kernel);
    free(found);
}

/* A whole batch would be too large for the evaluator. */
static void compare_one_by_one(const test_backend *backend, const batch *made,
                               const test_backend *judge, const outcome *expected)
{
    for (int k = 0; k < RESULTS; k++) {
        const char *text = made->expressions[k].kernlet.data;
        kernlet_kernel *kernel = test_compile(backend, made->parameters.data, text);
        uint64_t found[LENGTH];
        if (test_map_host(backend, kernel, LENGTH, (const void *const *)made->inputs,
                          (void *[]){found}, text)) {
            TEST_CHECK(kernlet_last_path() == test_path(backend), "%s took path %d", text,
                       kernlet_last_path());
            compare_result(made, k, backend->name, found, judge, expected);
        }
        kernlet_kernel_destroy(kernel);
    }
}

static void compare_on_gpu(const void *user, int64_t number)
{
    const bool is_evaluator = test_path(user) == KERNLET_PATH_EVALUATOR;
    const test_backend judge = test_open(is_evaluator ? "cuda" : "cpu");
    outcome *expected = test_allocate(sizeof *expected);
    batch made;

    make_batch(&made, number);
    run_batch(&judge, &made, expected);
    if (expected->kernel)
        (is_evaluator ? compare_one_by_one : compare_whole_batch)(user, &made, &judge, expected);
    kernlet_kernel_destroy(expected->kernel);
    kernlet_close(judge.context);
    release_batch(&made);
    free(expected);
}

static void test_random_expressions_agree(void **state)
{
    const test_backend *backend = *state;
    const int64_t batches = test_scale(32, 4);
    test_allow_excuses(batches * RESULTS / 10);
    if (backend->is_gpu)
        test_in_parallel(batches, compare_on_gpu, backend);
    else
        test_in_parallel(2, check_program, backend);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_random_expressions_agree)};
    return TEST_RUN_ON_BACKENDS(tests);
}
