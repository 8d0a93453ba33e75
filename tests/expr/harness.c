#include "expr/harness.h"

#include <stdlib.h>
#include <string.h>

kl_expression *parse(const char *parameters, const char *text, const char *results)
{
    kl_expression *expression;
    kernlet_error error;
    if (kl_expression_parse(&(kl_texts){parameters, text, results, NULL}, &expression, &error) !=
        KERNLET_OK)
        fail_msg("%s", error.message);
    return expression;
}

kl_program *build(const char *parameters, const char *text, const char *results, int32_t math)
{
    kl_expression *expression = parse(parameters, text, results);
    kl_program *program;
    kernlet_error error;
    if (kl_program_build(expression, KL_PURPOSE_STORE, math, NULL, &program, &error) != KERNLET_OK)
        fail_msg("%s", error.message);
    kl_expression_destroy(expression);
    return program;
}

kernlet_error refusal(const char *parameters, const char *text, const char *results)
{
    kl_expression *expression;
    kernlet_error error = {0};
    error.status =
        kl_expression_parse(&(kl_texts){parameters, text, results, NULL}, &expression, &error);
    kl_expression_destroy(expression);
    return error;
}

uint64_t run(const kl_program *program, const kl_scalar *values)
{
    uint64_t uniforms[KL_MAX_UNIFORMS];
    assert_true(kl_program_bind(program, values, uniforms));
    uint64_t *registers = calloc((size_t)program->instruction_count, sizeof *registers);
    if (!registers)
        abort();

    for (int32_t i = 0; i < program->instruction_count; i++) {
        const kl_instruction *next = &program->instructions[i];
        const int32_t *operands = next->operands;
        for (int32_t k = 0; k < kl_opcodes[next->opcode].arity; k++)
            assert_int_equal(program->instructions[operands[k]].type,
                             kl_opcodes[next->opcode].operand_types[k]);
        if (next->opcode == KL_CONSTANT)
            registers[i] = next->immediate;
        else if (next->opcode == KL_UNIFORM)
            registers[i] = uniforms[next->immediate];
        else if (next->opcode == KL_INPUT)
            registers[i] = values[program->inputs[next->immediate].parameter].bits;
        else
            registers[i] = kl_evaluate(next->opcode, registers[operands[0]], registers[operands[1]],
                                       registers[operands[2]]);
    }
    const uint64_t result = registers[program->results[0].instruction];
    free(registers);
    return result;
}

kl_buffer list_operations(const kl_program *program)
{
    kl_buffer list = {0};
    kl_buffer_extend(&list, 0);
    for (int32_t i = 0; i < program->instruction_count; i++) {
        const kl_opcode_info *info = &kl_opcodes[program->instructions[i].opcode];
        if (info->arity)
            kl_buffer_print(&list, "%s%s", list.length ? " " : "", info->name);
    }
    return list;
}

void repeat(kl_buffer *text, const char *pattern, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        for (const char *next = pattern; *next; next++) {
            if (*next == '#')
                kl_buffer_print(text, "%d", i);
            else
                kl_buffer_append(text, next, 1);
        }
    }
}
