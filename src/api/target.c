/* A kernel's GPU code ahead of time: preparing, precompiling and explaining it. */
#include "api/info.h"
#include "api/kernel.h"
#include "api/sized.h"
#include "cuda/await.h"
#include "cuda/emit.h"
#include "cuda/evaluator.h"

#include <stdio.h>
#include <string.h>

const char *kernlet_variant_name(kernlet_op op, int32_t index)
{
    const kl_operation *operation = NULL;
    if (kl_operation_of(op, &operation, NULL) != KERNLET_OK)
        return NULL;
    for (kl_variant variant = 0; variant < KL_VARIANT_COUNT; variant++)
        if (kl_has_variant(operation->family, variant) && index-- == 0)
            return kl_variant_names[variant];
    return NULL;
}

typedef struct code_choice {
    kl_form *form;
    kl_variant variants[KL_VARIANT_COUNT];
    int32_t count;
    const char *arch;
} code_choice;

static kernlet_status select_code(kernlet_kernel *kernel, const kernlet_target *target,
                                  code_choice *chosen, kernlet_error *error)
{
    KL_REQUIRE(kernel, error);
    KL_REQUIRE(target, error);
    kernlet_target known;
    KL_TRY(kl_sized_read(&known, sizeof known, target, "kernlet_target", error));
    *chosen = (code_choice){.arch = known.arch};
    KL_TRY(
        kl_kernel_sample_form(kernel, known.op, known.args, known.arg_count, &chosen->form, error));
    char names[KL_VARIANT_COUNT * 16] = "";
    for (kl_variant variant = 0; variant < KL_VARIANT_COUNT; variant++) {
        const char *name = kl_variant_names[variant];
        if (!kl_has_variant(chosen->form->cuda.family, variant))
            continue;
        if (!known.variant || strcmp(known.variant, name) == 0)
            chosen->variants[chosen->count++] = variant;
        snprintf(strchr(names, '\0'), 16, "%s%s", names[0] ? ", " : "", name);
    }
    if (chosen->count == 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "unknown variant '%s': %s has %s",
                       known.variant, kernlet_op_name(known.op), names);
    return KERNLET_OK;
}

static kernlet_status select_arch(kernlet_context *context, const char *name, kl_arch *arch,
                                  kernlet_error *error)
{
    if (name)
        return kl_arch_parse(name, arch, error);
    kernlet_error why;
    if (kl_context_arch(context, arch, &why) != KERNLET_OK)
        return KL_FAIL(error, KERNLET_ERROR_DEVICE,
                       "name an architecture, such as sm_90, since no GPU can say: %s",
                       why.message);
    return KERNLET_OK;
}

kernlet_status kernlet_prepare(kernlet_kernel *kernel, const kernlet_target *target,
                               kernlet_error *error)
{
    code_choice chosen;
    KL_TRY(select_code(kernel, target, &chosen, error));
    if (!kernlet_has_gpu(kernel->context))
        return KERNLET_OK;

    kl_visit visit;
    KL_TRY(kl_context_enter(kernel->context, KL_IDLE_STREAM, &visit, error));
    kernlet_status status = KERNLET_OK;
    kl_cuda_code *code = &chosen.form->cuda;
    for (int32_t i = 0; i < chosen.count && status == KERNLET_OK; i++) {
        kl_shelved *item = NULL;
        status =
            kl_cuda_code_load(code, visit.site, chosen.variants[i], KL_AT_ANY_COST, &item, error);
    }
    /* A lease allocates the scratch memory that the first call would otherwise wait for. */
    kl_lease *lease = NULL;
    if (status == KERNLET_OK && code->family != KL_FAMILY_MAP)
        status = kl_lease_begin(&visit, code->family != KL_FAMILY_SEARCH, &lease, error);
    if (status == KERNLET_OK && lease)
        kl_lease_end(&visit, lease);
    kl_leave(&visit);
    return status;
}

typedef kernlet_status folder_query(kl_supply *, const kl_order *, kl_arch, const char *, bool *,
                                    kernlet_error *);

