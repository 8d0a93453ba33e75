#include "cuda/code.h"

#include "cuda/emit.h"

#include <stdlib.h>

typedef struct kl_loaded {
    struct kl_loaded *next;
    int32_t arch;
    kl_variant variant;
    kl_module *module;
} kl_loaded;

void kl_cuda_code_open(kl_cuda_code *code, kl_modules *modules, const kl_program *program,
                       kl_family family, int32_t compile, const kl_recipe *recipe)
{
    *code = (kl_cuda_code){.modules = modules,
                           .program = program,
                           .family = family,
                           .compile = compile,
                           .recipe = *recipe};
    for (kl_variant variant = 0; variant < KL_VARIANT_COUNT; variant++)
        code->geometries[variant] = kl_geometry_for(program, family, variant);
}

void kl_cuda_code_close(kl_cuda_code *code)
{
    for (kl_loaded *loaded = code->loaded, *next; loaded; loaded = next) {
        next = loaded->next;
        kl_module_return(code->modules, loaded->module);
        free(loaded);
    }
}

kernlet_status kl_cuda_code_order(const kl_cuda_code *code, kl_variant variant, kl_buffer *source,
                                  kl_order *order, kernlet_error *error)
{
    kl_emit_kernel(code->program, code->family, variant, source);
    *order = kl_order_of(source, &code->recipe);
    order->recipe.variant = kl_variant_names[variant];
    return source->failed ? KL_OUT_OF_MEMORY(error) : KERNLET_OK;
}

static kernlet_status load_anew(kl_cuda_code *code, const kl_site *site, kl_variant variant,
                                kl_module **out_module, kernlet_error *error)
{
    kl_loaded *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return KL_OUT_OF_MEMORY(error);
    kl_buffer source = {0};
    kl_order order;
    kernlet_status status = kl_cuda_code_order(code, variant, &source, &order, error);
    if (status == KERNLET_OK)
        status = kl_module_take(code->modules, site, &order, code->geometries[variant].threads,
                                out_module, error);
    kl_buffer_release(&source);
    if (status != KERNLET_OK) {
        free(loaded);
        return status;
    }
    *loaded = (kl_loaded){.arch = site->arch, .variant = variant, .module = *out_module};
    while (!atomic_compare_exchange_weak(&code->loaded, &loaded->next, loaded)) {
    }
    return KERNLET_OK;
}

kernlet_status kl_cuda_code_load(kl_cuda_code *code, const kl_site *site, kl_variant variant,
                                 kl_module **out_module, kernlet_error *error)
{
    for (const kl_loaded *loaded = code->loaded; loaded; loaded = loaded->next) {
        if (loaded->variant == variant && loaded->arch == site->arch) {
            *out_module = loaded->module;
            return KERNLET_OK;
        }
    }
    return load_anew(code, site, variant, out_module, error);
}

kernlet_status kl_cuda_code_launch(const kl_cuda_code *code, const kl_visit *visit,
                                   const kl_launch *launch, kernlet_error *error)
{
    if (launch->blocks > INT32_MAX)
        return KL_FAIL(error, KERNLET_ERROR_LIMIT, "the output is too large for one GPU launch");
    if (visit->graph)
        KL_TRY(kl_module_lend_to_graph(launch->module, visit, error));

    if (visit->path)
        *visit->path = KERNLET_PATH_COMPILED;
    const kl_route *route = launch->route;
    const void *arguments[] = {&route->walk, route->arrays, launch->uniforms, launch->extra};
    return kl_checked(
        kl_cu.cuLaunchKernel((cu_function)launch->module->kernel, (unsigned)launch->blocks, 1, 1,
                             (unsigned)code->geometries[route->variant].threads, 1, 1,
                             route->shared_bytes, visit->stream, (void **)arguments, NULL),
        "launching a kernel", error);
}
