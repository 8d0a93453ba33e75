/* The part of the CUDA Driver API that kernlet uses, loaded at run time. */
#ifndef KL_CUDA_DRIVER_H
#define KL_CUDA_DRIVER_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* The struct tags are cuda.h's, so that a test can hold each prototype against the real one. */
typedef unsigned cu_result;
typedef unsigned long long cu_address;
typedef struct CUctx_st *cu_context;
typedef struct CUevent_st *cu_event;
typedef struct CUfunc_st *cu_function;
typedef struct CUgraph_st *cu_graph;
typedef struct CUgraphNode_st *cu_graph_node;
typedef struct CUkern_st *cu_kernel;
typedef struct CUlib_st *cu_library;
typedef struct CUstream_st *cu_stream;
typedef struct CUuserObject_st *cu_user_object;
struct CUDA_MEMCPY2D_st;

typedef struct cu_rectangle_side {
    size_t x, y;
    unsigned memory_type;
    void *host;
    cu_address device;
    void *array;
    size_t pitch;
} cu_rectangle_side;

/* Laid out as struct CUDA_MEMCPY2D_st. */
typedef struct cu_rectangle_copy {
    cu_rectangle_side from, to;
    size_t width, height;
} cu_rectangle_copy;

/* Each is cuda.h's name, after KL_. */
#define KL_CUDA_CONSTANTS(X)                                                                       \
    X(CUDA_SUCCESS, 0)                                                                             \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                                               \
    X(CUDA_ERROR_NOT_READY, 600)                                                                   \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                             \
    X(CUDA_ERROR_NOT_PERMITTED, 800)                                                               \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                  \
    X(CU_GRAPH_USER_OBJECT_MOVE, 1)                                                                \
    X(CU_MEMHOSTALLOC_PORTABLE, 1)                                                                 \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                                \
    X(CU_MEMORYTYPE_HOST, 1)                                                                       \
    X(CU_MEMORYTYPE_UNIFIED, 4)                                                                    \
    X(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                                             \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                         \
    X(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                                                           \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                                          \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                                      \
    X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                                                   \
    X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                                         \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                           \
    X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                                                            \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, 1)

#define KL_DECLARE_CONSTANT(name, value) KL_##name = (value),
enum { KL_CUDA_CONSTANTS(KL_DECLARE_CONSTANT) };

/* X(name, the version of the prototype that CUDA 12.0 serves, parameters) */
/* clang-format off */
#define KL_CUDA_FUNCTIONS(X) \
    X(cuCtxGetCurrent, 4000, (cu_context *)) \
    X(cuCtxGetDevice, 2000, (int *)) \
    X(cuCtxGetId, 12000, (cu_context, unsigned long long *)) \
    X(cuCtxPopCurrent, 4000, (cu_context *)) \
    X(cuCtxPushCurrent, 4000, (cu_context)) \
    X(cuCtxSynchronize, 2000, (void)) \
    X(cuDeviceGetAttribute, 2000, (int *, unsigned, int)) \
    X(cuDeviceGetCount, 2000, (int *)) \
    X(cuDeviceGetName, 2000, (char *, int, int)) \
    X(cuDevicePrimaryCtxRetain, 7000, (cu_context *, int)) \
    X(cuDriverGetVersion, 2020, (int *)) \
    X(cuEventCreate, 2000, (cu_event *, unsigned)) \
    X(cuEventDestroy, 4000, (cu_event)) \
    X(cuEventRecord, 2000, (cu_event, cu_stream)) \
    X(cuGetErrorString, 6000, (cu_result, const char **)) \
    X(cuGraphRetainUserObject, 11030, (cu_graph, cu_user_object, unsigned, unsigned)) \
    X(cuInit, 2000, (unsigned)) \
    X(cuKernelGetFunction, 12000, (cu_function *, cu_kernel)) \
    X(cuLaunchKernel, 4000, (cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, \
                             unsigned, unsigned, cu_stream, void **, void **)) \
    X(cuLibraryGetKernel, 12000, (cu_kernel *, cu_library, const char *)) \
    X(cuLibraryLoadData, 12000, (cu_library *, const void *, unsigned *, void **, unsigned, \
                                 unsigned *, void **, unsigned)) \
    X(cuLibraryUnload, 12000, (cu_library)) \
    X(cuMemAlloc, 3020, (cu_address *, size_t)) \
    X(cuMemAllocAsync, 11020, (cu_address *, size_t, cu_stream)) \
    X(cuMemFree, 3020, (cu_address)) \
    X(cuMemFreeAsync, 11020, (cu_address, cu_stream)) \
    X(cuMemFreeHost, 2000, (void *)) \
    X(cuMemHostAlloc, 2020, (void **, size_t, unsigned)) \
    X(cuMemcpy2DAsync, 3020, (const struct CUDA_MEMCPY2D_st *, cu_stream)) \
    X(cuMemcpyAsync, 4000, (cu_address, cu_address, size_t, cu_stream)) \
    X(cuMemsetD8Async, 3020, (cu_address, unsigned char, size_t, cu_stream)) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, (int *, cu_function, int, size_t)) \
    X(cuPointerGetAttributes, 7000, (unsigned, unsigned *, void **, cu_address)) \
    X(cuStreamCreate, 2000, (cu_stream *, unsigned)) \
    X(cuStreamDestroy, 4000, (cu_stream)) \
    X(cuStreamGetCaptureInfo, 11030, (cu_stream, unsigned *, uint64_t *, cu_graph *, \
                                      const cu_graph_node **, size_t *)) \
    X(cuStreamGetCtx, 9020, (cu_stream, cu_context *)) \
    X(cuStreamGetId, 12000, (cu_stream, unsigned long long *)) \
    X(cuStreamQuery, 2000, (cu_stream)) \
    X(cuStreamSynchronize, 2000, (cu_stream)) \
    X(cuStreamWaitEvent, 3020, (cu_stream, cu_event, unsigned)) \
    X(cuThreadExchangeStreamCaptureMode, 10010, (unsigned *)) \
    X(cuUserObjectCreate, 11030, (cu_user_object *, void *, void (*)(void *), unsigned, unsigned)) \
    X(cuUserObjectRelease, 11030, (cu_user_object, unsigned))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declarator. */
