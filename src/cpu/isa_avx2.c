/* The loops for x86-64-v3: AVX2, FMA and F16C. */
#define ISA kl_isa_avx2
#define ISA_NAME "AVX2"
#define VECTOR_BYTES 32
#define SLEEF_f32(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#define SLEEF_f64(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#define GLIBC_f32(operands, name) _ZGVdN8##operands##_##name##f
#define GLIBC_f64(operands, name) _ZGVdN4##operands##_##name

#include "cpu/isa_body.h"
