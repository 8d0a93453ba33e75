/* Public structs begin with their size, so that library and caller may be of different ages. */
#ifndef KL_API_SIZED_H
#define KL_API_SIZED_H

#include "kernlet.h"

#include <stddef.h>

/* Fields that the caller's struct lacks read as zero, as do all if `theirs` is NULL. */
kernlet_status kl_sized_read(void *ours, size_t our_size, const void *theirs, const char *name,
                             kernlet_error *error);

/* Fills as much as the caller's struct has room for, and keeps its size. */
kernlet_status kl_sized_write(void *theirs, const void *ours, size_t our_size, const char *name,
                              kernlet_error *error);

#endif
