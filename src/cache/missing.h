/* The error for a kernel that is in no cache and cannot be compiled. */
#ifndef KL_CACHE_MISSING_H
#define KL_CACHE_MISSING_H

#include "cache/supply.h"

/* Gives the manifest entry and architecture to add. `reason` says why it was not compiled, and
 * `obstacle`, unless it is "", what went wrong in the search. */
kernlet_status kl_fail_as_missing(const kl_recipe *recipe, int32_t gpu, const char *reason,
                                  const char *obstacle, kernlet_error *error);

#endif
