/* Searches and maps 100 million floats, on a GPU if there is one, and times a first answer. */
#include <kernlet.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SEARCH_PARAMETERS "float x[], float limit"
#define SEARCH "x > limit"
#define NEW_SEARCH "x*x - x > limit"

enum { DEFAULT_COUNT = 100000000, FIRST_ANSWER_COUNT = 1 << 24, REPEATS = 5 };

static kernlet_error error;

static void check(kernlet_status status)
{
    if (status != KERNLET_OK) {
        fprintf(stderr, "demo: %s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static void require(int condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "demo: %s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double faster(double best, double start)
{
    const double elapsed = seconds() - start;
    return elapsed < best ? elapsed : best;
}

/* Below 1 everywhere, but for a 2 near the start and a 3 near the end. */
static float sample(int64_t index, int64_t count)
{
    if (index == count - 10)
        return 3;
    return index == count / 100 ? 2 : (float)(index % 1000) / 1000;
}

static void show_find(kernlet_kernel *kernel, const float *x, int64_t count, float limit,
                      int64_t expected)
{
    const kernlet_arg args[] = {KERNLET_ARRAY(x, count), KERNLET_SCALAR(&limit)};
    int64_t index = 0;
    double best = 1e9;
    for (int i = 0; i < REPEATS; i++) {
        const double start = seconds();
        check(kernlet_find(kernel, args, 2, NULL, &index, &error));
        best = faster(best, start);
    }
    require(index == expected, "find gave the wrong index");
    printf("find  x > %-4g  index %-10" PRId64 " %9.3f ms %8.1f GB/s\n", limit, index, best * 1e3,
           (double)(index < 0 ? count : index + 1) * sizeof *x / best / 1e9);
}

static void show_map(kernlet_context *context, const kernlet_kernel_options *options,
                     const float *x, float *host, int64_t count)
{
    const int64_t bytes = count * (int64_t)sizeof *x;
    const float a = 2;
    kernlet_kernel *kernel = NULL;
    void *y = NULL;
    check(kernlet_compile(context, "float a, float x[]", "a*x + 1", options, &kernel, &error));
    check(kernlet_allocate(context, bytes, &y, &error));

    const kernlet_arg args[] = {KERNLET_SCALAR(&a), KERNLET_ARRAY(x, count)};
    const kernlet_arg output = KERNLET_ARRAY((float *)y, count);
    double best = 1e9;
    for (int i = 0; i < REPEATS; i++) {
        const double start = seconds();
        check(kernlet_map(kernel, args, 2, &output, 1, NULL, &error));
        /* A GPU only queues a map. Reading one value back waits for it. */
        check(kernlet_download(context, host, y, sizeof *host, NULL, &error));
        best = faster(best, start);
    }

    check(kernlet_download(context, host, y, bytes, NULL, &error));
    for (int64_t i = 0; i < count; i++)
        require(host[i] == a * sample(i, count) + 1, "map gave a wrong value");
    printf("map   a*x + 1   all values right %9.3f ms %8.1f GB/s\n", best * 1e3,
           2 * (double)bytes / best / 1e9);
    kernlet_free(context, y);
    kernlet_kernel_destroy(kernel);
}

static void show_operations(kernlet_context *context, bool has_nvrtc, const float *x, float *host,
                            int64_t count)
{
    /* By default these few runs would be over before NVRTC had compiled anything. */
    const kernlet_kernel_options options = {.size = sizeof options,
                                            .compile = has_nvrtc ? KERNLET_COMPILE_WAIT : 0};
    kernlet_kernel *search = NULL;
    check(kernlet_compile(context, SEARCH_PARAMETERS, SEARCH, &options, &search, &error));
    printf("\n%" PRId64 " floats; the best of %d runs\n", count, REPEATS);
    show_find(search, x, count, 1.5F, count / 100);
    show_find(search, x, count, 2.5F, count - 10);
    show_find(search, x, count, 3.5F, -1);
    kernlet_kernel_destroy(search);
    show_map(context, &options, x, host, count);
}

/* Counts the values above 2.5, which is the last peak alone, and returns the time from the text. */
static double time_answer(kernlet_context *context, const char *expression, kernlet_arg x)
{
    const float limit = 2.5F;
    const kernlet_arg args[] = {x, KERNLET_SCALAR(&limit)};
    kernlet_kernel *kernel = NULL;
    int64_t count = 0;
    const double start = seconds();
    check(kernlet_compile(context, SEARCH_PARAMETERS, expression, NULL, &kernel, &error));
    check(kernlet_count(kernel, args, 2, NULL, &count, &error));
    const double elapsed = seconds() - start;
    require(count == 1, "count gave the wrong number");
    kernlet_kernel_destroy(kernel);
    return elapsed;
}

/* As a running application would meet it: its context has answered before, but not this. */
static void show_first_answer(int32_t policy, const char *folder, kernlet_arg x)
{
    const kernlet_context_options options = {
        .size = sizeof options, .compile = policy, .cache_dir = folder, .cache_path = ""};
    kernlet_context *context = NULL;
    check(kernlet_open("auto", &options, &context, &error));
    time_answer(context, SEARCH, x);
    const double elapsed = time_answer(context, NEW_SEARCH, x);

    kernlet_stats stats = {.size = sizeof stats};
    check(kernlet_get_stats(context, &stats, &error));
    const int32_t path = kernlet_last_path();
    const char *source = path == KERNLET_PATH_CPU         ? "on the CPU, with no compiler"
                         : path == KERNLET_PATH_EVALUATOR ? "at once, on the evaluator"
                         : stats.compiles > 0             ? "after waiting for NVRTC"
                                                          : "from the disk cache";
    printf("%-32s %9.3f ms\n", source, elapsed * 1e3);
    kernlet_close(context);
}

/* With no GPU to run it, code can still be compiled for one. */
static void show_precompile(kernlet_context *context, const char *folder)
{
    const kernlet_target target = {.size = sizeof target,
                                   .op = KERNLET_OP_COUNT,
                                   .variant = kernlet_variant_name(KERNLET_OP_COUNT, 0),
                                   .arch = "sm_90"};
    kernlet_kernel *kernel = NULL;
    int32_t compiled = 0;
    const double start = seconds();
    check(kernlet_compile(context, SEARCH_PARAMETERS, NEW_SEARCH, NULL, &kernel, &error));
    check(kernlet_precompile(kernel, &target, folder, &compiled, &error));
    printf("%-32s %9.3f ms\n", compiled ? "compiling it for sm_90" : "finding that in the cache",
           (seconds() - start) * 1e3);
    kernlet_kernel_destroy(kernel);
}

static void show_new_expression(kernlet_context *context, bool has_nvrtc, const float *x,
                                int64_t count)
{
    const int64_t length = count < FIRST_ANSWER_COUNT ? count : FIRST_ANSWER_COUNT;
    const kernlet_arg tail = KERNLET_ARRAY(x + count - length, length);
    printf("\nA new expression to its first answer: count %s in %" PRId64 " floats\n", NEW_SEARCH,
           length);
    show_first_answer(KERNLET_COMPILE_DEFAULT, "", tail);
    if (!has_nvrtc)
        return;

    char folder[] = "/tmp/kernlet-demo-XXXXXX";
    require(mkdtemp(folder) != NULL, "cannot make a folder in /tmp");
    /* The first turn fills the cache, and the second finds the code there. */
    for (int turn = 0; turn < 2; turn++) {
        if (kernlet_has_gpu(context))
            show_first_answer(KERNLET_COMPILE_WAIT, folder, tail);
        else
            show_precompile(context, folder);
    }
    check(kernlet_cache_prune(context, folder, 0, NULL, &error));
    rmdir(folder);
}

static bool finds_nvrtc(kernlet_context *context)
{
    char *nvrtc = NULL;
    const bool is_found = kernlet_info(context, KERNLET_INFO_NVRTC, &nvrtc, &error) == KERNLET_OK;
    if (!is_found)
        printf("GPU code cannot be compiled here: %s\n", error.message);
    kernlet_text_free(nvrtc);
    return is_found;
}

int main(int argc, char **argv)
{
    const int64_t count = argc > 1 ? strtoll(argv[1], NULL, 10) : DEFAULT_COUNT;
    require(count >= 100 && count <= INT64_MAX / 8, "the argument is a count of at least 100");

    kernlet_context *context = NULL;
    char *device = NULL;
    check(kernlet_open("auto", NULL, &context, &error));
    const int has_gpu = kernlet_has_gpu(context);
    check(kernlet_info(context, has_gpu ? KERNLET_INFO_GPU : KERNLET_INFO_CPU, &device, &error));
    printf("kernlet %s on the %s: %s\n", kernlet_version(), has_gpu ? "GPU" : "CPU", device);
    kernlet_text_free(device);
    const bool has_nvrtc = finds_nvrtc(context);

    const int64_t bytes = count * (int64_t)sizeof(float);
    float *host = malloc((size_t)bytes);
    require(host != NULL, "out of memory");
    for (int64_t i = 0; i < count; i++)
        host[i] = sample(i, count);
    void *x = NULL;
    check(kernlet_allocate(context, bytes, &x, &error));
    check(kernlet_upload(context, x, host, bytes, NULL, &error));

    show_operations(context, has_nvrtc, x, host, count);
    show_new_expression(context, has_nvrtc, x, count);
    kernlet_free(context, x);
    free(host);
    kernlet_close(context);
    return EXIT_SUCCESS;
}
