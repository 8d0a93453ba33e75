#include "cuda/code.h"

#include "cuda/splice.h"

void kl_cuda_code_open(kl_cuda_code *code, kl_depot *depot, const kl_program *program,
                       kl_family family, int32_t compile, const kl_recipe *recipe)
{
    *code = (kl_cuda_code){.depot = depot,
                           .program = program,
                           .family = family,
                           .compile = compile,
                           .recipe = *recipe};
    for (kl_variant variant = 0; variant < KL_VARIANT_COUNT; variant++)
        code->geometries[variant] = kl_geometry_for(program, family, variant);
}

void kl_cuda_code_close(kl_cuda_code *code)
{
    if (code->depot)
        kl_shelf_release(&code->variants, &code->depot->modules);
}

static kl_recipe recipe_of(const kl_cuda_code *code, kl_variant variant)
{
    kl_recipe recipe = code->recipe;
    recipe.variant = kl_variant_names[variant];
    return recipe;
}

kernlet_status kl_cuda_code_order(const kl_cuda_code *code, kl_variant variant, kl_buffer *source,
                                  kl_order *order, kernlet_error *error)
{
    const kl_recipe recipe = recipe_of(code, variant);
    kl_splice_kernel(code->program, code->family, variant, source);
    if (source->failed)
        return KL_OUT_OF_MEMORY(error);
    *order = kl_order_of(source, &recipe);
    return KERNLET_OK;
}

kernlet_status kl_cuda_code_load(kl_cuda_code *code, const kl_site *site, kl_variant variant,
                                 kl_haste haste, kl_shelved **out_item, kernlet_error *error)
{
    *out_item = kl_shelf_find(&code->variants, site, (int)variant);
    if (*out_item && (*out_item)->function)
        return KERNLET_OK;

    kl_modules *modules = &code->depot->modules;
    const kl_recipe recipe = recipe_of(code, variant);
    const char *entry = kl_entry_point_name(kl_entry_point_of(code->family, variant));
    const kl_demand demand = {site, &recipe, entry, code->compile, haste};
    if (!*out_item) {
        kl_buffer source = {0};
        kl_splice_kernel(code->program, code->family, variant, &source);
        KL_TRY(kl_shelf_add(&code->variants, modules, (int)variant, &source, &demand, out_item,
                            error));
    }
    return kl_shelved_load(*out_item, modules, &demand, error);
}
