/* One operation over the operands on the command line, on the device that suits it. */
#ifndef KERNLET_CLI_OPERATION_H
#define KERNLET_CLI_OPERATION_H

#include "device.h"
#include "operands.h"
#include "options.h"

typedef struct operation {
    operands inputs;
    kernlet_context *context;
    kernlet_kernel_options settings;
    kernlet_kernel *kernel;
    kernlet_call call; /* The caller adds the outputs and the place for the answer. */
    gpu_copies uploaded;
    bool uses_gpu;
    bool may_fall_back;
    int32_t path;
} operation;

operation operation_open(const options *given);
void operation_close(operation *task);

/* The outputs that the operation needs. */
kernlet_results operation_results(const operation *task);

/* The shape to which the operands broadcast. */
kernlet_results operation_extents(const operation *task);

/* It may run again, with other outputs. */
void operation_run(operation *task);

/* Prints and releases `answer`, with where the operation ran and how it came by its code. */
void operation_print_json(const operation *task, json_t *answer);

#endif
