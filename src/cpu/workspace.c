#include "cpu/workspace.h"

#include "base/util.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Atomic(kl_workspace *) *shelf(kl_workspaces *spares, size_t number)
{
    return &spares->shelves[number % KL_COUNT_OF(spares->shelves)].workspace;
}

static kl_workspace *take_any(kl_workspaces *spares)
{
    const size_t core = (size_t)sched_getcpu();
    for (size_t i = 0; i < KL_COUNT_OF(spares->shelves); i++) {
        _Atomic(kl_workspace *) *place = shelf(spares, core + i);
        kl_workspace *found = atomic_load(place) ? atomic_exchange(place, NULL) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

kl_workspace *kl_workspace_take(kl_workspaces *spares, size_t bytes)
{
    kl_workspace *workspace = take_any(spares);
    if (workspace && workspace->capacity >= bytes)
        return workspace;
    free(workspace);

    enum { GRANULE = 1 << 16 };
    const size_t total = (sizeof *workspace + bytes + GRANULE - 1) / GRANULE * GRANULE;
    workspace = aligned_alloc(alignof(kl_workspace), total);
    if (workspace)
        workspace->capacity = total - sizeof *workspace;
    return workspace;
}

void kl_workspace_give_back(kl_workspaces *spares, kl_workspace *workspace)
{
    const size_t core = (size_t)sched_getcpu();
    for (size_t i = 0; i < KL_COUNT_OF(spares->shelves); i++) {
        kl_workspace *empty = NULL;
        if (atomic_compare_exchange_strong(shelf(spares, core + i), &empty, workspace))
            return;
    }
    free(workspace);
}

void kl_workspaces_release(kl_workspaces *spares)
{
    for (size_t i = 0; i < KL_COUNT_OF(spares->shelves); i++)
        free(atomic_exchange(shelf(spares, i), NULL));
}
