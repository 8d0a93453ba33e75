#include "cuda/evaluator.h"

#include "cuda/splice.h"

static const kl_recipe recipe = {.math = KERNLET_MATH_IEEE, .variant = "evaluator"};

kernlet_status kl_evaluator_order(kl_buffer *source, kl_order *order, kernlet_error *error)
{
    kl_splice_evaluator(source);
    if (source->failed)
        return KL_OUT_OF_MEMORY(error);
    *order = kl_order_of(source, &recipe);
    return KERNLET_OK;
}

/* The sign of a NaN that arithmetic gives depends on how the compiler has simplified it. */
static bool reads_computed_sign(const kl_program *program)
{
    for (int32_t i = 0; i < program->instruction_count; i++) {
        const kl_instruction *reader = &program->instructions[i];
        const bool copies =
            reader->opcode == KL_OP_copysign_f32 || reader->opcode == KL_OP_copysign_f64;
        if (!copies && reader->opcode != KL_OP_f32_to_bits && reader->opcode != KL_OP_f64_to_bits)
            continue;
        if (program->instructions[reader->operands[copies]].opcode > KL_INPUT)
            return true;
    }
    return false;
}

/* The evaluator keeps to IEEE, and adds the terms of a sum in another order. */
static bool always_differs(const kl_cuda_code *code)
{
    return kl_sums_floats(code->program, code->family) || code->recipe.math != KERNLET_MATH_IEEE ||
           reads_computed_sign(code->program);
}

/* The results of these are not exactly rounded, and change between versions of NVRTC. */
static bool uses_math_library(const kl_program *program)
{
    for (int32_t i = 0; i < program->instruction_count; i++) {
        const kl_opcode opcode = program->instructions[i].opcode;
        if (kl_is_math_function(opcode) || opcode == KL_OP_rsqrt_f32 || opcode == KL_OP_rsqrt_f64)
            return true;
    }
    return false;
}

/* Of the NVRTC that would compile the code's own kernel. */
static int32_t compiler_version(const kl_cuda_code *code, const kl_site *site)
{
    if (code->compile == KERNLET_COMPILE_NEVER)
        return KL_NO_NVRTC;
    const kl_consumer consumer = {.arch = site->arch, .driver_version = site->driver_version};
    return kl_supply_nvrtc_version(code->depot->modules.supply, &consumer);
}

kernlet_status kl_evaluator_find(const kl_cuda_code *code, const kl_visit *visit,
                                 kl_shelved **out_item, kernlet_error *error)
{
    *out_item = NULL;
    if ((visit->graph || always_differs(code)) &&
        compiler_version(code, visit->site) != KL_NO_NVRTC)
        return KERNLET_OK;

    kl_depot *depot = code->depot;
    const kl_haste haste =
        code->compile == KERNLET_COMPILE_NEVER ? KL_IF_AT_HAND : KL_IN_BACKGROUND;
    const kl_demand demand = {visit->site, &recipe, "kernlet_evaluator", code->compile, haste};
    kl_shelved *item = kl_shelf_find(&depot->evaluator, visit->site, 0);
    if (!item) {
        kl_buffer source = {0};
        kl_splice_evaluator(&source);
        KL_TRY(kl_shelf_add(&depot->evaluator, &depot->modules, 0, &source, &demand, &item, error));
    }
    KL_TRY(kl_shelved_load(item, &depot->modules, &demand, error));
    if (!item->function)
        return KERNLET_OK;

    const int32_t version =
        uses_math_library(code->program) ? compiler_version(code, visit->site) : KL_NO_NVRTC;
    if (version == KL_NO_NVRTC || version == item->module->compiler_version)
        *out_item = item;
    return KERNLET_OK;
}
