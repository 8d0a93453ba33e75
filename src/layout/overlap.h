/* Whether strided views share a byte. The question is NP-hard, so the work on it is bounded. */
#ifndef KL_LAYOUT_OVERLAP_H
#define KL_LAYOUT_OVERLAP_H

#include "layout/plan.h"

typedef enum kl_overlap { KL_OVERLAP_NONE, KL_OVERLAP_CERTAIN, KL_OVERLAP_UNDECIDED } kl_overlap;

/* No view spans more, which is all that a 64-bit processor addresses. Sums of spans are safe. */
#define KL_MAX_SPAN (INT64_C(1) << 57)

kl_overlap kl_overlap_between(const kl_plan *plan, const kl_view *a, const kl_view *b);

/* Between two elements of an output, which does not extend along a reduced axis. */
kl_overlap kl_overlap_within(const kl_plan *plan, const kl_view *view);

#endif
