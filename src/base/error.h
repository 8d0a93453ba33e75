/* Describing a failure where it happens. */
#ifndef KL_BASE_ERROR_H
#define KL_BASE_ERROR_H

#include "kernlet.h"

/* Fills `error`, if there is one. A message that is too long is cut between characters. */
void kl_describe(kernlet_error *error, kernlet_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* Describes the failure and yields `status`. A macro, so that analysers see which value. */
#define KL_FAIL(error, status, ...) (kl_describe((error), (status), __VA_ARGS__), (status))

#define KL_OUT_OF_MEMORY(error) KL_FAIL((error), KERNLET_ERROR_MEMORY, "out of host memory")

/* Passes a failure on, from a function that has nothing to release. */
#define KL_TRY(call)                                                                               \
    do {                                                                                           \
        const kernlet_status tried = (call);                                                       \
        if (tried != KERNLET_OK)                                                                   \
            return tried;                                                                          \
    } while (0)

#endif
