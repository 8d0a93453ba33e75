/* Where NVRTC may be installed. */
#ifndef KL_COMPILER_NVRTC_PLACES_H
#define KL_COMPILER_NVRTC_PLACES_H

#include <stdbool.h>

/* Given what to pass to dlopen(), or NULL if memory ran out. Returns true to end the search. */
typedef bool kl_nvrtc_visitor(const char *path, void *user);

/*
 * Visits paths that exist, and bare names for the loader to look for, best first. `worker` is the
 * worker's absolute path, or NULL. Returns whether the visitor ended the search.
 */
bool kl_nvrtc_search(int preferred_major, const char *worker, kl_nvrtc_visitor *visit, void *user);

#endif
