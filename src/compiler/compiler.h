/* Compiles CUDA source with NVRTC, in a short-lived worker process. Threads may share it. */
#ifndef KL_COMPILER_COMPILER_H
#define KL_COMPILER_COMPILER_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "kernlet.h"

typedef struct kl_compiler kl_compiler;

/* Uses `nvrtc`, `worker` and `compile_timeout_ms`. Starts nothing, and needs neither to exist. */
kernlet_status kl_compiler_open(const kernlet_context_options *options, kl_compiler **out_compiler,
                                kernlet_error *error);
void kl_compiler_close(kl_compiler *compiler);

/*
 * A copy for a thread that the application knows nothing of. Its workers get the environment as it
 * is now, are spared the terminal's signals, and are stopped once `*is_cancelled`. NULL if out of
 * memory.
 */
kl_compiler *kl_compiler_for_background(const kl_compiler *compiler,
                                        const atomic_bool *is_cancelled);

enum { KL_PATH_SIZE = 4096 };

/* Returns `path`: the read-only cache that is installed beside the worker, or "". */
const char *kl_compiler_bundled_cache(const kl_compiler *compiler, char path[KL_PATH_SIZE]);

/* What code is compiled for: {90, false} is a cubin for sm_90, {90, true} PTX for compute_90. */
typedef struct kl_arch {
    int32_t number;
    bool is_ptx;
} kl_arch;

enum { KL_ARCH_NAME_SIZE = 24, KL_OLDEST_ARCH = 75 /* That the templates suit. */ };

kernlet_status kl_arch_parse(const char *text, kl_arch *out_arch, kernlet_error *error);
const char *kl_arch_name(kl_arch arch, char name[KL_ARCH_NAME_SIZE]);

/* The NVRTC options that shape the code under a math mode, separated by spaces. */
const char *kl_math_options(int32_t math);

/* Appends the cubin or PTX to `image`. `out_version` is NVRTC's: 13000 for 13.0. */
kernlet_status kl_compile(kl_compiler *compiler, const kl_buffer *source, kl_arch arch,
                          int32_t math, kl_buffer *image, int32_t *out_version,
                          kernlet_error *error);

/* The arguments for "%d.%d" from a version of NVRTC or of the driver. */
#define KL_VERSION_PARTS(version) (version) / 1000, (version) % 1000 / 10

typedef struct kl_code {
    kl_buffer image;
    kl_arch arch;
    int32_t compiler_version;
} kl_code;

/*
 * Compiles for the GPU's own architecture, or the nearest that NVRTC knows and the GPU can run.
 * Returns KERNLET_ERROR_NOT_CACHED if the worker or NVRTC is missing.
 */
kernlet_status kl_compile_for_gpu(kl_compiler *compiler, const kl_buffer *source, int32_t gpu,
                                  int32_t driver_version, int32_t math, kl_code *code,
                                  kernlet_error *error);

/* The major version that is tried first. The driver's is 0 where it is not known. */
int32_t kl_preferred_nvrtc(int32_t driver_version);

/* Asks a worker which NVRTC it loads. KERNLET_ERROR_NOT_CACHED if either is missing. */
kernlet_status kl_compiler_identify(const kl_compiler *compiler, int32_t preferred_major,
                                    int32_t *out_version, char path[KL_PATH_SIZE]);

/* Appends facts that change whenever a worker that loaded `loaded` might now load another NVRTC. */
void kl_compiler_survey(const kl_compiler *compiler, int32_t preferred_major, const char *loaded,
                        kl_buffer *facts);

/* Answers KERNLET_INFO_NVRTC, KERNLET_INFO_ARCHITECTURES or KERNLET_INFO_WORKER. */
kernlet_status kl_compiler_describe(kl_compiler *compiler, int32_t topic, kl_buffer *text,
                                    kernlet_error *error);

#endif
