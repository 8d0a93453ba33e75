/*
 * A libFuzzer target for parsing, building and binding. An input is an expression, optionally
 * followed by a filter, a parameter list and result types, each after a NUL.
 */
#include "expr/expr.h"

#include "base/util.h"
#include "expr/source.h"
#include "expr/types.h"

#include <stdlib.h>
#include <string.h>

static const char usual_parameters[] =
    "float x[], double d[], f16 h[], bf16 g[], bool b[], i8 c[], u16 s[], int i[], u32 u[], "
    "i64 l[], u64 m[], q3f4 p[], q24f7 q[], uq0f32 r[], q0f63 w[], float t, q7f8 v, number k, "
    "number n";

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void check_error(kernlet_status status, const kernlet_error *error)
{
    require(error->status == status && error->message[0]);
    for (const char *next = error->message; *next;) {
        int32_t character;
        next += kl_decode(next, &character);
        require(character == '\n' || kl_is_printable(character));
    }
}

static kernlet_type machine_type(kl_purpose purpose, const kl_program *program, int32_t result)
{
    const kernlet_type declared = program->results[result].declared;
    if (result > 0 || (purpose != KL_PURPOSE_GREATEST && purpose != KL_PURPOSE_LEAST))
        return kl_machine_type(declared);
    return declared == KERNLET_BOOL ? KERNLET_U8
           : kl_is_half(declared)   ? KERNLET_F32
                                    : kl_machine_type(declared);
}

static void check_program(kl_purpose purpose, const kl_program *program, const kl_scalar *scalars)
{
    for (int32_t i = 0; i < program->instruction_count; i++) {
        const kl_instruction *instruction = &program->instructions[i];
        const kl_opcode_info *info = &kl_opcodes[instruction->opcode];
        for (int32_t k = 0; k < info->arity; k++) {
            const int32_t operand = instruction->operands[k];
            require(operand < i && program->instructions[operand].type == info->operand_types[k]);
        }
    }
    for (int32_t i = 0; i < program->result_count; i++)
        require(program->instructions[program->results[i].instruction].type ==
                machine_type(purpose, program, i));
    uint64_t uniforms[KL_MAX_UNIFORMS];
    require(kl_program_bind(program, scalars, uniforms));
}

static void build(const kl_expression *expression, size_t seed)
{
    static const kl_scalar numbers[] = {{KERNLET_BOOL, 1},
                                        {KERNLET_I32, 0},
                                        {KERNLET_I32, 0x80000000},
                                        {KERNLET_I64, INT64_MAX},
                                        {KERNLET_U64, UINT64_MAX},
                                        {KERNLET_F64, 1},
                                        {KERNLET_F64, 0x3fb999999999999a},
                                        {KERNLET_F64, 0xc7f0000000000000},
                                        {KERNLET_F64, 0x7ff8000000000000}};
    static kl_scalar scalars[KERNLET_MAX_PARAMETERS];
    const kl_signature *signature = kl_expression_signature(expression);
    for (int32_t i = 0; i < signature->parameter_count; i++) {
        const kernlet_type type = signature->parameters[i].type;
        const kl_scalar number = numbers[(seed + (size_t)i) % KL_COUNT_OF(numbers)];
        scalars[i] = type == KERNLET_NUMBER ? number : (kl_scalar){type, 1};
    }

    for (kl_purpose purpose = 0; purpose <= KL_PURPOSE_LEAST; purpose++) {
        kl_program *program;
        kernlet_error error;
        const int32_t math = seed % 2 ? KERNLET_MATH_FAST : KERNLET_MATH_IEEE;
        const kernlet_status status =
            kl_program_build(expression, purpose, math, scalars, &program, &error);
        if (status == KERNLET_OK)
            check_program(purpose, program, scalars);
        else
            check_error(status, &error);
        kl_program_destroy(program);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Each part gets its own allocation, so that reading past one is noticed. */
    char *parts[4] = {0};
    for (size_t i = 0, start = 0; i < KL_COUNT_OF(parts) && start <= size; i++) {
        parts[i] = strndup((const char *)data + start, size - start);
        require(parts[i]);
        start += strlen(parts[i]) + 1;
    }

    kl_expression *expression;
    kernlet_error error;
    const kl_texts texts = {.expression = parts[0],
                            .filter = parts[1] && *parts[1] ? parts[1] : NULL,
                            .parameters = parts[2] && *parts[2] ? parts[2] : usual_parameters,
                            .results = parts[3]};
    const kernlet_status status = kl_expression_parse(&texts, &expression, &error);
    if (status == KERNLET_OK)
        build(expression, size);
    else
        check_error(status, &error);

    kl_expression_destroy(expression);
    for (size_t i = 0; i < KL_COUNT_OF(parts); i++)
        free(parts[i]);
    return 0;
}
