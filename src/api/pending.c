#include "base/error.h"
#include "cpu/cpu.h"

__attribute__((weak)) kernlet_status kl_cpu_reduce(kl_cpu *cpu, kl_cpu_code *code,
                                                   const kl_job *job, const kl_reduction *reduction,
                                                   const kl_totals *totals, bool *out_is_empty,
                                                   kernlet_error *error)
{
    (void)cpu, (void)code, (void)job, (void)reduction, (void)totals, (void)out_is_empty;
    return KL_FAIL(error, KERNLET_ERROR_DEVICE, "reductions do not run on the CPU yet");
}

__attribute__((weak)) kernlet_status kl_cpu_select(kl_cpu *cpu, kl_cpu_code *code,
                                                   const kl_job *job, const kl_selection *selection,
                                                   int64_t *out_count, kernlet_error *error)
{
    (void)cpu, (void)code, (void)job, (void)selection, (void)out_count;
    return KL_FAIL(error, KERNLET_ERROR_DEVICE, "selection does not run on the CPU yet");
}
