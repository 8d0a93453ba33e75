/* Choosing the CUDA context for a call, and what kernlet keeps for each one that it has met. */
#ifndef KL_CUDA_SITE_H
#define KL_CUDA_SITE_H

#include "cuda/pointer.h"
#include "cuda/scratch.h"
#include "cuda/tuning.h"

typedef struct kl_site {
    struct kl_site *next;
    unsigned long long id; /* Unlike a handle, it is not reused after a context ends. */
    int device;
    int32_t arch;
    int32_t driver_version;
    int32_t multiprocessors;
    const kl_tuning *tuning;
    kl_scratch_pool scratch;
} kl_site;

/* Only grows, so readers need no lock. Start from NULL. */
typedef _Atomic(kl_site *) kl_sites;

/* One call's stay in a CUDA context. */
typedef struct kl_visit {
    kl_site *site;
    cu_stream stream;
    cu_graph graph; /* Not NULL while the stream is being captured. */
    int32_t *path;  /* Of an operation; the evaluator says here that it ran. */
    bool has_pushed;
} kl_visit;

enum { KL_ANY_DEVICE = -1 };

/* For a visit that queues nothing. Unlike the legacy stream, it stays usable during any capture. */
#define KL_IDLE_STREAM ((void *)2)

/*
 * Makes a context current: the stream's; for a default stream, the memory's owner, or else the
 * caller's, or else the primary context of `device`. After success, call kl_leave().
 */
kernlet_status kl_enter(kl_sites *sites, int device, cu_context owner, void *stream,
                        kl_visit *visit, kernlet_error *error);
void kl_leave(const kl_visit *visit);

/* Has the graph under capture call `release`, which may not use CUDA, when it is destroyed. */
kernlet_status kl_graph_hold(const kl_visit *visit, void *object, void (*release)(void *),
                             kernlet_error *error);

void kl_sites_release(kl_sites *sites);

#endif
