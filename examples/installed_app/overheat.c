/*
 * overheat LIMIT READING...
 *
 * Finds the first temperature above a limit, and converts them all to Fahrenheit. On a GPU it runs
 * the code that was precompiled when it was installed, so it needs a driver but no NVRTC.
 */
#include <kernlet.h>

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_READINGS = 1024 };

static kernlet_error error;

static void check(kernlet_status status)
{
    if (status != KERNLET_OK) {
        fprintf(stderr, "overheat: %s\n", error.message);
        exit(2);
    }
}

static float parse(const char *text)
{
    char *end = NULL;
    const float value = strtof(text, &end);
    if (end == text || *end) {
        fprintf(stderr, "overheat: '%s' is not a number\n", text);
        exit(2);
    }
    return value;
}

/* The kernels are found from the program's own place, so the installed tree can be moved. */
static kernlet_context *open_with_shipped_kernels(void)
{
    char program[PATH_MAX];
    char folder[PATH_MAX + 32] = "";
    if (realpath("/proc/self/exe", program))
        snprintf(folder, sizeof folder, "%s/../share/overheat/kernels", dirname(program));

    const kernlet_context_options options = {.size = sizeof options, .cache_path = folder};
    kernlet_context *context = NULL;
    check(kernlet_open("auto", &options, &context, &error));

    char *found = NULL;
    if (kernlet_info(context, KERNLET_INFO_CACHE_PATH, &found, &error) == KERNLET_OK)
        printf("precompiled kernels: %s\n", found);
    else
        printf("no precompiled kernels: %s\n", error.message);
    kernlet_text_free(found);
    return context;
}

static int64_t first_above(kernlet_context *context, const float *celsius, int count, float limit)
{
    kernlet_kernel *kernel = NULL;
    check(kernlet_compile(context, "float celsius[], float limit", "celsius > limit", NULL, &kernel,
                          &error));
    const kernlet_arg args[] = {KERNLET_ARRAY(celsius, count), KERNLET_SCALAR(&limit)};
    int64_t index = -1;
    check(kernlet_find(kernel, args, 2, NULL, &index, &error));
    kernlet_kernel_destroy(kernel);
    return index;
}

static void convert_in_place(kernlet_context *context, float *celsius, int count)
{
    kernlet_kernel *kernel = NULL;
    check(kernlet_compile(context, "float celsius[]", "celsius * 1.8 + 32", NULL, &kernel, &error));
    const kernlet_arg array = KERNLET_ARRAY(celsius, count);
    check(kernlet_map(kernel, &array, 1, &array, 1, NULL, &error));
    kernlet_kernel_destroy(kernel);
}

int main(int argc, char **argv)
{
    const int count = argc - 2;
    if (count < 1 || count > MAX_READINGS) {
        fprintf(stderr, "usage: overheat LIMIT READING... (at most %d)\n", MAX_READINGS);
        return 2;
    }
    const float limit = parse(argv[1]);
    float readings[MAX_READINGS];
    for (int i = 0; i < count; i++)
        readings[i] = parse(argv[i + 2]);

    kernlet_context *context = open_with_shipped_kernels();
    const int64_t bytes = count * (int64_t)sizeof *readings;
    void *memory = NULL;
    check(kernlet_allocate(context, bytes, &memory, &error));
    check(kernlet_upload(context, memory, readings, bytes, NULL, &error));

    const int64_t index = first_above(context, memory, count, limit);
    convert_in_place(context, memory, count);
    check(kernlet_download(context, readings, memory, bytes, NULL, &error));
    if (index < 0)
        puts("no reading is above the limit");
    else
        printf("reading %" PRId64 " is above the limit: %.1f F\n", index, readings[index]);

    kernlet_stats stats = {.size = sizeof stats};
    check(kernlet_get_stats(context, &stats, &error));
    printf("ran on the %s: %" PRId64 " kernels from the cache, %" PRId64 " compiled\n",
           kernlet_has_gpu(context) ? "GPU" : "CPU", stats.disk_hits, stats.compiles);

    kernlet_free(context, memory);
    kernlet_close(context);
    return 0;
}
