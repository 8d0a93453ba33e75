/*
 * Stands in for NVRTC behind the real worker, where the real one would be too slow or too reliable.
 * Its "code" is its options and then its source. A source may begin with one of the words below.
 * FAKE_NVRTC_VERSION ("12.99") and FAKE_NVRTC_ARCHS ("75 80 86 90") change what it claims.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "compiler/nvrtc_api.h"

#pragma GCC visibility push(default)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define DECLARE(result, name, parameters) result name parameters;
KL_NVRTC_FUNCTIONS(DECLARE)
#pragma GCC visibility pop

enum { COMPILATION_FAILED = 6, MAX_ARCHS = 16 };

struct nvrtc_program {
    const char *source;
    kl_buffer code;
};

static const char log_text[] = "kernlet.cu(1): error: told to fail";

static char *setting(const char *name, char *otherwise)
{
    char *value = getenv(name);
    return value ? value : otherwise;
}

static int list_archs(int *archs)
{
    int count = 0;
    for (char *next = setting("FAKE_NVRTC_ARCHS", "75 80 86 90"); *next; count++)
        archs[count] = (int)strtol(next, &next, 10);
    return count;
}

static bool holds_foreign_descriptor(void)
{
    for (int descriptor = 4; descriptor < 256; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            return true;
    return false;
}

/* Leaves the file "worker-<pid>", and goes on once there is a file "gate". */
static void wait_at_the_gate(void)
{
    char name[32];
    snprintf(name, sizeof name, "worker-%d", getpid());
    close(creat(name, 0644));
    while (access("gate", F_OK) != 0)
        usleep(1000);
}

static bool begins(const char *text, const char *word) { return strstr(text, word) == text; }

const char *nvrtcGetErrorString(nvrtcResult result) { return result ? "FAKE_ERROR" : "FAKE_OK"; }

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    char *next = setting("FAKE_NVRTC_VERSION", "12.99");
    *major = (int)strtol(next, &next, 10);
    *minor = (int)strtol(next + 1, NULL, 10);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count)
{
    *count = list_archs((int[MAX_ARCHS]){0});
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *archs)
{
    list_archs(archs);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int header_count, const char *const *headers,
                               const char *const *header_names)
{
    (void)name, (void)header_count, (void)headers, (void)header_names;
    static struct nvrtc_program only;
    only.source = source;
    *program = &only;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options)
{
    puts("a library that prints must not disturb the reply");
    fflush(stdout);
    if (begins(program->source, "die"))
        raise(SIGTERM);
    if (begins(program->source, "hang"))
        pause();
    if (begins(program->source, "wait"))
        wait_at_the_gate();
    if (begins(program->source, "fail") || holds_foreign_descriptor())
        return (nvrtcResult)COMPILATION_FAILED;

    if (!begins(program->source, "babble"))
        kl_buffer_print(&program->code, strstr(options[0], "compute_") ? ".version" : "\177ELF");
    for (int i = 0; i < count; i++)
        kl_buffer_print(&program->code, " %s", options[i]);
    kl_buffer_print(&program->code, " %s", program->source);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size)
{
    *size = program->code.length;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *code)
{
    memcpy(code, program->code.data, program->code.length);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size)
{
    *size = program->code.length + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *code)
{
    memcpy(code, program->code.data, program->code.length + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size)
{
    (void)program;
    *size = sizeof log_text;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log)
{
    (void)program;
    memcpy(log, log_text, sizeof log_text);
    return NVRTC_SUCCESS;
}
