/* Runs a checked and planned call on the back end where its arrays are. */
#ifndef KL_API_DISPATCH_H
#define KL_API_DISPATCH_H

#include "api/task.h"

kernlet_status kl_dispatch(kl_task *task, kernlet_error *error);

#endif
