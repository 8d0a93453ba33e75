/* The loops for any processor. */
#define ISA kl_isa_baseline
#define ISA_NAME "baseline SIMD"
#define VECTOR_BYTES 16
#define SLEEF_f32(name, accuracy) Sleef_##name##f4_##accuracy
#define SLEEF_f64(name, accuracy) Sleef_##name##d2_##accuracy

#include "cpu/isa_body.h"
