#include "operation.h"

#include <string.h>

static int32_t axis_of(const char *text)
{
    number axis;
    if (number_parse(text, &axis) != NUMBER_READ || axis.type != KERNLET_I32)
        fail("--axis is one integer, such as 0 for the first axis or -1 for the last, not '%s'",
             text);
    return axis.as.i32;
}

static void make_kernel(operation *task)
{
    kernlet_kernel_destroy(task->kernel);
    kernlet_error error;
    check(kernlet_compile(task->context, task->inputs.parameters, task->inputs.expression,
                          &task->settings, &task->kernel, &error),
          &error);
}

/* Operands may go unused, so `axis=1` would silently give the answer over everything. */
static void refuse_options_among_operands(const kernlet_kernel *kernel)
{
    for (int32_t i = 0; i < kernlet_parameter_count(kernel); i++) {
        kernlet_parameter parameter = {.size = sizeof parameter};
        kernlet_error error;
        check(kernlet_get_parameter(kernel, i, &parameter, &error), &error);
        if (!parameter.is_used && is_option_name(parameter.name))
            fail("the expression does not use the operand %s; for the option, write --%s",
                 parameter.name, parameter.name);
    }
}

/* Starting CUDA takes about as long as the CPU needs for a few operations on so many elements. */
static bool repays_gpu(const operation *task)
{
    const kernlet_results extents = operation_extents(task);
    double elements = 1;
    for (int32_t axis = 0; axis < extents.rank; axis++)
        elements *= (double)extents.shape[axis];
    return elements >= 1 << 28;
}

operation operation_open(const options *given)
{
    const kernlet_op op = op_from_name(given->command);
    const char *device = given->value[OPTION_DEVICE];
    const char *axis = given->value[OPTION_AXIS];
    operation task = {.settings = options_for_kernel(given),
                      .inputs = operands_read(op, given->words, given->word_count),
                      .context = open_context(device),
                      .may_fall_back = !device || strcmp(device, "auto") == 0};
    make_kernel(&task);
    refuse_options_among_operands(task.kernel);
    task.call = (kernlet_call){.size = sizeof task.call,
                               .op = op,
                               .args = task.inputs.args,
                               .arg_count = task.inputs.count,
                               .has_axis = axis != NULL,
                               .axis = axis ? axis_of(axis) : 0};
    const bool asks_for_gpu =
        !task.may_fall_back || given->value[OPTION_MATH] || given->value[OPTION_COMPILE];
    task.uses_gpu = (asks_for_gpu || repays_gpu(&task)) && kernlet_has_gpu(task.context);
    return task;
}

void operation_close(operation *task)
{
    gpu_copies_release(task->context, &task->uploaded);
    kernlet_kernel_destroy(task->kernel);
    kernlet_close(task->context);
    operands_release(&task->inputs);
}

static kernlet_results results_of(kernlet_kernel *kernel, const kernlet_call *call)
{
    kernlet_results results = {.size = sizeof results};
    kernlet_error error;
    check(kernlet_get_results(kernel, call, &results, &error), &error);
    return results;
}

kernlet_results operation_results(const operation *task)
{
    return results_of(task->kernel, &task->call);
}

kernlet_results operation_extents(const operation *task)
{
    /* Unused arrays broadcast too, so any map of the same parameters has that shape. */
    kernlet_kernel *kernel = NULL;
    kernlet_error error;
    check(kernlet_compile(task->context, task->inputs.parameters, "0", NULL, &kernel, &error),
          &error);
    const kernlet_call map = {.size = sizeof map,
                              .op = KERNLET_OP_MAP,
                              .args = task->inputs.args,
                              .arg_count = task->inputs.count};
    const kernlet_results results = results_of(kernel, &map);
    kernlet_kernel_destroy(kernel);
    return results;
}

/* As opposed to a fault in the request, which the CPU would refuse too. */
static bool is_gpu_trouble(kernlet_status status)
{
    return status == KERNLET_ERROR_MEMORY || status == KERNLET_ERROR_DEVICE ||
           status == KERNLET_ERROR_COMPILE || status == KERNLET_ERROR_NOT_CACHED;
}

static kernlet_status try_gpu(operation *task, kernlet_error *error)
{
    const kernlet_status status =
        run_on_gpu(task->context, task->kernel, &task->call, &task->uploaded, error);
    if (status != KERNLET_ERROR_NOT_CACHED || task->settings.compile != KERNLET_COMPILE_DEFAULT)
        return status;

    /* There is no compiler to wait for, but the evaluator may serve. */
    task->settings.compile = KERNLET_COMPILE_BACKGROUND;
    make_kernel(task);
    return run_on_gpu(task->context, task->kernel, &task->call, &task->uploaded, error);
}

void operation_run(operation *task)
{
    kernlet_error error;
    if (task->uses_gpu) {
        const kernlet_status status = try_gpu(task, &error);
        task->uses_gpu = status == KERNLET_OK;
        if (!task->uses_gpu && !(task->may_fall_back && is_gpu_trouble(status)))
            fail_with(NULL, &error);
        if (!task->uses_gpu)
            fprintf(stderr, "kernlet: running on the CPU: %s\n", error.message);
    }
    if (!task->uses_gpu)
        check(kernlet_run(task->kernel, &task->call, &error), &error);
    task->path = kernlet_last_path();
}

void operation_print_json(const operation *task, json_t *answer)
{
    static const char *const path_names[] = {[KERNLET_PATH_NONE] = NULL,
                                             [KERNLET_PATH_CPU] = "cpu",
                                             [KERNLET_PATH_COMPILED] = "compiled",
                                             [KERNLET_PATH_EVALUATOR] = "evaluator"};

    const kernlet_stats stats = context_stats(task->context);
    char *model = context_info(task->context, task->uses_gpu ? KERNLET_INFO_GPU : KERNLET_INFO_CPU);
    json_t *report = json_pack("{ss}", "op", kernlet_op_name(task->call.op));
    json_object_update_new(report, answer);
    json_object_update_new(report,
                           json_pack("{ss so ss? sI sI}", "device", task->uses_gpu ? "cuda" : "cpu",
                                     "device_name", text_to_json(model), "path",
                                     path_names[task->path], "compiles", (json_int_t)stats.compiles,
                                     "cache_hits", (json_int_t)stats.disk_hits));
    print_json(report);
    kernlet_text_free(model);
}
