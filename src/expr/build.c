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

static kl_result result_of(builder *b, const kl_term *term, kl_value value)
{
    kl_lowering *l = &b->lowering;
    const kernlet_type named = b->expression->result_types[term->index];
    const kernlet_type type = named ? named : kl_own_type(l, value);
    if (b->purpose == KL_PURPOSE_TEST)
        return (kl_result){kl_is_true(l, named ? kl_convert(l, value, named) : value),
                           KERNLET_BOOL};

    /* Copying a bool array keeps its bytes, as copying any other does. */
    const kl_term *root = term - 1;
    if (type == KERNLET_BOOL && value.type == KERNLET_BOOL && root->kind == KL_TERM_PARAMETER &&
        b->expression->signature.parameters[root->index].is_array)
        return (kl_result){kl_input_leaf(l->graph, KERNLET_U8, root->index, 0), type};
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
        b->program->results[term->index] = result_of(b, term, operands[0]);
        break;
    }
    return operands[0];
}

__attribute__((noinline)) static kernlet_status build(builder *b, kernlet_error *error)
{
    kl_lowering *l = &b->lowering;
    const kl_term *terms = (const kl_term *)b->expression->terms.data;
    const size_t term_count = b->expression->terms.length / sizeof *terms;
    b->stack = calloc(term_count, sizeof *b->stack);
    if (!kl_graph_start(l->graph) || !b->stack)
        return KL_OUT_OF_MEMORY(error);

    kl_value *top = b->stack;
    for (const kl_term *term = terms; term < terms + term_count; term++) {
        l->offset = term->offset;
        top -= term->operand_count;
        *top = lower_term(b, term, top);
        top++;
        if (l->graph->failed)
            return KL_OUT_OF_MEMORY(error);
        KL_TRY(l->source.status);
    }
    b->program->result_count = b->expression->signature.result_count;
    return kl_schedule(l->graph, b->program, error);
}

kernlet_status kl_program_build(const kl_expression *expression, kl_purpose purpose, int32_t math,
                                const kl_scalar *scalars, kl_program **out_program,
                                kernlet_error *error)
{
    *out_program = NULL;
    const kl_signature *signature = &expression->signature;
    if (purpose == KL_PURPOSE_TEST && signature->result_count != 1)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "a predicate has one result, but this expression has %d",
                       signature->result_count);
    if (signature->uses_numbers && !scalars)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the expression's types depend on the values of its `number` parameters");

    kl_graph graph = {0};
    builder b = {.lowering = {.graph = &graph,
                              .source = {.text = expression->text, .error = error},
                              .is_fast = math == KERNLET_MATH_FAST},
                 .expression = expression,
                 .purpose = purpose,
                 .scalars = scalars,
                 .program = calloc(1, sizeof *b.program)};
    if (!b.program)
        return KL_OUT_OF_MEMORY(error);

    fenv_t saved;
    kl_enter_default_environment(&saved);
    const kernlet_status status = build(&b, error);
    kl_leave_default_environment(&saved);

    kl_graph_release(&graph);
    free(b.stack);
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
