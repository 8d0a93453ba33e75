/* The part of NVRTC that the worker calls, declared here so that building needs no toolkit. */
#ifndef KL_COMPILER_NVRTC_API_H
#define KL_COMPILER_NVRTC_API_H

#include <stddef.h>

/* A test includes the real header first, and holds the list below against it. */
#ifndef __NVRTC_H__
typedef enum { NVRTC_SUCCESS = 0 } nvrtcResult;
typedef struct nvrtc_program *nvrtcProgram;
#endif

/* clang-format off */
#define KL_NVRTC_FUNCTIONS(X)                                                                      \
    X(const char *, nvrtcGetErrorString, (nvrtcResult))                                            \
    X(nvrtcResult, nvrtcVersion, (int *, int *))                                                   \
    X(nvrtcResult, nvrtcGetNumSupportedArchs, (int *))                                             \
    X(nvrtcResult, nvrtcGetSupportedArchs, (int *))                                                \
    X(nvrtcResult, nvrtcCreateProgram,                                                             \
      (nvrtcProgram *, const char *, const char *, int, const char *const *, const char *const *)) \
    X(nvrtcResult, nvrtcCompileProgram, (nvrtcProgram, int, const char *const *))                  \
    X(nvrtcResult, nvrtcGetPTXSize, (nvrtcProgram, size_t *))                                      \
    X(nvrtcResult, nvrtcGetPTX, (nvrtcProgram, char *))                                            \
    X(nvrtcResult, nvrtcGetCUBINSize, (nvrtcProgram, size_t *))                                    \
    X(nvrtcResult, nvrtcGetCUBIN, (nvrtcProgram, char *))                                          \
    X(nvrtcResult, nvrtcGetProgramLogSize, (nvrtcProgram, size_t *))                               \
    X(nvrtcResult, nvrtcGetProgramLog, (nvrtcProgram, char *))
/* clang-format on */

#endif
