/* Searches and maps 100 million floats, on a GPU if there is one, and shows the kernel cache. */
#include <kernlet.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SEARCH_PARAMETERS "float x[], float limit"
#define SEARCH "x > limit"

enum { DEFAULT_COUNT = 100000000, REPEATS = 5 };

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

static void show_map(kernlet_context *context, const float *x, float *host, int64_t count)
{
    const int64_t bytes = count * (int64_t)sizeof *x;
    const float a = 2;
    kernlet_kernel *kernel = NULL;
    void *y = NULL;
    check(kernlet_compile(context, "float a, float x[]", "a*x + 1", NULL, &kernel, &error));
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

static void show_operations(kernlet_context *context, int64_t count)
{
    const int64_t bytes = count * (int64_t)sizeof(float);
    float *host = malloc((size_t)bytes);
    require(host != NULL, "out of memory");
    for (int64_t i = 0; i < count; i++)
        host[i] = sample(i, count);

    void *x = NULL;
    check(kernlet_allocate(context, bytes, &x, &error));
    check(kernlet_upload(context, x, host, bytes, NULL, &error));

    kernlet_kernel *search = NULL;
    check(kernlet_compile(context, SEARCH_PARAMETERS, SEARCH, NULL, &search, &error));
    printf("\n%" PRId64 " floats; the best of %d runs\n", count, REPEATS);
    show_find(search, x, count, 1.5F, count / 100);
    show_find(search, x, count, 2.5F, count - 10);
    show_find(search, x, count, 3.5F, -1);
    kernlet_kernel_destroy(search);

    show_map(context, x, host, count);
    kernlet_free(context, x);
    free(host);
}

/* Asks a new context for the search's GPU code, as a new process would. */
static void show_supply(const char *folder, const char *arch)
{
    const kernlet_context_options options = {
        .size = sizeof options, .cache_dir = folder, .cache_path = ""};
    const kernlet_target target = {.size = sizeof target,
                                   .op = KERNLET_OP_FIND,
                                   .variant = kernlet_variant_name(KERNLET_OP_FIND, 0),
                                   .arch = arch};
    kernlet_context *context = NULL;
    kernlet_kernel *kernel = NULL;
    int32_t compiled = 0;
    check(kernlet_open("auto", &options, &context, &error));

    const double start = seconds();
    check(kernlet_compile(context, SEARCH_PARAMETERS, SEARCH, NULL, &kernel, &error));
    check(kernlet_precompile(kernel, &target, NULL, &compiled, &error));
    printf("%-32s %9.3f ms\n", compiled ? "compiled by NVRTC" : "found in the cache",
           (seconds() - start) * 1e3);
    kernlet_kernel_destroy(kernel);
    kernlet_close(context);
}

static void show_cache(kernlet_context *context)
{
    char *nvrtc = NULL;
    if (kernlet_info(context, KERNLET_INFO_NVRTC, &nvrtc, &error) != KERNLET_OK) {
        printf("\nGPU code cannot be compiled here: %s\n", error.message);
        return;
    }
    char *gpu_arch = NULL;
    if (kernlet_has_gpu(context))
        check(kernlet_info(context, KERNLET_INFO_ARCH, &gpu_arch, &error));
    const char *arch = gpu_arch ? gpu_arch : "sm_90";
    char folder[] = "/tmp/kernlet-demo-XXXXXX";
    require(mkdtemp(folder) != NULL, "cannot make a folder in /tmp");

    printf("\n%s for %s, twice, starting from an empty cache\n", SEARCH, arch);
    show_supply(folder, arch);
    show_supply(folder, arch);

    check(kernlet_cache_prune(context, folder, 0, NULL, &error));
    rmdir(folder);
    kernlet_text_free(gpu_arch);
    kernlet_text_free(nvrtc);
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

    show_operations(context, count);
    show_cache(context);
    kernlet_close(context);
    return EXIT_SUCCESS;
}
