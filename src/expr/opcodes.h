/* The operations of templates/ops.h, as data. */
#ifndef KL_EXPR_OPCODES_H
#define KL_EXPR_OPCODES_H

#include "kernlet.h"
#include "ops.h"

#include <stdbool.h>

#define KL_OPCODE_OF_ROW(name, ...) KL_OP_##name,

typedef enum kl_opcode {
    KL_CONSTANT,
    KL_UNIFORM,
    KL_INPUT,
    KL_OPS(KL_OPCODE_OF_ROW) /* Such as KL_OP_add_f32. */
    KL_OPCODE_COUNT
} kl_opcode;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is one term of a sum. */
#define KL_ONE_MORE(...) +1

/* The table ends with the rows for halves, those for fixed point, and the math library's. */
enum {
    KL_FIRST_MATH_ROW = KL_INPUT + 1 KL_BASIC_OPS(KL_ONE_MORE),
    KL_FIRST_FIXED_ROW = KL_FIRST_MATH_ROW - (0 KL_FIXED_ROWS(KL_ONE_MORE)),
    KL_FIRST_HALF_ROW = KL_FIRST_FIXED_ROW - (0 KL_HALF_ROWS(KL_ONE_MORE))
};

static inline bool kl_is_math_function(kl_opcode opcode)
{
    return (int)opcode >= KL_FIRST_MATH_ROW;
}

typedef struct kl_opcode_info {
    const char *name; /* Of its function, after "kl_". */
    int32_t arity;
    kernlet_type type; /* 0 for the three leaves, whose instructions carry their own. */
    kernlet_type operand_types[3];
    int32_t cost; /* Roughly the GPU instructions that it inlines to. */
} kl_opcode_info;

extern const kl_opcode_info kl_opcodes[KL_OPCODE_COUNT];

/*
 * Applies an operation to one set of operands, each the zero-extended bytes of a value, as is the
 * result. Floating-point operations obey the thread's rounding and flushing modes.
 */
uint64_t kl_evaluate(kl_opcode opcode, uint64_t a, uint64_t b, uint64_t c);

#endif
