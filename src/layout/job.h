/* What a back end is asked to do: one program over one plan. */
#ifndef KL_LAYOUT_JOB_H
#define KL_LAYOUT_JOB_H

#include "layout/plan.h"

/* The plan is not empty. Its views are the program's inputs, then, for a map, its results. */
typedef struct kl_job {
    const kl_program *program;
    const uint64_t *uniforms;
    const kl_plan *plan;
} kl_job;

/* find, find_last, any and all are one search, for the first position whose test is `wanted`. */
typedef struct kl_search {
    bool wanted;
    bool backward; /* Begin at the end. The answer still counts from the start. */
} kl_search;

#endif
