/* Finds and loads NVRTC. Part of the worker, never of the library. */
#ifndef KL_COMPILER_NVRTC_LOADER_H
#define KL_COMPILER_NVRTC_LOADER_H

#include "base/buffer.h"
#include "compiler/nvrtc_api.h"

typedef struct kl_nvrtc {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define KL_MEMBER(result, name, parameters) result(*name) parameters;
    KL_NVRTC_FUNCTIONS(KL_MEMBER)
#undef KL_MEMBER
    int version; /* 13000 for 13.0. */
    const char *path;
} kl_nvrtc;

/* Loads `named`, or if that is "" the first usable NVRTC. On failure, says why in `problem`. */
bool kl_nvrtc_load(const char *named, int preferred_major, kl_nvrtc *nvrtc, kl_buffer *problem);

#endif
