#include "cuda/definitions.h"

/* The table expands as it would for NVRTC. */
#undef KL_EITHER
#undef KL_INLINE
#define KL_EITHER(gpu, host) gpu

/* Operands are promoted, as the meanings would do. Narrowing a byte would cost an instruction. */
#undef KL_OPERAND
#define KL_OPERAND(T) decltype(+T())

#define QUOTE(...) #__VA_ARGS__
#define EXPAND_AND_QUOTE(...) QUOTE(__VA_ARGS__)
#define DEFINITION(name, ...) [KL_OP_##name] = EXPAND_AND_QUOTE(KL_DEFINE_OP(name, __VA_ARGS__)),

const char *const kl_row_definitions[KL_OPCODE_COUNT] = {KL_OPS(DEFINITION)};
