#include "expr/opcodes.h"

#include <string.h>

#define TYPE_void 0
#define TYPE_kl_bool KERNLET_BOOL
#define TYPE_kl_i8 KERNLET_I8
#define TYPE_kl_i16 KERNLET_I16
#define TYPE_kl_i32 KERNLET_I32
#define TYPE_kl_i64 KERNLET_I64
#define TYPE_kl_u8 KERNLET_U8
#define TYPE_kl_u16 KERNLET_U16
#define TYPE_kl_u32 KERNLET_U32
#define TYPE_kl_u64 KERNLET_U64
#define TYPE_kl_f32 KERNLET_F32
#define TYPE_kl_f64 KERNLET_F64
#define TYPE(T) TYPE_##T

#define INFO_OF_ROW(name, arity, Result, A, B, C, cost, meaning)                                   \
    [KL_OP_##name] = {#name, arity, TYPE(Result), {TYPE(A), TYPE(B), TYPE(C)}, cost},

const kl_opcode_info kl_opcodes[KL_OPCODE_COUNT] = {[KL_CONSTANT] = {.name = "constant"},
                                                    [KL_UNIFORM] = {.name = "uniform"},
                                                    [KL_INPUT] = {.name = "input"},
                                                    KL_OPS(INFO_OF_ROW)};

/* A value in the low bytes of a word. */
typedef union word {
    uint64_t bits;
    kl_bool as_kl_bool;
    kl_i8 as_kl_i8;
    kl_i16 as_kl_i16;
    kl_i32 as_kl_i32;
    kl_i64 as_kl_i64;
    kl_u8 as_kl_u8;
    kl_u16 as_kl_u16;
    kl_u32 as_kl_u32;
    kl_u64 as_kl_u64;
    kl_f32 as_kl_f32;
    kl_f64 as_kl_f64;
} word;

#define READ(T, operand) ((word){operand}).as_##T
#define OPERANDS_1(A, B, C) READ(A, a)
#define OPERANDS_2(A, B, C) READ(A, a), READ(B, b)
#define OPERANDS_3(A, B, C) READ(A, a), READ(B, b), READ(C, c)
#define CASE_OF_ROW(name, arity, Result, A, B, C, cost, meaning)                                   \
    case KL_OP_##name: {                                                                           \
        const Result result = kl_##name(OPERANDS_##arity(A, B, C));                                \
        memcpy(&bits, &result, sizeof result);                                                     \
        break;                                                                                     \
    }

uint64_t kl_evaluate(kl_opcode opcode, uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t bits = 0;
    switch (opcode) {
        KL_OPS(CASE_OF_ROW)
    default:
        break;
    }
    return bits;
}
