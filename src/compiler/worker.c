/*
 * kernlet-worker: compiles one source with NVRTC, replies and exits. NVRTC takes over signals,
 * changes limits and can crash, so it must not run in the application's process.
 */
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "compiler/nvrtc_loader.h"
#include "compiler/protocol.h"

enum { STACK_BYTES = 64 << 20, HEAP_BYTES = 64 << 20, HUGE_PAGE_BYTES = 2 << 20, MAX_OPTIONS = 32 };

/* These save time and change no result. NVRTC refuses an option that it does not know. */
static const struct {
    int since;
    const char *option;
} shortcuts[] = {
    {12000, "--disable-warnings"},
    {12000, "--builtin-move-forward=false"},
    {12000, "--builtin-initializer-list=false"},
    {12040, "--minimal"},
    {12040, "--jump-table-density=30"}, /* The evaluator dispatches through a switch. */
    {12090, "--no-cache"},              /* NVRTC's own cache would initialise CUDA. */
};

static bool receive(void *bytes, size_t length)
{
    return length == 0 || recv(KL_WORKER_SOCKET, bytes, length, MSG_WAITALL) == (ssize_t)length;
}

/* Leaves without destructors: NVRTC's take milliseconds. */
static _Noreturn void finish(kl_reply *reply, kl_outcome outcome, const kl_buffer *payload)
{
    reply->outcome = (int32_t)outcome;
    reply->payload_length = (int32_t)payload->length;
    FILE *channel = fdopen(KL_WORKER_SOCKET, "w");
    if (!channel || payload->failed)
        _exit(1);
    fwrite(reply, sizeof *reply, 1, channel);
    if (payload->length > 0)
        fwrite(payload->data, 1, payload->length, channel);
    _exit(fflush(channel) == 0 ? 0 : 1);
}

static void list_archs(const kl_nvrtc *nvrtc, kl_reply *reply)
{
    int count = 0;
    if (nvrtc->nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > KL_MAX_ARCHS ||
        nvrtc->nvrtcGetSupportedArchs(reply->archs) != NVRTC_SUCCESS)
        return;
    for (int i = 0; i < count; i++)
        if (reply->archs[i] >= KL_OLDEST_ARCH)
            reply->archs[reply->arch_count++] = reply->archs[i];
}

static bool lists_arch(const kl_reply *reply, int32_t arch)
{
    for (int32_t i = 0; i < reply->arch_count; i++)
        if (reply->archs[i] == arch)
            return true;
    return false;
}

static nvrtcResult fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                         nvrtcResult (*get)(nvrtcProgram, char *), kl_buffer *payload)
{
    size_t size = 0;
    const nvrtcResult result = get_size(program, &size);
    char *bytes = result == NVRTC_SUCCESS ? kl_buffer_extend(payload, size) : NULL;
    return bytes ? get(program, bytes) : result;
}

static kl_outcome compile(const kl_nvrtc *nvrtc, kl_request *request, const char *source,
                          kl_buffer *payload)
{
    char target[64];
    snprintf(target, sizeof target, "--gpu-architecture=%s", request->target);
    const char *options[MAX_OPTIONS] = {target};
    int count = 1;
    for (size_t i = 0; i < KL_COUNT_OF(shortcuts); i++)
        if (nvrtc->version >= shortcuts[i].since)
            options[count++] = shortcuts[i].option;
    for (char *rest = request->options; rest && count < MAX_OPTIONS;)
        options[count++] = strsep(&rest, " ");

    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc->nvrtcCreateProgram(&program, source, "kernlet.cu", 0, NULL, NULL);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->nvrtcCompileProgram(program, count, options);
    if (result == NVRTC_SUCCESS)
        result = request->is_ptx
                     ? fetch(program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, payload)
                     : fetch(program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, payload);
    if (result != NVRTC_SUCCESS) {
        kl_buffer_release(payload);
        kl_buffer_print(payload, "%s\n", nvrtc->nvrtcGetErrorString(result));
        fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, payload);
    }
    /* NVRTC counts the NUL that ends a text. */
    if ((request->is_ptx || result != NVRTC_SUCCESS) && payload->data)
        payload->length = strlen(payload->data);
    return result == NVRTC_SUCCESS ? KL_OUTCOME_DONE : KL_OUTCOME_FAILED;
}

