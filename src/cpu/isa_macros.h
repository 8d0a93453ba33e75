/* What the parts of isa_body.h share. */
#ifndef KL_CPU_ISA_MACROS_H
#define KL_CPU_ISA_MACROS_H

#include "cpu/isa.h"

/* Callers pass constant sizes and strides, and get a loop made for them. */
#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define EACH_LANE(count) _Pragma("omp simd") for (int i = 0; i < (count); i++)

/* Operands lie at any address, and a register holds one type after another. */
#define LOOSE(T, name) typedef T name __attribute__((aligned(1), may_alias))

#endif
