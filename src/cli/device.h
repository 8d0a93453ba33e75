/* Contexts, and running host arrays on a GPU. */
#ifndef KERNLET_CLI_DEVICE_H
#define KERNLET_CLI_DEVICE_H

#include "kernlet.h"

/* NULL is "auto". */
kernlet_context *open_context(const char *device);

/* NULL if that part of the installation cannot be used. Release with kernlet_text_free(). */
char *context_info(kernlet_context *context, int32_t topic);

kernlet_stats context_stats(kernlet_context *context);

/* Operands whose arrays lie on the GPU. It starts as zeros. */
typedef struct gpu_copies {
    kernlet_arg *args;
    int32_t count;
} gpu_copies;

void gpu_copies_release(kernlet_context *context, gpu_copies *copies);

/*
 * Runs a call whose arrays are dense host memory, and copies the outputs back. The first call
 * fills `inputs`, for later ones with the same arguments to use.
 */
kernlet_status run_on_gpu(kernlet_context *context, kernlet_kernel *kernel,
                          const kernlet_call *call, gpu_copies *inputs, kernlet_error *error);

#endif
