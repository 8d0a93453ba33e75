/* Copying an input aside, before an output that overlaps it is written. */
#ifndef KL_LAYOUT_SNAPSHOT_H
#define KL_LAYOUT_SNAPSHOT_H

#include "layout/plan.h"

/* Rows of bytes that cover a view. Copied end to end they leave out its widest gaps, so a column of
 * a matrix costs a column. A plain copy engine can do that: no kernel is needed. */
typedef struct kl_snapshot {
    intptr_t start;
    int64_t rows;
    int64_t row_bytes;
    int64_t pitch;
    int32_t axis; /* That the rows run along, if there are several. */
} kl_snapshot;

kl_snapshot kl_snapshot_of(const kl_plan *plan, const kl_view *view);

/* Points the view at `copy`, which holds the rows end to end. */
void kl_snapshot_adopt(const kl_snapshot *snapshot, const void *copy, kl_view *view);

#endif
