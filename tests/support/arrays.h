/* Memory on either back end. A failure to allocate or copy ends the test. */
#ifndef TEST_ARRAYS_H
#define TEST_ARRAYS_H

#include "support/runner.h"

enum { TEST_GUARD_BYTE = 0xa5 };

typedef struct test_array {
    kernlet_context *context;
    char *data;
    int64_t bytes;
    int64_t before, after; /* Guard bytes around the data, in the same allocation. */
} test_array;

/*
 * A copy of `values` that starts `offset` bytes into an allocation and ends exactly where the
 * allocation does, so that a sanitizer sees a read past it.
 */
test_array test_input(const test_backend *backend, const void *values, int64_t bytes,
                      int64_t offset);

/* Starts `offset` bytes past an aligned address. It and its surroundings hold TEST_GUARD_BYTE. */
test_array test_output(const test_backend *backend, int64_t bytes, int64_t offset);

/* An input of zeros, made without a host array of that size. */
test_array test_zeros(const test_backend *backend, int64_t bytes, int64_t offset);

/* Positions count bytes from the start of the data. */
void test_fill(const test_array *array, int64_t position, int64_t bytes, int value);
void test_write(const test_array *array, int64_t position, const void *values, int64_t bytes);
void test_read(const test_array *array, int64_t position, void *values, int64_t bytes);

/* Reads all the data. Reports, and returns false, if a guard byte has changed. */
bool test_fetch(const test_array *array, void *values, const char *what);

/* Reports the first byte, guards included, that is not as expected. */
bool test_holds(const test_array *array, const void *expected, const char *what);

/* Reports unless an output still holds only TEST_GUARD_BYTE. */
bool test_is_untouched(const test_array *array, const char *what);

void test_release(test_array *array);

/* Operands that take their parameter's type. `strides` are in bytes, or NULL. */
static inline kernlet_arg test_vector(const void *data, int64_t length)
{
    return (kernlet_arg)KERNLET_ARRAY(data, length);
}

static inline kernlet_arg test_view(const void *data, int32_t rank, const int64_t *shape,
                                    const int64_t *strides)
{
    return (kernlet_arg)KERNLET_VIEW(data, rank, shape, strides);
}

#endif
