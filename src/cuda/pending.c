#include "cuda/run.h"

kernlet_status kl_cuda_reduce(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              const kl_reduction *reduction, const kl_totals *totals,
                              bool *out_is_empty, kernlet_error *error)
{
    (void)code, (void)visit, (void)job, (void)reduction, (void)totals;
    *out_is_empty = false;
    return KL_FAIL(error, KERNLET_ERROR_DEVICE, "reductions do not run on a GPU yet");
}

kernlet_status kl_cuda_select(kl_cuda_code *code, const kl_visit *visit, const kl_job *job,
                              const kl_selection *selection, int64_t *count, bool is_on_device,
                              kernlet_error *error)
{
    (void)code, (void)visit, (void)job, (void)selection, (void)is_on_device;
    *count = 0;
    return KL_FAIL(error, KERNLET_ERROR_DEVICE, "selection does not run on a GPU yet");
}

kernlet_status kernlet_precompile_evaluator(kernlet_context *context, const char *arch,
                                            const char *folder, int32_t *out_compiled,
                                            kernlet_error *error)
{
    (void)context, (void)arch, (void)folder, (void)error;
    if (out_compiled)
        *out_compiled = 0;
    return KERNLET_OK;
}
