#include "reliability/fake_driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"
#include "cuda/driver.h"
#include "launch.h"

enum { INVALID_VALUE = 1, MEMORY_TYPE_DEVICE = 2, MAX_OBJECTS = 4096 };

typedef enum kind { UNUSED, ARRAY, DEVICE_MEMORY, HOST_MEMORY, HANDLE, GRAPH_OBJECT } kind;

/* A handle is the address of one of these. */
typedef struct object {
    kind is;
    char *start;
    size_t bytes;
    unsigned long long id;
    void (*release)(void *);
} object;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static object objects[MAX_OBJECTS];
static size_t object_count;
static unsigned long long latest_id;
static char the_context, the_graph, the_capturing_stream;

static atomic_int countdown;
static atomic_uint planned_result;
static _Atomic(const char *) victim;
static atomic_bool was_misused;
static _Thread_local int context_depth;
static _Thread_local unsigned capture_mode;

static cu_result fate(const char *function)
{
    if (countdown <= 0 || atomic_fetch_sub(&countdown, 1) != 1)
        return KL_CUDA_SUCCESS;
    victim = function;
    return planned_result;
}

/* A call that acquires something fails before it does so; one that releases, after. */
#define FATE fate(__func__ + sizeof "fake")
#define MAY_FAIL                                                                                   \
    do {                                                                                           \
        const cu_result planned = FATE;                                                            \
        if (planned != KL_CUDA_SUCCESS)                                                            \
            return planned;                                                                        \
    } while (0)
#define GIVE(place, value)                                                                         \
    MAY_FAIL;                                                                                      \
    *(place) = (value);                                                                            \
    return KL_CUDA_SUCCESS

