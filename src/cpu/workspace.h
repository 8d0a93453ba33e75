/* Scratch memory for one thread's share of a call, kept from call to call without a lock. */
#ifndef KL_CPU_WORKSPACE_H
#define KL_CPU_WORKSPACE_H

#include <stdalign.h>
#include <stddef.h>

typedef struct kl_workspace {
    size_t capacity;
    alignas(64) char bytes[];
} kl_workspace;

typedef struct kl_shelf {
    alignas(64) _Atomic(kl_workspace *) workspace;
} kl_shelf;

/* One for each core, as far as they go, so that memory is still in its cache. Start from {0}. */
typedef struct kl_workspaces {
    kl_shelf shelves[256];
} kl_workspaces;

/* NULL if memory ran out. */
kl_workspace *kl_workspace_take(kl_workspaces *spares, size_t bytes);
void kl_workspace_give_back(kl_workspaces *spares, kl_workspace *workspace);
void kl_workspaces_release(kl_workspaces *spares);

#endif
