/* The loops for any processor, and the choice of better ones. */
#define ISA kl_isa_baseline
#define ISA_NAME "baseline SIMD"
#define VECTOR_BYTES 16
#define SLEEF_f32(name, accuracy) Sleef_##name##f4_##accuracy
#define SLEEF_f64(name, accuracy) Sleef_##name##d2_##accuracy

#include "cpu/isa_body.h"

const kl_isa *kl_isa_best(void)
{
#if defined(__x86_64__)
    /* Every processor with these three also has F16C, which Clang cannot ask about. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2"))
        return &kl_isa_avx2;
#endif
    return &kl_isa_baseline;
}