static void *create(object made)
{
    if (made.bytes > 0) {
        made.start = mmap(NULL, made.bytes, made.is == HOST_MEMORY ? PROT_READ | PROT_WRITE : 0,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    pthread_mutex_lock(&lock);
    object *slot = objects;
    while (slot->is != UNUSED)
        slot++;
    if (made.start == MAP_FAILED || slot == &objects[MAX_OBJECTS - 1])
        abort();
    object_count = (size_t)kl_max((int64_t)object_count, slot + 1 - objects);
    made.id = ++latest_id;
    *slot = made;
    pthread_mutex_unlock(&lock);
    return made.bytes > 0 ? (void *)made.start : slot;
}

/* The object that a handle or any address within it stands for; UNUSED if there is none. */
static object look_up(const void *handle, bool removes)
{
    object found = {0};
    pthread_mutex_lock(&lock);
    for (object *next = objects; next < objects + object_count && !found.is; next++) {
        if (next->is &&
            (next == handle || (uintptr_t)handle - (uintptr_t)next->start < next->bytes)) {
            found = *next;
            next->is = removes ? UNUSED : next->is;
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static cu_result destroy(const void *handle, kind expected, cu_result result)
{
    const object gone = look_up(handle, true);
    if (gone.is != expected)
        was_misused = true;
    if (gone.bytes > 0)
        munmap(gone.start, gone.bytes);
    if (gone.release)
        gone.release(gone.start);
    return result;
}

static void *new_handle(void) { return create((object){.is = HANDLE}); }

static cu_address new_memory(size_t bytes)
{
    return (uintptr_t)create((object){.is = DEVICE_MEMORY, .bytes = bytes});
}

/* Reports as a kernel would that found nothing: by its ticket, or else by a word for each block. */
static void send_mail(const kl_receipt *receipt, unsigned blocks)
{
    kl_mailbox *mailbox = receipt->mailbox;
    if (look_up(mailbox, false).is != HOST_MEMORY)
        return;
    if (receipt->ticket > 0)
        __atomic_store_n(&mailbox->ticket, receipt->ticket, __ATOMIC_RELEASE);
    for (unsigned i = 0; receipt->ticket == 0 && i < (receipt->scratch ? 1 : blocks); i++)
        __atomic_store_n(&mailbox->words[i], 1, __ATOMIC_RELEASE);
}

static cu_result launch(cu_function function, unsigned blocks, unsigned threads, cu_stream stream,
                        void **arguments, cu_result result)
{
    if (look_up(function, false).is != HANDLE || blocks == 0 || threads == 0 || context_depth == 0)
        was_misused = true;
    if (result == KL_CUDA_SUCCESS && stream != (cu_stream)&the_capturing_stream)
        send_mail(&((const kl_mission *)arguments[3])->receipt, blocks);
    return result;
}

/* ---- The driver's functions. Any other only succeeds or fails. --------------------------------
 */

/* NOLINTBEGIN(misc-unused-parameters): the prototypes are the driver's. */

static cu_result fake_cuCtxGetCurrent(cu_context *context)
{
    GIVE(context, context_depth > 0 ? (cu_context)&the_context : NULL);
}

static cu_result fake_cuCtxGetDevice(int *device) { GIVE(device, 0); }
static cu_result fake_cuDeviceGetCount(int *count) { GIVE(count, 1); }
static cu_result fake_cuDriverGetVersion(int *version) { GIVE(version, 13000); }

static cu_result fake_cuCtxGetId(cu_context context, unsigned long long *id) { GIVE(id, 1); }

static cu_result fake_cuCtxPushCurrent(cu_context context)
{
    GIVE(&context_depth, context_depth + 1);
}

static cu_result fake_cuCtxPopCurrent(cu_context *context)
{
    context_depth--;
    return FATE;
}

static cu_result fake_cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    GIVE(value, attribute == KL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? 9
                : attribute == KL_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0
                : attribute == KL_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT     ? 4
                                                                               : 1 << 17);
}

static cu_result fake_cuDeviceGetName(char *name, int size, int device)
{
    MAY_FAIL;
    snprintf(name, (size_t)size, FAKE_GPU_NAME);
    return KL_CUDA_SUCCESS;
}

static cu_result fake_cuDevicePrimaryCtxRetain(cu_context *context, int device)
{
    GIVE(context, (cu_context)&the_context);
}

static cu_result fake_cuStreamGetCtx(cu_stream stream, cu_context *context)
{
    GIVE(context, (cu_context)&the_context);
}

static cu_result fake_cuGetErrorString(cu_result result, const char **text)
{
    *text = "told to fail";
    return KL_CUDA_SUCCESS;
}

static cu_result fake_cuEventCreate(cu_event *event, unsigned flags) { GIVE(event, new_handle()); }
static cu_result fake_cuEventDestroy(cu_event event) { return destroy(event, HANDLE, FATE); }
static cu_result fake_cuStreamCreate(cu_stream *stream, unsigned flags)
{
    GIVE(stream, new_handle());
}
static cu_result fake_cuStreamDestroy(cu_stream stream) { return destroy(stream, HANDLE, FATE); }

static cu_result fake_cuLibraryLoadData(cu_library *library, const void *image, unsigned *options,
                                        void **values, unsigned count, unsigned *more_options,
                                        void **more_values, unsigned more_count)
{
    GIVE(library, new_handle());
}

static cu_result fake_cuLibraryUnload(cu_library library) { return destroy(library, HANDLE, FATE); }

static cu_result fake_cuLibraryGetKernel(cu_kernel *kernel, cu_library library, const char *name)
{
    GIVE(kernel, (cu_kernel)library);
}

static cu_result fake_cuKernelGetFunction(cu_function *function, cu_kernel kernel)
{
    GIVE(function, (cu_function)kernel);
}

static cu_result fake_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, cu_function function,
                                                                  int threads, size_t shared_bytes)
{
    GIVE(blocks, 2);
}

static cu_result fake_cuLaunchKernel(cu_function function, unsigned x, unsigned y, unsigned z,
                                     unsigned width, unsigned height, unsigned depth,
                                     unsigned shared_bytes, cu_stream stream, void **arguments,
                                     void **extra)
{
    return launch(function, x, width, stream, arguments, FATE);
}

static cu_result fake_cuMemAlloc(cu_address *address, size_t bytes)
{
    GIVE(address, new_memory(bytes));
}

static cu_result fake_cuMemAllocAsync(cu_address *address, size_t bytes, cu_stream stream)
{
    GIVE(address, new_memory(bytes));
}

static cu_result fake_cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    GIVE(memory, create((object){.is = HOST_MEMORY, .bytes = bytes}));
}

static cu_result fake_cuMemFree(cu_address address)
{
    return destroy((void *)(uintptr_t)address, DEVICE_MEMORY, FATE);
}

static cu_result fake_cuMemFreeAsync(cu_address address, cu_stream stream)
{
    return destroy((void *)(uintptr_t)address, DEVICE_MEMORY, FATE);
}

static cu_result fake_cuMemFreeHost(void *memory) { return destroy(memory, HOST_MEMORY, FATE); }

static cu_result fake_cuPointerGetAttributes(unsigned count, unsigned *questions, void **answers,
                                             cu_address address)
{
    MAY_FAIL;
    const object found = look_up((void *)(uintptr_t)address, false);
    for (unsigned i = 0; i < count && found.is; i++) {
        if (questions[i] == KL_CU_POINTER_ATTRIBUTE_CONTEXT)
            *(void **)answers[i] = &the_context;
        else if (questions[i] == KL_CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] =
                found.is == HOST_MEMORY ? KL_CU_MEMORYTYPE_HOST : MEMORY_TYPE_DEVICE;
        else if (questions[i] == KL_CU_POINTER_ATTRIBUTE_BUFFER_ID)
            *(unsigned long long *)answers[i] = found.id;
        else if (questions[i] == KL_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(void **)answers[i] = found.start;
        else if (questions[i] == KL_CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)answers[i] = found.bytes;
        else
            *(int *)answers[i] = 0;
    }
    return KL_CUDA_SUCCESS;
}

static cu_result fake_cuStreamGetCaptureInfo(cu_stream stream, unsigned *status, uint64_t *id,
                                             cu_graph *graph, const cu_graph_node **nodes,
                                             size_t *node_count)
{
    *graph = (cu_graph)&the_graph;
    GIVE(status, stream == (cu_stream)&the_capturing_stream);
}

static cu_result fake_cuThreadExchangeStreamCaptureMode(unsigned *mode)
{
    const unsigned before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return FATE;
}

static cu_result fake_cuUserObjectCreate(cu_user_object *holder, void *held,
                                         void (*release)(void *), unsigned references,
                                         unsigned flags)
{
    GIVE(holder, create((object){.is = GRAPH_OBJECT, .start = held, .release = release}));
}

static cu_result fake_cuUserObjectRelease(cu_user_object holder, unsigned count)
{
    return destroy(holder, GRAPH_OBJECT, FATE);
}

/* clang-format off */
#define MODELLED(X)                                                                                \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPopCurrent) X(cuCtxPushCurrent)      \
    X(cuDeviceGetAttribute) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDevicePrimaryCtxRetain)     \
    X(cuDriverGetVersion) X(cuEventCreate) X(cuEventDestroy) X(cuGetErrorString)                   \
    X(cuKernelGetFunction) X(cuLaunchKernel) X(cuLibraryGetKernel) X(cuLibraryLoadData)            \
    X(cuLibraryUnload) X(cuMemAlloc) X(cuMemAllocAsync) X(cuMemFree) X(cuMemFreeAsync)             \
    X(cuMemFreeHost) X(cuMemHostAlloc) X(cuOccupancyMaxActiveBlocksPerMultiprocessor)              \
    X(cuPointerGetAttributes) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamGetCaptureInfo)       \
    X(cuStreamGetCtx) X(cuThreadExchangeStreamCaptureMode) X(cuUserObjectCreate)                   \
    X(cuUserObjectRelease)
/* clang-format on */

#define MODEL(name) .name = fake_##name,
static const kl_driver models = {MODELLED(MODEL)};

#define DEFINE_PLAIN(name, version, parameters)                                                    \
    static cu_result plain_##name(void) { return fate(#name); }
KL_CUDA_FUNCTIONS(DEFINE_PLAIN)

KERNLET_API cu_result cuGetProcAddress_v2(const char *wanted, void **function, int version,
                                          uint64_t flags, unsigned *status);

cu_result cuGetProcAddress_v2(const char *wanted, void **function, int version, uint64_t flags,
                              unsigned *status)
{
#define ENTRY(name, since, parameters) {#name, (void *)models.name, (void *)plain_##name},
    const struct {
        const char *name;
        void *model, *plain;
    } entries[] = {KL_CUDA_FUNCTIONS(ENTRY)};
    for (size_t i = 0; i < KL_COUNT_OF(entries); i++) {
        if (strcmp(entries[i].name, wanted) == 0) {
            *function = entries[i].model ? entries[i].model : entries[i].plain;
            return KL_CUDA_SUCCESS;
        }
    }
    return INVALID_VALUE;
}

KERNLET_API cu_result cuMemGetInfo_v2(size_t *available, size_t *total);

/* Counts every object as a page of 2 MiB, so that each leak shows. */
cu_result cuMemGetInfo_v2(size_t *available, size_t *total)
{
    *total = (size_t)MAX_OBJECTS << 21;
    *available = *total - ((size_t)fake_driver_held() << 21);
    return KL_CUDA_SUCCESS;
}

/* NOLINTEND(misc-unused-parameters) */

/* ---- For the tests --------------------------------------------------------------------------- */

void fake_driver_fail(int position, unsigned result)
{
    victim = NULL;
    planned_result = result;
    countdown = position;
}

const char *fake_driver_victim(void) { return victim; }

int fake_driver_held(void)
{
    int count = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < object_count; i++)
        count += objects[i].is > ARRAY;
    pthread_mutex_unlock(&lock);
    return count;
}

int fake_driver_is_in_order(void)
{
    return !was_misused && context_depth == 0 && capture_mode == 0;
}

void *fake_driver_array(size_t bytes) { return create((object){.is = ARRAY, .bytes = bytes}); }

void *fake_driver_capturing_stream(void) { return &the_capturing_stream; }

void fake_driver_destroy_graph(void)
{
    for (size_t i = 0; i < MAX_OBJECTS; i++)
        if (objects[i].is == GRAPH_OBJECT)
            destroy(&objects[i], GRAPH_OBJECT, KL_CUDA_SUCCESS);
}
