#include "api/kernel.h"

#include "api/operands.h"
#include "api/sized.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static kernlet_status keep_texts(kernlet_kernel *kernel, const kl_texts *given,
                                 kernlet_error *error)
{
    kl_buffer *texts = &kernel->texts;
    kl_buffer_print(texts, "%s%c%s%c%s%c%s", given->parameters, '\0',
                    given->expression ? given->expression : kernel->signature->parameters[0].name,
                    '\0', given->results ? given->results : "", '\0',
                    given->filter ? given->filter : "");
    if (texts->failed)
        return KL_OUT_OF_MEMORY(error);
    kernel->recipe.parameters = texts->data;
    kernel->recipe.expression = strchr(kernel->recipe.parameters, '\0') + 1;
    kernel->recipe.results = strchr(kernel->recipe.expression, '\0') + 1;
    kernel->recipe.filter = strchr(kernel->recipe.results, '\0') + 1;
    return KERNLET_OK;
}

static const char *unless_empty(const char *text) { return text && text[0] ? text : NULL; }

kernlet_status kernlet_compile(kernlet_context *context, const char *parameters,
                               const char *expression, const kernlet_kernel_options *options,
                               kernlet_kernel **out_kernel, kernlet_error *error)
{
    KL_REQUIRE(out_kernel, error);
    *out_kernel = NULL;
    KL_REQUIRE(context, error);
    KL_REQUIRE(parameters, error);
    kernlet_kernel_options known;
    KL_TRY(kl_sized_read(&known, sizeof known, options, "kernlet_kernel_options", error));
    KL_TRY(kl_resolve_math(&known.math, context->math, error));
    KL_TRY(kl_resolve_compile(&known.compile, context->compile, error));
    const kl_texts texts = {parameters, expression, unless_empty(known.results),
                            unless_empty(known.filter)};

    kernlet_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return KL_OUT_OF_MEMORY(error);
    kernel->references = 1;
    kernel->context = context;
    kernel->compile = known.compile;
    kernel->recipe.math = known.math;
    context->references++;

    kernlet_status status = kl_expression_parse(&texts, &kernel->expression, error);
    if (status == KERNLET_OK) {
        kernel->signature = kl_expression_signature(kernel->expression);
        status = keep_texts(kernel, &texts, error);
    }
    if (status == KERNLET_OK)
        *out_kernel = kernel;
    else
        kernlet_kernel_destroy(kernel);
    return status;
}

static void destroy_form(kl_form *form)
{
    kl_cuda_code_close(&form->cuda);
    if (form->cpu)
        kl_cpu_code_destroy(form->cpu);
    if (form->program)
        kl_program_destroy(form->program);
    kl_buffer_release(&form->numbers);
    free(form);
}

kernlet_kernel *kl_kernel_retain(kernlet_kernel *kernel)
{
    kernel->references++;
    return kernel;
}

void kernlet_kernel_destroy(kernlet_kernel *kernel)
{
    if (!kernel || atomic_fetch_sub(&kernel->references, 1) > 1)
        return;
    for (kl_family family = 0; family < KL_FAMILY_COUNT; family++) {
        for (kl_form *form = kernel->forms[family], *next; form; form = next) {
            next = form->next;
            destroy_form(form);
        }
    }
    if (kernel->expression)
        kl_expression_destroy(kernel->expression);
    kl_buffer_release(&kernel->texts);
    kernlet_close(kernel->context);
    free(kernel);
}

int32_t kernlet_parameter_count(const kernlet_kernel *kernel)
{
    return kernel ? kernel->signature->parameter_count : 0;
}

int32_t kernlet_result_count(const kernlet_kernel *kernel)
{
    return kernel ? kernel->signature->result_count : 0;
}

kernlet_status kernlet_get_parameter(const kernlet_kernel *kernel, int32_t index,
                                     kernlet_parameter *parameter, kernlet_error *error)
{
    KL_REQUIRE(kernel, error);
    if (index < 0 || index >= kernel->signature->parameter_count)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "there is no parameter %d: the kernel has %d",
                       index, kernel->signature->parameter_count);
    const kl_parameter *declared = &kernel->signature->parameters[index];
    const kernlet_parameter known = {.type = declared->type,
                                     .is_array = declared->is_array,
                                     .is_used = declared->is_used,
                                     .name = declared->name};
    return kl_sized_write(parameter, &known, sizeof known, "kernlet_parameter", error);
}