#define KL_DECLARE_FUNCTION(name, version, parameters) cu_result(*name) parameters;
typedef struct kl_driver {
    KL_CUDA_FUNCTIONS(KL_DECLARE_FUNCTION)
} kl_driver;

/* Filled once kl_driver_load() has returned true. */
extern kl_driver kl_cu;

/* Loads the driver, once for the process, without initialising CUDA. */
bool kl_driver_load(void);

/* Loads the driver and initialises CUDA, or says why there is no GPU to use. */
kernlet_status kl_driver_start(kernlet_error *error);

/* Whether this process was forked from one that had initialised CUDA. Then no call is allowed. */
bool kl_driver_is_inherited(void);

void kl_driver_describe(cu_result result, const char *doing, kernlet_error *error);

/* `doing` completes "CUDA failed while ...". */
static inline kernlet_status kl_checked(cu_result result, const char *doing, kernlet_error *error)
{
    if (result == KL_CUDA_SUCCESS)
        return KERNLET_OK;
    kl_driver_describe(result, doing, error);
    return result == KL_CUDA_ERROR_OUT_OF_MEMORY ? KERNLET_ERROR_MEMORY : KERNLET_ERROR_DEVICE;
}

/*
 * While any thread captures a graph, the driver refuses calls such as allocation, and spoils that
 * capture, unless the calling thread has declared them safe. Bracket such calls with these two.
 */
unsigned kl_capture_relax(void);
void kl_capture_restore(unsigned mode);

#endif
