#include "api/context.h"

#include "api/sized.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MEMORY_CACHE_BYTES = 64 << 20 };

kernlet_status kl_resolve_math(int32_t *math, int32_t fallback, kernlet_error *error)
{
    if (*math < KERNLET_MATH_DEFAULT || *math > KERNLET_MATH_FAST)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_MATH_* mode", *math);
    if (*math == KERNLET_MATH_DEFAULT)
        *math = fallback;
    return KERNLET_OK;
}

kernlet_status kl_resolve_compile(int32_t *compile, int32_t fallback, kernlet_error *error)
{
    if (*compile < KERNLET_COMPILE_DEFAULT || *compile > KERNLET_COMPILE_BACKGROUND)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_COMPILE_* policy",
                       *compile);
    if (*compile == KERNLET_COMPILE_DEFAULT)
        *compile = fallback;
    return KERNLET_OK;
}

static kernlet_status choose_device(kernlet_context *context, const char *name,
                                    kernlet_error *error)
{
    context->device = KL_ANY_DEVICE;
    if (strcmp(name, "auto") == 0 || strcmp(name, "cpu") == 0) {
        context->domain = name[0] == 'a' ? KL_DOMAIN_AUTO : KL_DOMAIN_CPU;
        return KERNLET_OK;
    }

    const char *number = strncmp(name, "cuda:", 5) == 0 ? name + 5 : "";
    const size_t digits = strspn(number, "0123456789");
    if (digits > 0 && digits < 6 && number[digits] == '\0')
        context->device = (int)strtol(number, NULL, 10);
    else if (strcmp(name, "cuda") != 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "unknown device '%s': use auto, cpu, cuda or cuda:N", name);

    context->domain = KL_DOMAIN_CUDA;
    int count = 0;
    KL_TRY(kl_driver_start(error));
    KL_TRY(kl_checked(kl_cu.cuDeviceGetCount(&count), "counting the GPUs", error));
    if (context->device >= count)
        return KL_FAIL(error, KERNLET_ERROR_DEVICE, "there is no GPU %d: this machine has %d",
                       context->device, count);
    return KERNLET_OK;
}

static kernlet_status configure(kernlet_context *context, const char *device,
                                const kernlet_context_options *options, kernlet_error *error)
{
    context->compile = options->compile;
    KL_TRY(kl_resolve_compile(&context->compile, KERNLET_COMPILE_BACKGROUND, error));
    if (options->threads < 0 || options->disk_cache_bytes < 0 || options->memory_cache_bytes < 0 ||
        options->compile_timeout_ms < 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "a thread count, cache size or timeout in the options is negative");
    context->math = options->math;
    KL_TRY(kl_resolve_math(&context->math, KERNLET_MATH_IEEE, error));
    KL_TRY(choose_device(context, device ? device : "auto", error));
    KL_TRY(kl_cpu_open(options->threads, &context->cpu, error));
    KL_TRY(kl_supply_open(options, &context->supply, error));
    kl_modules_open(&context->depot.modules, context->supply,
                    options->memory_cache_bytes ? options->memory_cache_bytes
                                                : DEFAULT_MEMORY_CACHE_BYTES);
    /* Loaded now, the driver notices a later fork even if CUDA is first used by someone else. */
    kl_driver_load();
    return KERNLET_OK;
}

kernlet_status kernlet_open(const char *device, const kernlet_context_options *options,
                            kernlet_context **out_context, kernlet_error *error)
{
    KL_REQUIRE(out_context, error);
    *out_context = NULL;
    kernlet_context_options known;
    KL_TRY(kl_sized_read(&known, sizeof known, options, "kernlet_context_options", error));

    kernlet_context *context = calloc(1, sizeof *context);
    if (!context)
        return KL_OUT_OF_MEMORY(error);
    context->references = 1;
    const kernlet_status status = configure(context, device, &known, error);
    if (status == KERNLET_OK)
        *out_context = context;
    else
        kernlet_close(context);
    return status;
}

void kernlet_close(kernlet_context *context)
{
    if (!context || atomic_fetch_sub(&context->references, 1) > 1)
        return;
    kl_sites_release(&context->sites);
    kl_shelf_release(&context->depot.evaluator, &context->depot.modules);
    kl_modules_close(&context->depot.modules);
    if (context->supply)
        kl_supply_close(context->supply);
    if (context->cpu)
        kl_cpu_close(context->cpu);
    free(context);
}

kernlet_status kl_context_enter(kernlet_context *context, void *stream, kl_visit *visit,
                                kernlet_error *error)
{
    if (context->domain == KL_DOMAIN_CPU)
        return KL_FAIL(error, KERNLET_ERROR_DEVICE, "the context was opened for the CPU alone");
    KL_TRY(kl_driver_start(error));
    return kl_enter(&context->sites, context->device, NULL, stream, visit, error);
}
