/* Contexts, and running host arrays on a GPU. */
#ifndef KERNLET_CLI_DEVICE_H
#define KERNLET_CLI_DEVICE_H

#include "kernlet.h"

/* NULL is "auto". */
kernlet_context *open_context(const char *device);

/* NULL if that part of the installation cannot be used. Release with kernlet_text_free(). */
char *context_info(kernlet_context *context, int32_t topic);

kernlet_stats context_stats(kernlet_context *context);

/* Runs a call whose arrays are dense host memory: copies them over, and the outputs back. */
kernlet_status run_on_gpu(kernlet_context *context, kernlet_kernel *kernel,
                          const kernlet_call *call, kernlet_error *error);

#endif
