/* The elements of dense, row-major arrays as text, each with the digits that identify it. */
#ifndef KERNLET_CLI_VALUES_H
#define KERNLET_CLI_VALUES_H

#include "array.h"
#include "report.h"

/* Prints arrays of one shape side by side: a line for each element, and tabs between them. */
void values_print(const array *columns, int32_t count);

/* A flat list; or, for an array of rank 0, its value. */
json_t *values_to_json(const array *values);

#endif
