/* Every piece of GPU code that a manifest's kernels can need. */
#ifndef KERNLET_CLI_JOBS_H
#define KERNLET_CLI_JOBS_H

#include "manifest.h"

/* One variant of one operation, or the evaluator, for one architecture. */
typedef struct job {
    const manifest_entry *entry; /* NULL for the evaluator, whose target has only `arch`. */
    kernlet_target target;
} job;

typedef struct arch_list {
    char *names; /* One after another, each with its NUL. */
    size_t count;
} arch_list;

typedef struct jobs {
    size_t wanted; /* How many the manifest needs. */
    job *missing;  /* Those that the folder lacks, in the manifest's order. */
    size_t missing_count;

    /* What the targets point to. */
    arch_list archs, evaluator_archs;
    samples *cases;
    size_t case_count;
} jobs;

/* `archs` is a list with commas, in which "all" needs NVRTC. A NULL `folder` is the writable cache.
 */
jobs jobs_find(kernlet_context *context, const manifest *kernels, const char *archs,
               const char *folder);

/* Adds the evaluator for each architecture. Only compiling it shows whether it was missing. */
void jobs_add_evaluator(jobs *work, kernlet_context *context, const char *archs);

void jobs_release(jobs *work);

/* Such as "kernels.json: entry 2: find, flat, sm_90". Release with free(). */
char *job_describe(const job *item);

#endif