/* Counts the variants for which the query gives `counted`. */
static kernlet_status count_variants(kernlet_kernel *kernel, const kernlet_target *target,
                                     const char *folder, folder_query *query, bool counted,
                                     int32_t *out_count, kernlet_error *error)
{
    code_choice chosen;
    kl_arch arch;
    KL_TRY(select_code(kernel, target, &chosen, error));
    KL_TRY(select_arch(kernel->context, chosen.arch, &arch, error));
    int32_t count = 0;
    for (int32_t i = 0; i < chosen.count; i++) {
        kl_buffer source = {0};
        kl_order order;
        bool outcome = false;
        kernlet_status status =
            kl_cuda_code_order(&chosen.form->cuda, chosen.variants[i], &source, &order, error);
        if (status == KERNLET_OK)
            status = query(kernel->context->supply, &order, arch, folder, &outcome, error);
        kl_buffer_release(&source);
        KL_TRY(status);
        count += outcome == counted;
    }
    if (out_count)
        *out_count = count;
    return KERNLET_OK;
}

kernlet_status kernlet_precompile(kernlet_kernel *kernel, const kernlet_target *target,
                                  const char *folder, int32_t *out_compiled, kernlet_error *error)
{
    return count_variants(kernel, target, folder, kl_supply_stock, true, out_compiled, error);
}

kernlet_status kernlet_precompile_evaluator(kernlet_context *context, const char *arch,
                                            const char *folder, int32_t *out_compiled,
                                            kernlet_error *error)
{
    KL_REQUIRE(context, error);
    kl_arch target;
    KL_TRY(select_arch(context, arch, &target, error));
    kl_buffer source = {0};
    kl_order order;
    bool is_compiled = false;
    kernlet_status status = kl_evaluator_order(&source, &order, error);
    if (status == KERNLET_OK)
        status = kl_supply_stock(context->supply, &order, target, folder, &is_compiled, error);
    kl_buffer_release(&source);
    if (status == KERNLET_OK && out_compiled)
        *out_compiled = is_compiled;
    return status;
}

kernlet_status kernlet_count_missing(kernlet_kernel *kernel, const kernlet_target *target,
                                     const char *folder, int32_t *out_missing, kernlet_error *error)
{
    KL_REQUIRE(out_missing, error);
    return count_variants(kernel, target, folder, kl_supply_holds, false, out_missing, error);
}

static kernlet_status show_for_arch(kernlet_context *context, const code_choice *chosen,
                                    const kl_order *order, int32_t show, kl_buffer *text,
                                    kernlet_error *error)
{
    kl_arch arch;
    KL_TRY(select_arch(context, chosen->arch, &arch, error));
    if (show == KERNLET_SHOW_KEY) {
        const kl_key key = kl_order_key(order, arch);
        for (size_t i = 0; i < sizeof key.bytes; i++)
            kl_buffer_print(text, "%02x", key.bytes[i]);
        return KERNLET_OK;
    }
    int32_t version = 0;
    arch.is_ptx = true;
    return kl_compile(kl_supply_compiler(context->supply), order->source, arch, order->recipe.math,
                      text, &version, error);
}

static kernlet_status explain(kernlet_kernel *kernel, const kernlet_target *target, int32_t show,
                              kl_buffer *text, kernlet_error *error)
{
    code_choice chosen;
    kl_order order;
    KL_TRY(select_code(kernel, target, &chosen, error));
    if (show == KERNLET_SHOW_BODY) {
        kl_emit_body(chosen.form->program, text);
        return KERNLET_OK;
    }
    if (show == KERNLET_SHOW_SOURCE)
        return kl_cuda_code_order(&chosen.form->cuda, chosen.variants[0], text, &order, error);
    if (show != KERNLET_SHOW_KEY && show != KERNLET_SHOW_PTX)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%d is not a KERNLET_SHOW_* value", show);

    kl_buffer source = {0};
    kernlet_status status =
        kl_cuda_code_order(&chosen.form->cuda, chosen.variants[0], &source, &order, error);
    if (status == KERNLET_OK)
        status = show_for_arch(kernel->context, &chosen, &order, show, text, error);
    kl_buffer_release(&source);
    return status;
}

kernlet_status kernlet_explain(kernlet_kernel *kernel, const kernlet_target *target, int32_t show,
                               char **out_text, kernlet_error *error)
{
    KL_REQUIRE(out_text, error);
    kl_buffer text = {0};
    return kl_hand_over(explain(kernel, target, show, &text, error), &text, out_text, error);
}
