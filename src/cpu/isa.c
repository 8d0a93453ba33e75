#include "cpu/isa.h"

const kl_isa *kl_isa_at(int32_t rank)
{
#if defined(__x86_64__)
    /* Every processor with these three also has F16C, which Clang cannot ask about. */
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                          __builtin_cpu_supports("bmi2");
    const bool has_avx512 =
        has_avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq");
    if (has_avx512 && rank-- == 0)
        return &kl_isa_avx512;
    if (has_avx2 && rank-- == 0)
        return &kl_isa_avx2;
#endif
    return rank == 0 ? &kl_isa_baseline : NULL;
}
