/* What the library and its worker say to each other: one request, one reply, over a socket. */
#ifndef KL_COMPILER_PROTOCOL_H
#define KL_COMPILER_PROTOCOL_H

#include "compiler/compiler.h"

/* Begins each message. The last number changes with the structs below. */
#define KL_GREETING_PREFIX "kernlet "
#define KL_GREETING KL_GREETING_PREFIX KL_VERSION " protocol 1"

enum {
    KL_WORKER_SOCKET = 3, /* Not standard output, to which any loaded library may print. */
    KL_GREETING_SIZE = 48,
    KL_MAX_ARCHS = 64
};

/* Followed by the source. With no source, the worker only reports on NVRTC. */
typedef struct kl_request {
    char greeting[KL_GREETING_SIZE];
    int32_t source_length;
    int32_t preferred_major; /* Decides where both NVRTC 12 and 13 are installed. */
    char target[KL_ARCH_NAME_SIZE];
    int32_t arch;
    int32_t is_ptx;
    char options[128];
    char nvrtc[KL_PATH_SIZE]; /* The only library to try, or "" for a search. */
} kl_request;

typedef enum kl_outcome {
    KL_OUTCOME_DONE,
    KL_OUTCOME_NO_NVRTC,
    KL_OUTCOME_UNKNOWN_ARCH,
    KL_OUTCOME_FAILED,
    KL_OUTCOME_COUNT
} kl_outcome;

/* Followed by the image, NVRTC's path if there was no source, or the reason for a failure. */
typedef struct kl_reply {
    char greeting[KL_GREETING_SIZE];
    int32_t outcome;
    int32_t payload_length;
    int32_t version; /* 13000 for NVRTC 13.0. */
    int32_t arch_count;
    int32_t archs[KL_MAX_ARCHS]; /* Ascending. */
} kl_reply;

#endif
