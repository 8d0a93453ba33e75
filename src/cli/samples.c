#include "samples.h"

#include "report.h"

#include <stdlib.h>
#include <string.h>

static kernlet_parameter parameter_at(const kernlet_kernel *kernel, int32_t index)
{
    kernlet_parameter parameter = {.size = sizeof parameter};
    kernlet_error error;
    check(kernlet_get_parameter(kernel, index, &parameter, &error), &error);
    return parameter;
}

static samples samples_allocate(int32_t count)
{
    return (samples){.count = count,
                     .values = allocate((size_t)count, sizeof(number)),
                     .args = allocate((size_t)count, sizeof(kernlet_arg)),
                     .open = allocate((size_t)count, sizeof(int32_t))};
}

samples samples_create(const kernlet_kernel *kernel)
{
    samples set = samples_allocate(kernlet_parameter_count(kernel));
    for (int32_t i = 0; i < set.count; i++) {
        const kernlet_parameter parameter = parameter_at(kernel, i);
        if (parameter.type == KERNLET_NUMBER && parameter.is_used)
            set.open[set.open_count++] = i;
    }
    return set;
}

void samples_release(samples *set)
{
    free(set->open);
    free(set->args);
    free(set->values);
}

static void assign(samples *set, int32_t index, number value)
{
    set->values[index] = value;
    set->args[index] = number_arg(&set->values[index]);
}

samples samples_copy(const samples *set)
{
    samples copy = samples_allocate(set->count);
    for (int32_t i = 0; i < set->count; i++)
        if (set->values[i].type)
            assign(&copy, i, set->values[i]);
    copy.open_count = set->open_count;
    memcpy(copy.open, set->open, (size_t)set->open_count * sizeof *set->open);
    return copy;
}

bool samples_set(samples *set, const kernlet_kernel *kernel, const char *name, number value)
{
    for (int32_t i = 0; i < set->count; i++) {
        const kernlet_parameter parameter = parameter_at(kernel, i);
        if (parameter.type != KERNLET_NUMBER || strcmp(parameter.name, name) != 0)
            continue;
        assign(set, i, value);
        int32_t kept = 0;
        for (int32_t j = 0; j < set->open_count; j++)
            if (set->open[j] != i)
                set->open[kept++] = set->open[j];
        set->open_count = kept;
        return true;
    }
    return false;
}

void samples_choose(samples *set, uint64_t integers)
{
    /* Ordinary values that differ, so that such as `1 / (high - low)` is ordinary too. */
    for (int32_t i = 0; i < set->open_count; i++, integers >>= 1)
        assign(set, set->open[i],
               integers & 1 ? number_from_integer(3 + 2 * i) : number_from_real(0.7 / (i + 1)));
}

kernlet_target samples_target(const samples *set, kernlet_op op, const char *variant,
                              const char *arch)
{
    return (kernlet_target){.size = sizeof(kernlet_target),
                            .op = op,
                            .variant = variant,
                            .arch = arch,
                            .args = set->args,
                            .arg_count = set->count};
}
