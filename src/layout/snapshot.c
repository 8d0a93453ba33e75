#include "layout/snapshot.h"

#include <stdlib.h>

kl_snapshot kl_snapshot_of(const kl_plan *plan, const kl_view *view)
{
    int32_t axis = 0;
    for (int32_t i = 1; i < plan->rank; i++)
        if (llabs(view->strides[i]) > llabs(view->strides[axis]))
            axis = i;

    const int64_t span = view->high - view->low;
    const int64_t pitch = llabs(view->strides[axis]);
    const int64_t row_bytes = span - (plan->extents[axis] - 1) * pitch;
    /* One long copy is quicker than many short ones, unless they skip most of the bytes. */
    if (row_bytes > pitch / 4 || pitch > INT32_MAX)
        return (kl_snapshot){.start = view->low, .rows = 1, .row_bytes = span, .pitch = span};
    return (kl_snapshot){view->low, plan->extents[axis], row_bytes, pitch, axis};
}

void kl_snapshot_adopt(const kl_snapshot *snapshot, const void *copy, kl_view *view)
{
    int64_t offset = view->origin - view->low;
    if (snapshot->rows > 1) {
        int64_t *stride = &view->strides[snapshot->axis];
        if (*stride < 0)
            offset -= (snapshot->rows - 1) * (snapshot->pitch - snapshot->row_bytes);
        *stride = *stride < 0 ? -snapshot->row_bytes : snapshot->row_bytes;
    }
    view->low = (intptr_t)copy;
    view->high = view->low + snapshot->rows * snapshot->row_bytes;
    view->origin = view->low + offset;
    view->needs_snapshot = false;
}
