/* Runs one worker process: sends it a request, takes its reply, and reaps it. */
#ifndef KL_COMPILER_EXCHANGE_H
#define KL_COMPILER_EXCHANGE_H

#include "compiler/protocol.h"

/* Succeeds if a well-formed reply arrives in time, whatever its outcome. Appends to `payload`. */
kernlet_status kl_exchange(const char *path, int64_t timeout_ms, const kl_request *request,
                           const char *source, kl_reply *reply, kl_buffer *payload,
                           kernlet_error *error);

#endif
