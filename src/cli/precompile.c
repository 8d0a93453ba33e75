/* `kernlet precompile`: a manifest in, a cache folder out. */
#include "commands.h"
#include "device.h"
#include "jobs.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

typedef struct queue {
    kernlet_context *context;
    const jobs *work;
    const char *folder;
    bool is_quiet;
    pthread_mutex_t lock; /* Guards the rest. */
    size_t taken;
    size_t finished;
    size_t compiled;
    const job *failed;
    kernlet_error error;
} queue;

/* Each thread waits on one compiler process at a time. */
static void *drain(void *shared)
{
    queue *state = shared;
    pthread_mutex_lock(&state->lock);
    while (!state->failed && state->taken < state->work->missing_count) {
        const job *item = &state->work->missing[state->taken++];
        int32_t compiled = 0;
        kernlet_error error;
        pthread_mutex_unlock(&state->lock);
        const kernlet_status status =
            item->entry ? kernlet_precompile(item->entry->kernel, &item->target, state->folder,
                                             &compiled, &error)
                        : kernlet_precompile_evaluator(state->context, item->target.arch,
                                                       state->folder, &compiled, &error);
        pthread_mutex_lock(&state->lock);
        state->compiled += compiled > 0;

        if (status == KERNLET_OK && !state->is_quiet) {
            char *description = job_describe(item);
            fprintf(stderr, "[%zu/%zu] %s\n", ++state->finished, state->work->missing_count,
                    description);
            free(description);
        } else if (status != KERNLET_OK && (!state->failed || item < state->failed)) {
            state->failed = item;
            state->error = error;
        }
    }
    pthread_mutex_unlock(&state->lock);
    return NULL;
}

static void compile_all(queue *state, size_t thread_count)
{
    if (thread_count > state->work->missing_count)
        thread_count = state->work->missing_count;
    pthread_t *threads = allocate(thread_count, sizeof *threads);
    size_t started = 0;
    /* This thread works too, so one that cannot be started only costs time. */
    while (started + 1 < thread_count && pthread_create(&threads[started], NULL, drain, state) == 0)
        started++;
    drain(state);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
    if (state->failed)
        fail_with(job_describe(state->failed), &state->error);
}

static size_t thread_count_of(const char *text)
{
    if (!text) {
        cpu_set_t cores;
        return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
    }
    number count;
    if (number_parse(text, &count) != NUMBER_READ || count.type != KERNLET_I32 || count.as.i32 < 1)
        fail("-j is a count of at least 1, not '%s'", text);
    return (size_t)count.as.i32;
}

int command_precompile(const options *given)
{
    if (given->word_count == 0 && !given->value[OPTION_EVALUATOR])
        fail("precompile needs a manifest or --evaluator; see `kernlet precompile --help`");
    const size_t thread_count = thread_count_of(given->value[OPTION_JOBS]);
    kernlet_context *context = open_context(NULL);
    manifest kernels = given->word_count ? manifest_read(context, given->words[0]) : (manifest){0};

    const char *archs = given->value[OPTION_ARCH];
    char *gpu_arch = archs ? NULL : context_info(context, KERNLET_INFO_ARCH);
    if (!archs && !gpu_arch)
        fail("there is no GPU here, so say what to compile for: --arch sm_80,sm_90 or --arch all");
    const char *folder = given->value[OPTION_INTO];
    jobs work = jobs_find(context, &kernels, archs ? archs : gpu_arch, folder);
    if (given->value[OPTION_EVALUATOR])
        jobs_add_evaluator(&work, context, archs ? archs : gpu_arch);

    queue state = {.context = context,
                   .work = &work,
                   .folder = folder,
                   .is_quiet = given->value[OPTION_QUIET] != NULL,
                   .lock = PTHREAD_MUTEX_INITIALIZER};
    compile_all(&state, thread_count);

    const size_t skipped = work.wanted - state.compiled;
    if (given->value[OPTION_JSON])
        print_json(json_pack("{sI sI}", "compiled", (json_int_t)state.compiled, "skipped",
                             (json_int_t)skipped));
    else if (!state.is_quiet)
        printf("%zu compiled, %zu already there\n", state.compiled, skipped);

    jobs_release(&work);
    kernlet_text_free(gpu_arch);
    manifest_release(&kernels);
    kernlet_close(context);
    return EXIT_YES;
}
