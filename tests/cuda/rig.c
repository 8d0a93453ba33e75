#include "cuda/rig.h"

#include "compiler/compiler.h"

#include <dlfcn.h>
#include <unistd.h>

cu_result rig_call(const char *symbol, const uintptr_t arguments[6])
{
    assert_true(kl_driver_load());
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), symbol);
    assert_non_null(address);
    cu_result (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
    memcpy(&function, &address, sizeof function);
    return function(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                    arguments[5]);
}

cu_context rig_enter(void)
{
    cu_context context = NULL;
    RIG("cuDevicePrimaryCtxRetain", PTR(&context), 0);
    RIG("cuCtxSetCurrent", PTR(context));
    return context;
}

cu_stream rig_stream(void)
{
    cu_stream stream = NULL;
    rig_enter();
    RIG("cuStreamCreate", PTR(&stream), KL_CU_STREAM_NON_BLOCKING);
    return stream;
}

static void nap(void *unused)
{
    (void)unused;
    usleep(330000);
}

void rig_delay(cu_stream stream) { RIG("cuLaunchHostFunc", PTR(stream), PTR(nap), 0); }

void rig_begin_capture(cu_stream stream) { RIG("cuStreamBeginCapture_v2", PTR(stream), 0); }

void *rig_end_capture(cu_stream stream)
{
    cu_graph graph = NULL;
    void *runnable = NULL;
    RIG("cuStreamEndCapture", PTR(stream), PTR(&graph));
    RIG("cuGraphInstantiateWithFlags", PTR(&runnable), PTR(graph), 0);
    RIG("cuGraphDestroy", PTR(graph));
    return runnable;
}

static char *info(const test_backend *backend, int32_t topic)
{
    char *text = NULL;
    assert_int_equal(kernlet_info(backend->context, topic, &text, NULL), KERNLET_OK);
    return text;
}

kl_buffer rig_compile(const test_backend *backend, const char *source, const char *arch)
{
    char *worker = info(backend, KERNLET_INFO_WORKER);
    char *own_arch = arch ? NULL : info(backend, KERNLET_INFO_ARCH);
    kl_compiler *compiler = NULL;
    kl_arch target;
    assert_int_equal(
        kl_compiler_open(&(kernlet_context_options){.worker = worker}, &compiler, NULL),
        KERNLET_OK);
    assert_int_equal(kl_arch_parse(arch ? arch : own_arch, &target, NULL), KERNLET_OK);

    const kl_buffer text = {.data = (char *)source, .length = strlen(source)};
    kl_buffer image = {0};
    int32_t version = 0;
    kernlet_error error;
    if (kl_compile(compiler, &text, target, KERNLET_MATH_IEEE, &image, &version, &error))
        fail_msg("%s", error.message);
    kl_compiler_close(compiler);
    kernlet_text_free(own_arch);
    kernlet_text_free(worker);
    return image;
}

void rig_launch(const test_backend *backend, const char *source, unsigned blocks, void **arguments,
                cu_stream stream)
{
    kl_buffer image = rig_compile(backend, source, NULL);
    void *module = NULL;
    cu_function function = NULL;
    RIG("cuModuleLoadData", PTR(&module), PTR(image.data));
    RIG("cuModuleGetFunction", PTR(&function), PTR(module), PTR("entry"));
    assert_int_equal(
        kl_cu.cuLaunchKernel(function, blocks, 1, 1, RIG_THREADS, 1, 1, 0, stream, arguments, NULL),
        0);
    kl_buffer_release(&image);
}

kernlet_status rig_queue_search(kernlet_kernel *kernel, kernlet_op op, kernlet_arg arg,
                                cu_stream stream, void *answer, kernlet_error *error)
{
    const kernlet_call call = {.size = sizeof call,
                               .op = op,
                               .args = &arg,
                               .arg_count = 1,
                               .stream = stream,
                               .answer = answer,
                               .answer_place = KERNLET_ANSWER_DEVICE};
    return kernlet_run(kernel, &call, error);
}

test_array rig_one_at(const test_backend *backend, int64_t count, int64_t position)
{
    const test_array array = test_output(backend, count * 4, 0);
    test_fill(&array, 0, count * 4, 0);
    test_write(&array, position * 4, &(int32_t){1}, 4);
    return array;
}

int rig_occurrences(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}
