/*
 * A stand-in for libcuda.so.1 that fails on request and counts what is held. It runs no kernel, so
 * its answers mean nothing. Its device memory cannot be touched, as real device memory cannot.
 */
#ifndef TEST_RELIABILITY_FAKE_DRIVER_H
#define TEST_RELIABILITY_FAKE_DRIVER_H

#include "kernlet.h"

#include <stddef.h>

#define FAKE_GPU_NAME "fake GPU"

/* Call number `position` from now, and that alone, returns `result`. 0 for none. */
KERNLET_API void fake_driver_fail(int position, unsigned result);

/* The function that failed since fake_driver_fail(), or NULL. */
KERNLET_API const char *fake_driver_victim(void);

/* Allocations, libraries, streams and events that have not been released. */
KERNLET_API int fake_driver_held(void);

/* Whether this thread's current context and capture mode are as they began, and nothing has been
 * released twice or launched after it was unloaded. */
KERNLET_API int fake_driver_is_in_order(void);

/* Device memory for the test's own arrays. It is not counted, and lasts as long as the process. */
KERNLET_API void *fake_driver_array(size_t bytes);

/* A stream that is always capturing, and the end of the graph that it has captured so far. */
KERNLET_API void *fake_driver_capturing_stream(void);
KERNLET_API void fake_driver_destroy_graph(void);

#endif