static void *serve(void *unused)
{
    (void)unused;
    kl_request request;
    kl_reply reply = {.greeting = KL_GREETING};
    kl_buffer source = {0};
    kl_buffer payload = {0};

    /* To a library of another version, the reply's greeting is the whole answer. */
    if (!receive(request.greeting, KL_GREETING_SIZE) ||
        memcmp(request.greeting, reply.greeting, KL_GREETING_SIZE) != 0 ||
        !receive((char *)&request + KL_GREETING_SIZE, sizeof request - KL_GREETING_SIZE) ||
        !kl_buffer_extend(&source, (size_t)request.source_length) ||
        !receive(source.data, source.length))
        finish(&reply, KL_OUTCOME_FAILED, &payload);

    kl_nvrtc nvrtc;
    if (!kl_nvrtc_load(request.nvrtc, request.preferred_major, &nvrtc, &payload))
        finish(&reply, KL_OUTCOME_NO_NVRTC, &payload);
    reply.version = nvrtc.version;
    list_archs(&nvrtc, &reply);

    if (source.length == 0) {
        kl_buffer_print(&payload, "%s", nvrtc.path);
        finish(&reply, KL_OUTCOME_DONE, &payload);
    }
    if (!lists_arch(&reply, request.arch))
        finish(&reply, KL_OUTCOME_UNKNOWN_ARCH, &payload);
    finish(&reply, compile(&nvrtc, &request, source.data, &payload), &payload);
}

/* NVRTC installs its own SIGINT handler even where the application ignores the signal. */
static void keep_ignoring_interrupts(void)
{
    struct sigaction inherited;
    if (sigaction(SIGINT, NULL, &inherited) == 0 && inherited.sa_handler == SIG_IGN) {
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        sigprocmask(SIG_BLOCK, &interrupt, NULL);
    }
}

/* Page faults are a third of a small compile. One heap of huge pages saves half of them. */
static void prepare_heap(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TOP_PAD, HEAP_BYTES);
    mallopt(M_MMAP_THRESHOLD, HEAP_BYTES / 2);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);

    char *start = sbrk(0);
    /* Grows the heap, and keeps later blocks out of the small pages at its start. */
    const size_t skipped = -(uintptr_t)start % HUGE_PAGE_BYTES;
    static void *volatile filler;
    filler = malloc(skipped);
    if (filler)
        madvise(start + skipped, HEAP_BYTES - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

int main(void)
{
    if (fcntl(KL_WORKER_SOCKET, F_GETFD) < 0) {
        fputs("kernlet-worker " KL_VERSION " is started by the kernlet library.\n", stderr);
        return 2;
    }
    /* Neither outlive the application nor hold its files open. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#ifdef SYS_close_range
    syscall(SYS_close_range, KL_WORKER_SOCKET + 1, ~0U, 0);
#endif

    keep_ignoring_interrupts();
    prepare_heap();

    /* NVRTC recurses deeply, and the main thread's stack limit is the application's. */
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) != 0 ||
        pthread_attr_setstacksize(&attributes, STACK_BYTES) != 0 ||
        pthread_create(&thread, &attributes, serve, NULL) != 0)
        serve(NULL);
    /* The application may have died before the prctl() above, or gone on to exec(). */
    struct pollfd hang_up = {.fd = KL_WORKER_SOCKET, .events = POLLRDHUP};
    while (poll(&hang_up, 1, -1) <= 0) {
    }
    _exit(1);
}
