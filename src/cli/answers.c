/* The commands that run an expression over files, and what each makes of the outcome. */
#include "commands.h"
#include "operation.h"
#include "output.h"
#include "values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static json_t *integers_to_json(const int64_t *values, int32_t count)
{
    json_t *list = json_array();
    for (int32_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(values[i]));
    return list;
}

static json_t *describe_position(const operation *task, int64_t index)
{
    if (index < 0)
        return json_pack("{sn sn}", "index", "coordinates");

    const kernlet_results extents = operation_extents(task);
    int64_t coordinates[KERNLET_MAX_RANK];
    int64_t rest = index;
    for (int32_t axis = extents.rank - 1; axis >= 0; axis--) {
        coordinates[axis] = rest % extents.shape[axis];
        rest /= extents.shape[axis];
    }
    return json_pack("{sI so}", "index", (json_int_t)index, "coordinates",
                     integers_to_json(coordinates, extents.rank));
}

/* ---- Operations that answer with an index, a truth or a count -------------------------------- */

static int give_answer(operation *task, const options *given)
{
    if (given->output_count > 0)
        fail("%s prints its answer; it writes a file only with --axis", given->command);
    int64_t answer = 0;
    task->call.answer = &answer;
    operation_run(task);

    const bool is_truth = task->call.op == KERNLET_OP_ANY || task->call.op == KERNLET_OP_ALL;
    const bool is_count = task->call.op == KERNLET_OP_COUNT;
    const bool is_yes = is_truth || is_count ? answer != 0 : answer >= 0;
    if (given->value[OPTION_JSON])
        operation_print_json(task, is_truth   ? json_pack("{sb}", "answer", is_yes)
                                   : is_count ? json_pack("{sI}", "count", (json_int_t)answer)
                                              : describe_position(task, answer));
    else if (is_truth)
        puts(is_yes ? "true" : "false");
    else if (answer >= 0)
        printf("%" PRId64 "\n", answer);
    else
        puts("none");
    return is_yes ? EXIT_YES : EXIT_NO;
}

/* ---- Operations that fill arrays ------------------------------------------------------------- */

static void check_files(const options *given, const kernlet_results *results)
{
    if (given->output_count > 0 && given->output_count != results->count)
        fail("the expression has %d result%s and there %s %d -o; give one -o for each result",
             results->count, plural(results->count), given->output_count == 1 ? "is" : "are",
             given->output_count);
    int printers = given->value[OPTION_JSON] != NULL;
    for (int i = 0; i < given->output_count; i++)
        printers += is_standard_output(given->outputs[i]);
    if (printers > 1)
        fail("standard output can carry one array or the answer of --json, and no more");
}

static npy_header header_of(const kernlet_results *results, int32_t index)
{
    npy_header header = {.type = results->types[index], .rank = results->rank};
    memcpy(header.shape, results->shape, sizeof header.shape);
    return header;
}

static void run_into(operation *task, const kernlet_arg *outputs, int32_t count)
{
    task->call.outputs = outputs;
    task->call.output_count = count;
    operation_run(task);
    task->call.outputs = NULL;
    task->call.output_count = 0;
}

/* This and print_results() return what --json says of the results. */
static json_t *save_results(operation *task, const options *given, const kernlet_results *results)
{
    kernlet_arg outputs[KERNLET_MAX_ARRAYS];
    json_t *files = json_array();
    for (int32_t i = 0; i < results->count; i++) {
        const npy_header header = header_of(results, i);
        outputs[i] = array_arg(output_create(given->outputs[i], &header));
        char type[KERNLET_TYPE_NAME_SIZE];
        json_array_append_new(files, json_pack("{so ss}", "file", text_to_json(given->outputs[i]),
                                               "type", kernlet_type_name(header.type, type)));
    }
    run_into(task, outputs, results->count);
    outputs_publish();
    return json_pack("{so so}", "outputs", files, "shape",
                     integers_to_json(results->shape, results->rank));
}

static json_t *describe_values(const operation *task, const array *values, int32_t count)
{
    const npy_header *header = &values->header;
    const bool is_position =
        task->call.op == KERNLET_OP_ARGMIN || task->call.op == KERNLET_OP_ARGMAX;
    if (is_position && !task->call.has_axis)
        return describe_position(task, *(const int64_t *)values->data);

    json_t *outputs = json_array();
    for (int32_t i = 0; i < count; i++) {
        char type[KERNLET_TYPE_NAME_SIZE];
        json_array_append_new(outputs, json_pack("{so ss}", header->rank ? "values" : "value",
                                                 values_to_json(&values[i]), "type",
                                                 kernlet_type_name(values[i].header.type, type)));
    }
    return json_pack("{so so}", "outputs", outputs, "shape",
                     integers_to_json(header->shape, header->rank));
}

static json_t *print_results(operation *task, const options *given, const kernlet_results *results)
{
    array *values = allocate((size_t)results->count, sizeof *values);
    kernlet_arg outputs[KERNLET_MAX_ARRAYS];
    for (int32_t i = 0; i < results->count; i++) {
        const npy_header header = header_of(results, i);
        values[i] = array_allocate(&header);
        outputs[i] = array_arg(&values[i]);
    }
    run_into(task, outputs, results->count);

    json_t *description = NULL;
    if (given->value[OPTION_JSON])
        description = describe_values(task, values, results->count);
    else
        values_print(values, results->count);
    for (int32_t i = 0; i < results->count; i++)
        array_release(&values[i]);
    free(values);
    return description;
}

/* A selection with no room only counts, and so tells how long its outputs must be. */
static void count_matches(operation *task, const kernlet_results *results)
{
    kernlet_arg outputs[KERNLET_MAX_ARRAYS];
    for (int32_t i = 0; i < results->count; i++)
        outputs[i] = (kernlet_arg){.kind = KERNLET_ARG_VECTOR, .type = results->types[i]};
    run_into(task, outputs, results->count);
}

static int give_arrays(operation *task, const options *given, kernlet_results *results)
{
    check_files(given, results);
    const bool is_selection =
        task->call.op == KERNLET_OP_WHERE || task->call.op == KERNLET_OP_SELECT;
    int64_t matches = 0;
    if (is_selection) {
        task->call.answer = &matches;
        count_matches(task, results);
        results->shape[0] = matches;
    }

    json_t *description = given->output_count ? save_results(task, given, results)
                                              : print_results(task, given, results);
    if (given->value[OPTION_JSON]) {
        if (is_selection)
            json_object_set_new(description, "count", json_integer(matches));
        operation_print_json(task, description);
    } else {
        json_decref(description);
    }
    return is_selection && matches == 0 ? EXIT_NO : EXIT_YES;
}

int command_operation(const options *given)
{
    operation task = operation_open(given);
    kernlet_results results = operation_results(&task);
    const int status =
        results.count ? give_arrays(&task, given, &results) : give_answer(&task, given);
    operation_close(&task);
    return status;
}

int command_map(const options *given)
{
    if (given->output_count == 0)
        fail("%s needs a file to write: add -o FILE.npy", given->command);
    return command_operation(given);
}
