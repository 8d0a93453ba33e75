/*
 * Both questions come down to one: can sum(step * x), with each x a whole number from 0 to its
 * bound, land in a given interval? A depth-first search settles it, largest step first. In the
 * layouts that people use, each level has one or two candidates.
 */
#include "layout/overlap.h"

#include "base/util.h"

#include <stdlib.h>

enum { MAX_TERMS = 2 * KL_MAX_MERGED_RANK, SEARCH_BUDGET = 4096 };

typedef struct step_term {
    int64_t step;
    int64_t bound;
    int64_t reach;   /* The most that this term and the later ones add up to. */
    int64_t divisor; /* Of this step and the later ones. */
} step_term;

typedef struct step_sum {
    step_term terms[MAX_TERMS]; /* By falling step. */
    int32_t count;
    int32_t budget;
} step_sum;

static void add_term(step_sum *sum, int64_t step, int64_t bound)
{
    if (step == 0 || bound == 0)
        return;
    int32_t place = 0;
    while (place < sum->count && sum->terms[place].step > step)
        place++;
    if (place < sum->count && sum->terms[place].step == step) {
        sum->terms[place].bound += bound;
        return;
    }
    for (int32_t i = sum->count++; i > place; i--)
        sum->terms[i] = sum->terms[i - 1];
    sum->terms[place] = (step_term){.step = step, .bound = bound};
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static kl_overlap search(step_sum *sum, int32_t level, int64_t low, int64_t high)
{
    if (high < 0)
        return KL_OVERLAP_NONE;
    if (low <= 0)
        return KL_OVERLAP_CERTAIN;
    if (level == sum->count)
        return KL_OVERLAP_NONE;
    if (sum->budget-- <= 0)
        return KL_OVERLAP_UNDECIDED;

    const step_term *term = &sum->terms[level];
    if (high - high % term->divisor < low)
        return KL_OVERLAP_NONE;

    const int64_t later_reach = term->reach - term->step * term->bound;
    const int64_t first = kl_divide_up(kl_max(low - later_reach, 0), term->step);
    const int64_t last = kl_min(high / term->step, term->bound);
    for (int64_t x = last; x >= first; x--) {
        const kl_overlap found =
            search(sum, level + 1, low - x * term->step, high - x * term->step);
        if (found != KL_OVERLAP_NONE)
            return found;
    }
    return KL_OVERLAP_NONE;
}

static kl_overlap can_land(step_sum *sum, int64_t low, int64_t high)
{
    int64_t reach = 0;
    int64_t divisor = 0;
    for (int32_t i = sum->count - 1; i >= 0; i--) {
        step_term *term = &sum->terms[i];
        term->reach = reach += term->step * term->bound;
        term->divisor = divisor = common_divisor(term->step, divisor);
    }
    sum->budget = SEARCH_BUDGET;
    return search(sum, 0, low, high);
}

kl_overlap kl_overlap_between(const kl_plan *plan, const kl_view *a, const kl_view *b)
{
    /* Walk up from a's first byte and down from b's last, and see whether the walks can meet. */
    step_sum sum;
    sum.count = 0;
    for (int32_t axis = 0; axis < plan->rank; axis++) {
        add_term(&sum, labs(a->strides[axis]), plan->extents[axis] - 1);
        add_term(&sum, labs(b->strides[axis]), plan->extents[axis] - 1);
    }
    const int64_t distance = b->high - 1 - a->low;
    return can_land(&sum, distance - (a->element_size - 1) - (b->element_size - 1), distance);
}

/* The usual case: each axis steps over everything inside it. */
static bool is_nested(const kl_plan *plan, int32_t rank, const kl_view *view)
{
    int64_t span = view->element_size;
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        const int64_t step = labs(view->strides[axis]);
        if (step < span)
            return false;
        span += step * (plan->extents[axis] - 1);
    }
    return true;
}

kl_overlap kl_overlap_within(const kl_plan *plan, const kl_view *view)
{
    const int32_t rank = plan->rank - (plan->lines > 0);
    if (is_nested(plan, rank, view))
        return KL_OVERLAP_NONE;

    /* Two elements first differ on some axis: by 1 or more there, and either way on later ones. */
    for (int32_t first = 0; first < rank; first++) {
        step_sum sum;
        sum.count = 0;
        add_term(&sum, labs(view->strides[first]), plan->extents[first] - 2);
        int64_t same_place = -labs(view->strides[first]);
        for (int32_t axis = first + 1; axis < rank; axis++) {
            const int64_t step = labs(view->strides[axis]);
            if (step == 0)
                return KL_OVERLAP_CERTAIN;
            add_term(&sum, step, 2 * (plan->extents[axis] - 1));
            same_place += step * (plan->extents[axis] - 1);
        }
        const int64_t slack = view->element_size - 1;
        const kl_overlap found = can_land(&sum, same_place - slack, same_place + slack);
        if (found != KL_OVERLAP_NONE)
            return found;
    }
    return KL_OVERLAP_NONE;
}
