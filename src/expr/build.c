/* Runs an expression's terms over a stack of values, which leaves a graph, and so a program. */
#include "expr/syntax.h"

#include "base/error.h"
#include "expr/environment.h"
#include "expr/functions.h"
#include "expr/schedule.h"

#include <stdlib.h>
#include <string.h>

typedef struct builder {
    kl_lowering lowering;
    const kl_expression *expression;
    kl_purpose purpose;
    const kl_scalar *scalars;
    kl_value *stack; /* The locals lie at its bottom, in order. */
    kl_id filter;    /* A bool. */
    kl_program *program;
} builder;

static kl_value parameter_value(builder *b, int32_t index)
{
    kl_lowering *l = &b->lowering;
    const kl_parameter *parameter = &b->expression->signature.parameters[index];
    const kernlet_type type = parameter->type;
    if (parameter->is_array) {
        /* An element of a bool array may be any byte. */
        const kernlet_type stored = kl_machine_type(type);
        const kl_id input =
            kl_input_leaf(l->graph, type == KERNLET_BOOL ? KERNLET_U8 : stored, index, 0);
        return kl_load(l, kl_cast(l->graph, input, stored), type);
    }
    /* No decision rests on a scalar of a declared type, so any value will do for building. */
    const kl_scalar scalar = type == KERNLET_NUMBER ? b->scalars[index] : (kl_scalar){type, 0};
    const kl_id leaf = kl_scalar_leaf(l->graph, kl_machine_type(scalar.type), index, scalar.bits);
    kl_value value = kl_load(l, leaf, scalar.type);
    value.is_constant = type == KERNLET_NUMBER;
    return value;
}

static kl_value literal_value(kl_graph *graph, kl_literal literal)
{
    return (kl_value){.node = kl_constant(graph, literal.type, literal.bits),
                      .type = literal.type,
                      .is_constant = true,
                      .is_rational = literal.is_rational};
}

static kl_result term_of_sum(builder *b, kl_value value, kernlet_type type)
{
    kl_graph *g = b->lowering.graph;
    if (kl_is_half(type))
        type = KERNLET_F32;
    const kl_id term = kl_store(&b->lowering, value, type);
    return (kl_result){type == KERNLET_BOOL ? kl_binary(g, KL_AND, b->filter, term)
                                            : kl_select(g, b->filter, term, kl_like(g, term, 0)),
                       type};
}

static kl_result contender(builder *b, kl_value value, kernlet_type type)
{
    kl_graph *g = b->lowering.graph;
    kl_id node = kl_convert(&b->lowering, value, type).node;
    if (type == KERNLET_BOOL)
        node = kl_cast(g, node, KERNLET_U8);
    if (b->purpose == KL_PURPOSE_LEAST)
        node = kl_is_floating(type) ? kl_unary(g, KL_NEG, node)
                                    : kl_binary(g, KL_XOR, node, kl_like(g, node, -1));
    return (kl_result){node, type};
}

static kl_result result_of(builder *b, kl_value value, kernlet_type named)
{
    kl_lowering *l = &b->lowering;
    kl_graph *g = l->graph;
    if (named)
        value = kl_convert(l, value, named);
    const kernlet_type type = kl_own_type(l, value);
    switch (b->purpose) {
    case KL_PURPOSE_TEST:
        return (kl_result){kl_binary(g, KL_AND, b->filter, kl_is_true(l, value)), KERNLET_BOOL};
    case KL_PURPOSE_EVERY:
        return (kl_result){kl_binary(g, KL_OR, kl_not(g, b->filter), kl_is_true(l, value)),
                           KERNLET_BOOL};
    case KL_PURPOSE_SUM:
        return term_of_sum(b, value, type);
    case KL_PURPOSE_GREATEST:
    case KL_PURPOSE_LEAST:
        return contender(b, value, type);
    case KL_PURPOSE_STORE:
    case KL_PURPOSE_KEEP:
        break;
    }
    return (kl_result){kl_store(l, value, type), type};
}

static kl_value lower_term(builder *b, const kl_term *term, const kl_value *operands)
{
    kl_lowering *l = &b->lowering;
    switch (term->kind) {
    case KL_TERM_LITERAL:
        return literal_value(l->graph, term->literal);
    case KL_TERM_PARAMETER:
        return parameter_value(b, term->index);
    case KL_TERM_LOCAL:
        return b->stack[term->index];
    case KL_TERM_PREFIX:
        return kl_lower_prefix(l, (kl_token_kind)term->index, operands[0]);
    case KL_TERM_CAST:
    case KL_TERM_DEFINE:
        return term->type ? kl_convert(l, operands[0], term->type) : operands[0];
    case KL_TERM_SIZEOF: {
        const int32_t size = kernlet_type_size(kl_own_type(l, operands[0]));
        return literal_value(l->graph, (kl_literal){.type = KERNLET_U64, .bits = (uint64_t)size});
    }
    case KL_TERM_BINARY:
        return kl_lower_binary(l, (kl_token_kind)term->index, operands[0], operands[1]);
    case KL_TERM_CHOICE:
        return kl_lower_choice(l, operands[0], operands[1], operands[2]);
    case KL_TERM_CALL: {
        kl_call call = {&kl_functions[term->index], .count = term->operand_count,
                        .type = term->type};
        memcpy(call.arguments, operands, (size_t)call.count * sizeof *operands);
        return kl_lower_call(l, call, term->is_float_form);
    }
    case KL_TERM_RESULT:
        break;
    }
    return operands[0];
}

