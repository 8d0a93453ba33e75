/* The commands that run an expression over files: the searches, map and load. */
#include "commands.h"
#include "device.h"
#include "operands.h"
#include "output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct operation {
    operands inputs;
    kernlet_context *context;
    kernlet_kernel *kernel;
    kernlet_call call;
    bool may_fall_back;
    bool ran_on_gpu;
} operation;

static operation operation_open(const options *given)
{
    const kernlet_op op = op_from_name(given->command);
    const char *device = given->value[OPTION_DEVICE];
    const kernlet_kernel_options settings = {
        .size = sizeof settings, .math = options_math(given), .results = given->value[OPTION_TYPE]};

    operation task = {.inputs = operands_read(op, given->words, given->word_count),
                      .context = open_context(device),
                      .may_fall_back = !device || strcmp(device, "auto") == 0};
    kernlet_error error;
    check(kernlet_compile(task.context, task.inputs.parameters, task.inputs.expression, &settings,
                          &task.kernel, &error),
          &error);
    task.call = (kernlet_call){.size = sizeof task.call,
                               .op = op,
                               .args = task.inputs.args,
                               .arg_count = task.inputs.count};
    return task;
}

static void operation_close(operation *task)
{
    kernlet_kernel_destroy(task->kernel);
    kernlet_close(task->context);
    operands_release(&task->inputs);
}

/* As opposed to a fault in the request, which the CPU would refuse too. */
static bool is_gpu_trouble(kernlet_status status)
{
    return status == KERNLET_ERROR_MEMORY || status == KERNLET_ERROR_DEVICE ||
           status == KERNLET_ERROR_COMPILE || status == KERNLET_ERROR_NOT_CACHED;
}

static void operation_run(operation *task)
{
    kernlet_error error;
    if (kernlet_has_gpu(task->context)) {
        const kernlet_status status = run_on_gpu(task->context, task->kernel, &task->call, &error);
        task->ran_on_gpu = status == KERNLET_OK;
        if (task->ran_on_gpu)
            return;
        if (!task->may_fall_back || !is_gpu_trouble(status))
            fail_with(NULL, &error);
        fprintf(stderr, "kernlet: running on the CPU: %s\n", error.message);
    }
    check(kernlet_run(task->kernel, &task->call, &error), &error);
}

static json_t *integers_to_json(const int64_t *values, int32_t count)
{
    json_t *list = json_array();
    for (int32_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(values[i]));
    return list;
}

/* Prints `answer`, with where the operation ran and how it came by its code. */
static void print_with_device(const operation *task, json_t *answer)
{
    const kernlet_stats stats = context_stats(task->context);
    char *model =
        context_info(task->context, task->ran_on_gpu ? KERNLET_INFO_GPU : KERNLET_INFO_CPU);
    json_t *report = json_pack("{ss}", "op", kernlet_op_name(task->call.op));
    json_object_update_new(report, answer);
    json_object_update_new(
        report, json_pack("{ss so sI sI}", "device", task->ran_on_gpu ? "cuda" : "cpu",
                          "device_name", text_to_json(model), "compiles",
                          (json_int_t)stats.compiles, "cache_hits", (json_int_t)stats.disk_hits));
    print_json(report);
    kernlet_text_free(model);
}

static kernlet_results results_of(kernlet_kernel *kernel, const operands *inputs)
{
    const kernlet_call call = {.size = sizeof call,
                               .op = KERNLET_OP_MAP,
                               .args = inputs->args,
                               .arg_count = inputs->count};
    kernlet_results results = {.size = sizeof results};
    kernlet_error error;
    check(kernlet_get_results(kernel, &call, &results, &error), &error);
    return results;
}

static json_t *describe_match(const operation *task, int64_t index)
{
    if (index < 0)
        return json_pack("{sn sn}", "index", "coordinates");

    /* Only the shape is wanted, and a predicate need not have a type that can be stored. */
    const kernlet_kernel_options as_truth = {.size = sizeof as_truth, .results = "bool"};
    kernlet_kernel *kernel = NULL;
    kernlet_error error;
    check(kernlet_compile(task->context, task->inputs.parameters, task->inputs.expression,
                          &as_truth, &kernel, &error),
          &error);
    const kernlet_results results = results_of(kernel, &task->inputs);
    kernlet_kernel_destroy(kernel);

    int64_t coordinates[KERNLET_MAX_RANK];
    int64_t rest = index;
    for (int32_t axis = results.rank - 1; axis >= 0; axis--) {
        coordinates[axis] = rest % results.shape[axis];
        rest /= results.shape[axis];
    }
    return json_pack("{sI so}", "index", (json_int_t)index, "coordinates",
                     integers_to_json(coordinates, results.rank));
}

int command_search(const options *given)
{
    operation task = operation_open(given);
    int64_t answer = 0;
    task.call.answer = &answer;
    operation_run(&task);

    const bool is_truth = task.call.op == KERNLET_OP_ANY || task.call.op == KERNLET_OP_ALL;
    const bool is_yes = is_truth ? answer != 0 : answer >= 0;
    if (given->value[OPTION_JSON])
        print_with_device(&task, is_truth ? json_pack("{sb}", "answer", is_yes)
                                          : describe_match(&task, answer));
    else if (is_truth)
        puts(is_yes ? "true" : "false");
    else if (is_yes)
        printf("%" PRId64 "\n", answer);
    else
        puts("none");
    operation_close(&task);
    return is_yes ? EXIT_YES : EXIT_NO;
}

static json_t *describe_outputs(const options *given, const kernlet_results *results)
{
    json_t *files = json_array();
    for (int32_t i = 0; i < results->count; i++) {
        char type[KERNLET_TYPE_NAME_SIZE];
        json_array_append_new(files, json_pack("{so ss}", "file", text_to_json(given->outputs[i]),
                                               "type", kernlet_type_name(results->types[i], type)));
    }
    return json_pack("{so so}", "outputs", files, "shape",
                     integers_to_json(results->shape, results->rank));
}

int command_map(const options *given)
{
    if (given->output_count == 0)
        fail("%s needs a file to write: add -o FILE.npy", given->command);
    int printers = given->value[OPTION_JSON] != NULL;
    for (int i = 0; i < given->output_count; i++)
        printers += is_standard_output(given->outputs[i]);
    if (printers > 1)
        fail("standard output can carry one array or the answer of --json, and no more");

    operation task = operation_open(given);
    const kernlet_results results = results_of(task.kernel, &task.inputs);
    if (results.count != given->output_count)
        fail("the expression has %d result%s and there %s %d -o; give one -o for each result",
             results.count, plural(results.count), given->output_count == 1 ? "is" : "are",
             given->output_count);

    kernlet_arg outputs[KERNLET_MAX_ARRAYS];
    npy_header header = {.rank = results.rank};
    memcpy(header.shape, results.shape, sizeof header.shape);
    for (int32_t i = 0; i < results.count; i++) {
        header.type = results.types[i];
        outputs[i] = array_arg(output_create(given->outputs[i], &header));
    }
    task.call.outputs = outputs;
    task.call.output_count = results.count;
    operation_run(&task);
    outputs_publish();

    if (given->value[OPTION_JSON])
        print_with_device(&task, describe_outputs(given, &results));
    operation_close(&task);
    return EXIT_YES;
}
