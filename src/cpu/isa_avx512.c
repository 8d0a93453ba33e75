/* The loops for x86-64-v4: AVX-512 F, BW, CD, DQ and VL. */
#define ISA kl_isa_avx512
#define ISA_NAME "AVX-512"
#define VECTOR_BYTES 64
#define SLEEF_f32(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#define SLEEF_f64(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#define GLIBC_f32(operands, name) _ZGVeN16##operands##_##name##f
#define GLIBC_f64(operands, name) _ZGVeN8##operands##_##name

#include "cpu/isa_body.h"
