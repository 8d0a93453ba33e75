/* Parses the texts of an expression, and checks its types. */
#include "expr/syntax.h"

#include "base/error.h"
#include "expr/environment.h"

#include <stdlib.h>
#include <string.h>

/* Builds a program with `sample` for every number, only to see whether that can be done. */
static kernlet_status try_building(const kl_expression *expression, kl_scalar sample,
                                   kernlet_error *error)
{
    kl_scalar *scalars = calloc((size_t)expression->signature.parameter_count + 1, sizeof *scalars);
    if (!scalars)
        return KL_OUT_OF_MEMORY(error);
    for (int32_t i = 0; i < expression->signature.parameter_count; i++)
        scalars[i] = sample;

    kl_program *program;
    const kl_purpose purpose =
        expression->signature.has_filter ? KL_PURPOSE_KEEP : KL_PURPOSE_STORE;
    const kernlet_status status =
        kl_program_build(expression, purpose, KERNLET_MATH_IEEE, scalars, &program, error);
    kl_program_destroy(program);
    free(scalars);
    return status;
}

/* A fault that appears at one place, whether the numbers are integers or not, is the text's own. */
static kernlet_status check_types(const kl_expression *expression, kernlet_error *error)
{
    const kl_scalar real = {KERNLET_F64, kl_f64_to_bits(1)}, whole = {KERNLET_I32, 1};
    if (!expression->signature.uses_numbers)
        return try_building(expression, real, error);

    kernlet_error with_reals, with_integers;
    if (try_building(expression, real, &with_reals) == KERNLET_OK ||
        try_building(expression, whole, &with_integers) == KERNLET_OK)
        return KERNLET_OK;
    if (with_reals.status == KERNLET_ERROR_MEMORY || with_integers.status == KERNLET_ERROR_MEMORY)
        return KL_OUT_OF_MEMORY(error);
    if (with_reals.line != with_integers.line || with_reals.column != with_integers.column)
        return KERNLET_OK;
    if (error)
        *error = with_reals;
    return with_reals.status;
}

__attribute__((noinline)) static kernlet_status parse(kl_expression *expression, kl_scope *scope,
                                                      const kl_texts *texts, kernlet_error *error)
{
    const char *text = texts->expression;
    KL_TRY(
        kl_parse_parameters(expression, texts->parameters ? texts->parameters : "", scope, error));
    if (!text && expression->signature.parameter_count == 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "there is no expression and no parameter");
    KL_TRY(kl_parse_formulas(expression, text ? text : expression->signature.parameters[0].name,
                             texts->filter, scope, error));
    KL_TRY(kl_parse_result_types(expression, texts->results ? texts->results : "", error));
    return check_types(expression, error);
}

kernlet_status kl_expression_parse(const kl_texts *texts, kl_expression **out_expression,
                                   kernlet_error *error)
{
    *out_expression = NULL;
    kl_expression *expression = calloc(1, sizeof *expression);
    if (!expression)
        return KL_OUT_OF_MEMORY(error);

    kl_scope scope = {0};
    fenv_t saved;
    kl_enter_default_environment(&saved);
    const kernlet_status status = parse(expression, &scope, texts, error);
    kl_leave_default_environment(&saved);
    kl_scope_release(&scope);

    if (status == KERNLET_OK)
        *out_expression = expression;
    else
        kl_expression_destroy(expression);
    return status;
}

const kl_signature *kl_expression_signature(const kl_expression *expression)
{
    return &expression->signature;
}

static void release_formula(kl_formula *formula)
{
    kl_buffer_release(&formula->terms);
    free(formula->text);
}

void kl_expression_destroy(kl_expression *expression)
{
    if (!expression)
        return;
    kl_buffer_release(&expression->parameters);
    free(expression->names);
    release_formula(&expression->results);
    release_formula(&expression->filter);
    free(expression);
}
