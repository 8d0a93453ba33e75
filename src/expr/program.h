/*
 * A program: a flat list of typed, pure, total operations, in which no name or text of the user's
 * survives. It knows only machine types: bool, the integers, f32 and f64. Halves travel as u16,
 * fixed point as the integer that stores it, and an element of a bool array as u8.
 */
#ifndef KL_EXPR_PROGRAM_H
#define KL_EXPR_PROGRAM_H

#include "expr/opcodes.h"
#include "kernlet.h"

enum {
    KL_MAX_OPERANDS = KERNLET_MAX_ARRAYS + 4, /* Inputs and results, uses of index() included. */
    KL_MAX_UNIFORMS = 80
};

typedef struct kl_instruction {
    kl_opcode opcode;
    kernlet_type type;
    int32_t operands[3]; /* Earlier instructions; as many as the opcode's arity. */
    /* KL_CONSTANT: the value's bytes, zero-extended. KL_INPUT, KL_UNIFORM: which one. */
    uint64_t immediate;
} kl_instruction;

enum { KL_FLAT_INDEX = -1 };

/* Something that differs from element to element: an array, index() or index(axis). */
typedef struct kl_input {
    int32_t parameter; /* -1 for an index, whose type is i64. */
    int32_t axis;      /* For an index: an axis, or KL_FLAT_INDEX. */
    kernlet_type type;
} kl_input;

typedef struct kl_result {
    int32_t instruction;   /* Its machine type is what gets stored. */
    kernlet_type declared; /* What the user sees, such as f16 or q24f7. */
} kl_result;

/* Holds no dead code. Inputs and uniforms are numbered in order of first use. */
typedef struct kl_program {
    kl_instruction *instructions;
    int32_t instruction_count;
    int32_t input_count;
    int32_t uniform_count; /* Per-call values, each in the low bytes of a uint64_t. */
    int32_t result_count;
    kl_input inputs[KL_MAX_OPERANDS];
    kl_result results[KERNLET_MAX_ARRAYS];
    struct kl_prologue *prologue; /* Computes the uniforms; see kl_program_bind(). */
} kl_program;

/* The machine type of a result. */
static inline kernlet_type kl_result_type(const kl_program *program, int32_t which)
{
    return program->instructions[program->results[which].instruction].type;
}

#endif
