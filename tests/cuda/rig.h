/* What a host application would do with CUDA itself. A failure ends the test. */
#ifndef TEST_RIG_H
#define TEST_RIG_H

#include "cuda/driver.h"
#include "support/support.h"

/* Calls any function of the driver, by its symbol, with integer and pointer arguments. */
#define RIG_TRY(symbol, ...) rig_call(symbol, (const uintptr_t[6]){__VA_ARGS__})
#define RIG(symbol, ...) assert_int_equal(RIG_TRY(symbol, __VA_ARGS__), 0)
#define PTR(pointer) ((uintptr_t)(pointer))
cu_result rig_call(const char *symbol, const uintptr_t arguments[6]);

/* Makes the first GPU's primary context current. */
cu_context rig_enter(void);

/* A stream that the legacy stream does not order. */
cu_stream rig_stream(void);

/* Keeps the stream busy for a third of a second. */
void rig_delay(cu_stream stream);

/* In the global mode, which is the strictest. Ending gives a graph that is ready to launch. */
void rig_begin_capture(cu_stream stream);
void *rig_end_capture(cu_stream stream);

/* Compiles for "sm_90", or "compute_90" for PTX. NULL means the GPU. Release the result. */
kl_buffer rig_compile(const test_backend *backend, const char *source, const char *arch);

/* Queues the source's kernel `entry`, which stays loaded. */
void rig_launch(const test_backend *backend, const char *source, unsigned blocks, void **arguments,
                cu_stream stream);

enum { RIG_THREADS = 32 };

/* A search over one vector, whose answer goes to `answer` on the GPU. */
kernlet_status rig_queue_search(kernlet_kernel *kernel, kernlet_op op, kernlet_arg arg,
                                cu_stream stream, void *answer, kernlet_error *error);

/* `count` i32 zeros, with a 1 at `position`. */
test_array rig_one_at(const test_backend *backend, int64_t count, int64_t position);

int rig_occurrences(const char *text, const char *part);

#endif
