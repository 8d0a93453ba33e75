/* `kernlet doctor`: what is installed, and whether it works. */
#include "commands.h"
#include "device.h"

#include <string.h>

static const struct {
    int32_t topic;
    const char *key;
    const char *label;
} topics[] = {
    {KERNLET_INFO_CPU, "cpu", "CPU"},
    {KERNLET_INFO_GPU, "gpu", "GPU"},
    {KERNLET_INFO_ARCH, "arch", "architecture"},
    {KERNLET_INFO_DRIVER, "driver", "driver"},
    {KERNLET_INFO_NVRTC, "nvrtc", "NVRTC"},
    {KERNLET_INFO_ARCHITECTURES, "architectures", "compiles for"},
    {KERNLET_INFO_WORKER, "worker", "worker"},
    {KERNLET_INFO_CACHE_DIR, "cache_dir", "cache"},
    {KERNLET_INFO_CACHE_PATH, "cache_path", "read-only caches"},
};

typedef struct checkup {
    json_t *report; /* NULL when findings are printed as text. */
    bool has_failed;
} checkup;

/* `state` is "ok", "unavailable" or "failed". */
static void record(checkup *findings, const char *key, const char *label, const char *state,
                   const char *detail)
{
    if (findings->report)
        json_object_set_new(findings->report, key,
                            json_pack("{ss so}", "state", state, "detail", text_to_json(detail)));
    else
        printf("%-17s %-12s %s\n", label, state, *detail ? detail : "none");
}

static void record_trial(checkup *findings, const char *key, const char *label, const char *fault,
                         const char *success)
{
    findings->has_failed |= fault != NULL;
    record(findings, key, label, fault ? "failed" : "ok", fault ? fault : success);
}

/* Each trial returns NULL, or what went wrong. */

static const char *try_search(kernlet_context *context, kernlet_kernel *kernel, bool on_gpu,
                              kernlet_error *error)
{
    static const float values[] = {0, 1, 2, 3, 4};
    static const int64_t shape[] = {COUNT_OF(values)};
    const kernlet_arg arg = KERNLET_VIEW(values, 1, shape, NULL);
    int64_t index = -1;
    const kernlet_call call = {
        .size = sizeof call, .op = KERNLET_OP_FIND, .args = &arg, .arg_count = 1, .answer = &index};
    gpu_copies uploaded = {0};
    const kernlet_status status = on_gpu ? run_on_gpu(context, kernel, &call, &uploaded, error)
                                         : kernlet_run(kernel, &call, error);
    gpu_copies_release(context, &uploaded);
    if (status != KERNLET_OK)
        return error->message;
    return index == 3 ? NULL : "a search gave the wrong answer";
}

static const char *try_compiler(kernlet_kernel *kernel, char *archs, kernlet_error *error)
{
    const kernlet_target target = {
        .size = sizeof target, .op = KERNLET_OP_FIND, .arch = strsep(&archs, ",")};
    char *ptx = NULL;
    const kernlet_status status = kernlet_explain(kernel, &target, KERNLET_SHOW_PTX, &ptx, error);
    kernlet_text_free(ptx);
    return status == KERNLET_OK ? NULL : error->message;
}

static void run_trials(checkup *findings, kernlet_context *context)
{
    kernlet_kernel *kernel = NULL;
    kernlet_error error;
    check(kernlet_compile(context, "float x[]", "x > 2", NULL, &kernel, &error), &error);

    record_trial(findings, "cpu_trial", "CPU trial", try_search(context, kernel, false, &error),
                 "ran a search");
    char *archs = context_info(context, KERNLET_INFO_ARCHITECTURES);
    if (archs)
        record_trial(findings, "compiler_trial", "compiler trial",
                     try_compiler(kernel, archs, &error), "compiled a search");
    if (kernlet_has_gpu(context))
        record_trial(findings, "gpu_trial", "GPU trial", try_search(context, kernel, true, &error),
                     "ran a search");
    kernlet_text_free(archs);
    kernlet_kernel_destroy(kernel);
}

int command_doctor(const options *given)
{
    kernlet_context *context = open_context(NULL);
    checkup findings = {.report = given->value[OPTION_JSON] ? json_object() : NULL};

    record(&findings, "version", "kernlet", "ok", kernlet_version());
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        char *text = NULL;
        kernlet_error error;
        const bool is_usable = kernlet_info(context, topics[i].topic, &text, &error) == KERNLET_OK;
        record(&findings, topics[i].key, topics[i].label, is_usable ? "ok" : "unavailable",
               is_usable ? text : error.message);
        kernlet_text_free(text);
    }
    run_trials(&findings, context);

    if (findings.report)
        print_json(findings.report);
    kernlet_close(context);
    return findings.has_failed ? EXIT_NO : EXIT_YES;
}
