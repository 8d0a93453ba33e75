/* Values for a kernel's `number` parameters, whose types decide which GPU code it needs. */
#ifndef KERNLET_CLI_SAMPLES_H
#define KERNLET_CLI_SAMPLES_H

#include "number.h"

typedef struct samples {
    int32_t count;     /* Of all the parameters. */
    number *values;    /* By parameter. The type is 0 where there is no value. */
    kernlet_arg *args; /* The same, as operands. */
    int32_t *open;     /* The `number` parameters that are used and have no value yet. */
    int32_t open_count;
} samples;

samples samples_create(const kernlet_kernel *kernel);
samples samples_copy(const samples *set);
void samples_release(samples *set);

/* Returns false if the kernel has no `number` parameter of that name. */
bool samples_set(samples *set, const kernlet_kernel *kernel, const char *name, number value);

/* Makes the i-th open parameter an integer if bit i is set, and otherwise floating. */
void samples_choose(samples *set, uint64_t integers);

kernlet_target samples_target(const samples *set, kernlet_op op, const char *variant,
                              const char *arch);

#endif
