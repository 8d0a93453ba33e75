/* Finds out where a call's operands lie, and refuses what no one back end can reach. */
#ifndef KL_API_PLACEMENT_H
#define KL_API_PLACEMENT_H

#include "api/task.h"

/* Names an operand on each side. Pinned memory suits either, and is not named. */
typedef struct kl_placement {
    const char *on_host;
    const char *on_device;
    kl_location location;   /* Of `on_device`. */
    bool answers_on_device; /* The answer, or the totals. */
} kl_placement;

kernlet_status kl_place(const kl_task *task, kl_placement *where, kernlet_error *error);

#endif
