#include "reliability/workload.h"

#include "reliability/fake_driver.h"

const chore chores[] = {
    {.op = KERNLET_OP_FIND},
    {.op = KERNLET_OP_FIND_LAST},
    {.op = KERNLET_OP_ANY},
    {.op = KERNLET_OP_ALL},
    {.op = KERNLET_OP_MAP},
    {.op = KERNLET_OP_LOAD},
    {.op = KERNLET_OP_COUNT},
    {.op = KERNLET_OP_WHERE},
    {.op = KERNLET_OP_SUM},
    {.op = KERNLET_OP_MIN},
    {.op = KERNLET_OP_MAX},
    {.op = KERNLET_OP_ARGMIN},
    {.op = KERNLET_OP_ARGMAX},
    {.op = KERNLET_OP_SELECT, .has_filter = true},
    {.op = KERNLET_OP_MAX, .has_filter = true},
    {.op = KERNLET_OP_FIND, .has_axis = true},
    {.op = KERNLET_OP_SUM, .has_axis = true},
    {.op = KERNLET_OP_ARGMIN, .has_filter = true, .has_axis = true},
    {.op = KERNLET_OP_MAP, .overlaps = true},
};

const int chore_count = KL_COUNT_OF(chores);

const char *chore_name(const chore *task, char name[64])
{
    snprintf(name, 64, "%s%s%s%s", kernlet_op_name(task->op), task->has_filter ? ", filtered" : "",
             task->has_axis ? ", along an axis" : "", task->overlaps ? ", overlapping" : "");
    return name;
}

kernlet_status chore_compile(kernlet_context *context, bool has_filter, int32_t policy,
                             kernlet_kernel **out_kernel, kernlet_error *error)
{
    const kernlet_kernel_options options = {
        .size = sizeof options, .filter = has_filter ? "x != 3" : NULL, .compile = policy};
    return kernlet_compile(context, "int x[], int limit", "x > limit ? x - limit : 0", &options,
                           out_kernel, error);
}

test_array chore_table(const test_backend *backend, int64_t rows)
{
    int32_t *values = test_allocate(chore_table_bytes(rows));
    for (int64_t i = 0; i < rows * CHORE_COLUMNS; i++)
        values[i] = (int32_t)(i % 8 == 7 ? i * 7919 % 1000 : i % 8);
    const test_array table = test_input(backend, values, chore_table_bytes(rows), 0);
    free(values);
    return table;
}

kernlet_status chore_run(const chore *task, kernlet_kernel *kernel, const chore_operands *operands,
                         kernlet_error *error)
{
    const int64_t shape[] = {operands->rows, CHORE_COLUMNS};
    const kernlet_arg args[] = {test_view(operands->table, 2, shape, NULL),
                                KERNLET_SCALAR(&operands->limit)};
    kernlet_call call = {.size = sizeof call,
                         .op = task->op,
                         .args = args,
                         .arg_count = 2,
                         .stream = operands->stream,
                         .has_axis = task->has_axis,
                         .axis = task->has_axis ? -1 : 0};
    kernlet_results results = {.size = sizeof results};
    const kernlet_status status = kernlet_get_results(kernel, &call, &results, error);
    if (status != KERNLET_OK)
        return status;

    const kernlet_arg output = test_view(task->overlaps ? operands->table + 1 : operands->output,
                                         results.rank, results.shape, NULL);
    call.outputs = results.count > 0 ? &output : NULL;
    call.output_count = results.count;
    if (results.count == 0 || task->op == KERNLET_OP_WHERE || task->op == KERNLET_OP_SELECT) {
        call.answer = operands->answer;
        call.answer_place = operands->answer_place;
    }
    return kernlet_run(kernel, &call, error);
}

bool is_fake_gpu(const test_backend *backend)
{
    char *name = NULL;
    kernlet_info(backend->context, KERNLET_INFO_GPU, &name, NULL);
    const bool is_fake = name && strcmp(name, FAKE_GPU_NAME) == 0;
    kernlet_text_free(name);
    return is_fake;
}
