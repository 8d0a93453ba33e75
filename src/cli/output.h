/* Output files. Each is built under a temporary name, so a failure leaves the old file as it was.
 */
#ifndef KERNLET_CLI_OUTPUT_H
#define KERNLET_CLI_OUTPUT_H

#include "array.h"

/* Whether `path` is "-" or another name for standard output. */
bool is_standard_output(const char *path);

/* Gives an array to fill. It lives until outputs_publish(). */
const array *output_create(const char *path, const npy_header *header);

/* Gives every output its name, once all of them are complete. */
void outputs_publish(void);

/* Makes a failure or a fatal signal remove the temporaries. Call it first. */
void outputs_guard(void);

#endif