/* As a literal of the same type and value, whatever the process's locale. */
static void print_number(kl_buffer *text, kl_scalar number)
{
    if (number.type == KERNLET_BOOL) {
        kl_buffer_print(text, "%s", number.bits ? "true" : "false");
    } else if (number.type == KERNLET_I32) {
        kl_buffer_print(text, "%" PRId32, (int32_t)number.bits);
    } else if (number.type != KERNLET_F64) {
        kl_buffer_print(text, number.type == KERNLET_I64 ? "%" PRId64 : "%" PRIu64, number.bits);
    } else {
        const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
        const locale_t previous = uselocale(plain);
        char digits[32];
        snprintf(digits, sizeof digits, "%.17g", kl_f64_from_bits(number.bits));
        uselocale(previous);
        if (plain)
            freelocale(plain);
        kl_buffer_print(text, "%s%s", digits, strpbrk(digits, ".en") ? "" : ".0");
    }
}

static kernlet_status build_form(kernlet_kernel *kernel, kernlet_op op,
                                 const kl_operation *operation, const kl_scalar *scalars,
                                 kl_form *form, kernlet_error *error)
{
    KL_TRY(kl_program_build(kernel->expression, form->purpose, kernel->recipe.math, scalars,
                            &form->program, error));
    for (int32_t i = 0; i < kernel->signature->parameter_count; i++) {
        const kl_parameter *parameter = &kernel->signature->parameters[i];
        if (parameter->is_used && parameter->type == KERNLET_NUMBER) {
            kl_buffer_print(&form->numbers, "%s%s=", form->numbers.length ? "," : "",
                            parameter->name);
            print_number(&form->numbers, scalars[i]);
        }
    }
    if (!kl_buffer_extend(&form->numbers, 0))
        return KL_OUT_OF_MEMORY(error);

    kl_recipe recipe = kernel->recipe;
    recipe.op = op;
    recipe.op_name = operation->name;
    recipe.numbers = form->numbers.data;
    kl_cuda_code_open(&form->cuda, &kernel->context->depot, form->program, operation->family,
                      kernel->compile, &recipe);
    return KERNLET_OK;
}

kernlet_status kl_kernel_form(kernlet_kernel *kernel, kernlet_op op, const kl_scalar *scalars,
                              uint64_t *uniforms, kl_form **out_form, kernlet_error *error)
{
    const kl_operation *operation = NULL;
    KL_TRY(kl_operation_of(op, &operation, error));
    /* Without a filter, all can share the code of the other searches. */
    const kl_purpose purpose =
        operation->purpose == KL_PURPOSE_EVERY && !kernel->signature->has_filter
            ? KL_PURPOSE_TEST
            : operation->purpose;
    _Atomic(kl_form *) *forms = &kernel->forms[operation->family];
    for (*out_form = *forms; *out_form; *out_form = (*out_form)->next)
        if ((*out_form)->purpose == purpose &&
            kl_program_bind((*out_form)->program, scalars, uniforms))
            return KERNLET_OK;

    kl_form *form = calloc(1, sizeof *form);
    if (!form)
        return KL_OUT_OF_MEMORY(error);
    form->purpose = purpose;
    const kernlet_status status = build_form(kernel, op, operation, scalars, form, error);
    if (status != KERNLET_OK) {
        destroy_form(form);
        return status;
    }
    kl_program_bind(form->program, scalars, uniforms);
    /* Threads that race here add equal forms, which share their GPU code. */
    while (!atomic_compare_exchange_weak(forms, &form->next, form)) {
    }
    *out_form = form;
    return KERNLET_OK;
}

kernlet_status kl_kernel_sample_form(kernlet_kernel *kernel, kernlet_op op, const kernlet_arg *args,
                                     int32_t arg_count, kl_form **out_form, kernlet_error *error)
{
    const kl_signature *signature = kernel->signature;
    kl_scalar scalars[KERNLET_MAX_PARAMETERS];
    if (args)
        KL_TRY(kl_check_arg_count(signature, args, arg_count, error));
    for (int32_t i = 0; i < signature->parameter_count; i++) {
        const kl_parameter *parameter = &signature->parameters[i];
        scalars[i] = (kl_scalar){parameter->type, 0};
        if (!parameter->is_used || parameter->type != KERNLET_NUMBER)
            continue;
        if (!args)
            return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                           "'%s' is a number, whose value decides the types: give a sample of it",
                           parameter->name);
        KL_TRY(kl_read_scalar(parameter, &args[i], &scalars[i], error));
    }
    uint64_t uniforms[KL_MAX_UNIFORMS];
    return kl_kernel_form(kernel, op, scalars, uniforms, out_form, error);
}

kernlet_status kl_form_cpu_code(kl_form *form, kl_cpu_code **out_code, kernlet_error *error)
{
    *out_code = form->cpu;
    if (*out_code)
        return KERNLET_OK;
    kl_cpu_code *code = NULL;
    KL_TRY(kl_cpu_code_create(form->program, &code, error));
    if (atomic_compare_exchange_strong(&form->cpu, out_code, code))
        *out_code = code;
    else
        kl_cpu_code_destroy(code);
    return KERNLET_OK;
}
