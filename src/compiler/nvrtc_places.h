/* Where NVRTC may be installed. */
#ifndef KL_COMPILER_NVRTC_PLACES_H
#define KL_COMPILER_NVRTC_PLACES_H

#include "base/buffer.h"

/*
 * Appends what to give dlopen(), best first and each with a NUL: paths that exist, and bare names
 * for the loader to look for. `worker` is the worker's absolute path, or NULL.
 */
void kl_nvrtc_candidates(int preferred_major, const char *worker, kl_buffer *paths);

#endif
