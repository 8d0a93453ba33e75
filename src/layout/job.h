/* What a back end is asked to do: one program over one plan. */
#ifndef KL_LAYOUT_JOB_H
#define KL_LAYOUT_JOB_H

#include "answer.h"
#include "expr/types.h"
#include "layout/plan.h"

/* Operations that a back end does in the same way. On a GPU they share a template. */
typedef enum kl_family {
    KL_FAMILY_SEARCH,
    KL_FAMILY_MAP,
    KL_FAMILY_SELECT,
    KL_FAMILY_COUNT_MATCHES,
    KL_FAMILY_SUM,
    KL_FAMILY_GREATEST,
    KL_FAMILY_COUNT
} kl_family;

/* How many of a program's results are stored or reduced. Any after them is a test. */
static inline int32_t kl_value_count(const kl_program *program, kl_family family)
{
    if (family == KL_FAMILY_MAP || family == KL_FAMILY_SUM)
        return program->result_count;
    return family == KL_FAMILY_GREATEST ? 1 : program->result_count - 1;
}

/* Without values there is still one output: of positions, counts or truths. */
static inline int32_t kl_output_count(const kl_program *program, kl_family family)
{
    const int32_t values = kl_value_count(program, family);
    return values > 0 ? values : 1;
}

/*
 * The plan's views are the program's inputs, then the outputs of a map or of a reduction along an
 * axis. It has elements; or, with an axis, it has lines, whose length may be 0.
 */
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

typedef enum kl_reducer {
    KL_REDUCER_SEARCH, /* Only along an axis. */
    KL_REDUCER_COUNT,
    KL_REDUCER_SUM,
    KL_REDUCER_GREATEST /* The first NaN, or else the first of the greatest values. */
} kl_reducer;

typedef struct kl_reduction {
    kl_reducer reducer;
    kl_search search;    /* Of a search, */
    int report;          /* with its KL_REPORT_*. */
    bool gives_position; /* Of the greatest value, in place of that value. */
    bool is_reversed;    /* The program's purpose is KL_PURPOSE_LEAST. */
} kl_reduction;

/* The type of the output for a result of the `declared` type. */
static inline kernlet_type kl_reduced_type(const kl_reduction *reduction, kernlet_type declared)
{
    if (reduction->reducer == KL_REDUCER_SEARCH && reduction->report != KL_REPORT_POSITION)
        return KERNLET_BOOL;
    if (reduction->reducer == KL_REDUCER_GREATEST && !reduction->gives_position)
        return declared;
    if (reduction->reducer != KL_REDUCER_SUM || declared == KERNLET_BOOL || kl_is_signed(declared))
        return KERNLET_I64;
    return kl_is_integer(declared) ? KERNLET_U64 : declared == KERNLET_F32 ? declared : KERNLET_F64;
}

/*
 * Where a reduction over everything puts each result: at any address, in its output type. They may
 * lie inside an input, so none is written until every element has been read.
 */
typedef struct kl_totals {
    void *at[KERNLET_MAX_ARRAYS];
    bool is_on_device;
} kl_totals;

/*
 * The program's last result says which elements are kept. The others go, in the plan's order, to
 * dense vectors at any address; if there are no others, the positions do, as int64_t.
 */
typedef struct kl_selection {
    void *outputs[KERNLET_MAX_ARRAYS];
    int64_t capacity;
} kl_selection;

#endif