static size_t term_count(const kl_formula *formula)
{
    return formula->terms.length / sizeof(kl_term);
}

static kernlet_status lower_formula(builder *b, const kl_formula *formula, kernlet_error *error)
{
    kl_lowering *l = &b->lowering;
    l->source = (kl_source){.text = formula->text, .role = formula->role, .error = error};
    kl_value *top = b->stack;
    for (size_t i = 0; i < term_count(formula); i++, top++) {
        const kl_term *term = (const kl_term *)formula->terms.data + i;
        l->offset = term->offset;
        top -= term->operand_count;
        *top = lower_term(b, term, top);
        if (term->kind == KL_TERM_RESULT && formula == &b->expression->filter)
            b->filter = kl_is_true(l, *top);
        else if (term->kind == KL_TERM_RESULT)
            b->program->results[b->program->result_count++] =
                result_of(b, *top, b->expression->result_types[term->index]);
        if (l->graph->failed)
            return KL_OUT_OF_MEMORY(error);
        KL_TRY(l->source.status);
    }
    return KERNLET_OK;
}

__attribute__((noinline)) static kernlet_status build(builder *b, kernlet_error *error)
{
    const kl_expression *expression = b->expression;
    kl_graph *graph = b->lowering.graph;
    if (!kl_graph_start(graph) || !b->stack)
        return KL_OUT_OF_MEMORY(error);

    b->filter = kl_constant(graph, KERNLET_BOOL, true);
    KL_TRY(lower_formula(b, &expression->filter, error));
    KL_TRY(lower_formula(b, &expression->results, error));
    const bool is_extreme = b->purpose == KL_PURPOSE_GREATEST || b->purpose == KL_PURPOSE_LEAST;
    if (b->purpose == KL_PURPOSE_KEEP || (is_extreme && expression->signature.has_filter))
        b->program->results[b->program->result_count++] = (kl_result){b->filter, KERNLET_BOOL};
    return kl_schedule(graph, b->program, error);
}

static kernlet_status check_purpose(const kl_signature *signature, kl_purpose purpose,
                                    kernlet_error *error)
{
    if (purpose == KL_PURPOSE_STORE && signature->has_filter)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "a map writes every element, so it takes no filter: use select, or write "
                       "`condition ? a : b`");
    if (purpose == KL_PURPOSE_KEEP && !signature->has_filter)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "select needs a filter, to say which values of the expression to keep");
    if (purpose == KL_PURPOSE_STORE || purpose == KL_PURPOSE_KEEP || purpose == KL_PURPOSE_SUM ||
        signature->result_count == 1)
        return KERNLET_OK;
    const bool is_predicate = purpose == KL_PURPOSE_TEST || purpose == KL_PURPOSE_EVERY;
    return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "%s one result, but this expression has %d",
                   is_predicate ? "a predicate has" : "an extreme is taken of",
                   signature->result_count);
}

kernlet_status kl_program_build(const kl_expression *expression, kl_purpose purpose, int32_t math,
                                const kl_scalar *scalars, kl_program **out_program,
                                kernlet_error *error)
{
    *out_program = NULL;
    const kl_signature *signature = &expression->signature;
    KL_TRY(check_purpose(signature, purpose, error));
    if (signature->uses_numbers && !scalars)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the expression's types depend on the values of its `number` parameters");

    kl_graph graph = {0};
    builder b = {.lowering = {.graph = &graph, .is_fast = math == KERNLET_MATH_FAST},
                 .expression = expression,
                 .purpose = purpose,
                 .scalars = scalars,
                 .program = calloc(1, sizeof *b.program)};
    if (!b.program)
        return KL_OUT_OF_MEMORY(error);
    kl_value *stack = b.stack =
        calloc(term_count(&expression->results) + term_count(&expression->filter), sizeof *stack);

    fenv_t saved;
    kl_enter_default_environment(&saved);
    const kernlet_status status = build(&b, error);
    kl_leave_default_environment(&saved);

    kl_graph_release(&graph);
    free(stack);
    if (status == KERNLET_OK)
        *out_program = b.program;
    else
        kl_program_destroy(b.program);
    return status;
}

void kl_program_destroy(kl_program *program)
{
    if (!program)
        return;
    free(program->instructions);
    free(program->prologue);
    free(program);
}
