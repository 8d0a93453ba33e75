/* Runs one worker process: sends it a request, takes its reply, and reaps it. */
#ifndef KL_COMPILER_EXCHANGE_H
#define KL_COMPILER_EXCHANGE_H

#include "compiler/protocol.h"

typedef struct kl_terms {
    int64_t timeout_ms;
    bool is_urgent; /* A worker that has answered is reaped by another thread. */
    /* These two are NULL, except for a worker in the background. */
    char *const *environment;
    const atomic_bool *is_cancelled;
} kl_terms;

/* Succeeds if a well-formed reply arrives in time, whatever its outcome. Appends to `payload`. */
kernlet_status kl_exchange(const char *path, const kl_terms *terms, const kl_request *request,
                           const char *source, kl_reply *reply, kl_buffer *payload,
                           kernlet_error *error);

#endif
