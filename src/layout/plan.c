#include "layout/plan.h"

#include "base/error.h"
#include "layout/overlap.h"
#include "layout/shape.h"

#include <stdlib.h>
#include <string.h>

enum { NO_AXIS = -1 };

/* The traversal before merging. Only the entries in use are ever written. */
typedef struct plan_draft {
    const kl_shape *shape;
    const kl_shape *output_shape;
    int32_t reduced_axis; /* Or NO_AXIS. */
    int32_t axis_count;
    int32_t axes[KERNLET_MAX_RANK]; /* The others that are longer than 1, outermost first. */
    int64_t strides[KL_MAX_OPERANDS][KERNLET_MAX_RANK];
} plan_draft;

static void place_index(const kl_shape *shape, const kl_operand *operand, int64_t *strides,
                        kl_view *view)
{
    int64_t inner_count = 1;
    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        strides[axis] = operand->axis == KL_FLAT_INDEX ? inner_count : axis == operand->axis;
        inner_count *= shape->extents[axis];
    }
    view->origin = view->low = view->high = 0;
    view->is_aligned = true;
}

/* Finds the array's stride on each axis of `shape`, and the bytes that it spans. */
static kernlet_status place_array(const kl_shape *shape, const kl_operand *operand,
                                  int64_t *strides, kl_view *view, kernlet_error *error)
{
    if (!operand->data)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' is not empty, but its data is NULL",
                       operand->name);

    const intptr_t origin = (intptr_t)operand->data;
    const int32_t missing = shape->rank - operand->rank;
    intptr_t low = origin;
    intptr_t high;
    bool overflows = __builtin_add_overflow(origin, operand->element_size, &high);
    uint64_t address_bits = (uint64_t)origin;
    int64_t dense_stride = operand->element_size;

    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        const int64_t extent = axis < missing ? 1 : operand->shape[axis - missing];
        if (extent == 1) {
            strides[axis] = 0;
            continue;
        }
        const int64_t stride = operand->strides ? operand->strides[axis - missing] : dense_stride;
        int64_t reach;
        overflows |= __builtin_mul_overflow(stride, extent - 1, &reach);
        if (stride < 0)
            overflows |= __builtin_add_overflow(low, reach, &low);
        else
            overflows |= __builtin_add_overflow(high, reach, &high);
        /* If this wraps and is used, `high` has overflowed already. */
        dense_stride = (int64_t)((uint64_t)dense_stride * (uint64_t)extent);
        address_bits |= (uint64_t)stride;
        strides[axis] = stride;
    }
    if (overflows || low <= 0 || high - low > KL_MAX_SPAN)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT,
                       "the shape and strides of '%s' reach outside the address space",
                       operand->name);

    view->origin = origin;
    view->low = low;
    view->high = high;
    view->is_aligned = (address_bits & (uint64_t)(operand->element_size - 1)) == 0;
    return KERNLET_OK;
}

kernlet_status kl_bytes_of(const kl_operand *vector, intptr_t *out_low, intptr_t *out_high,
                           kernlet_error *error)
{
    const kl_shape shape = {1, {vector->shape[0]}};
    int64_t stride;
    kl_view view;
    KL_TRY(place_array(&shape, vector, &stride, &view, error));
    *out_low = view.low;
    *out_high = view.high;
    return KERNLET_OK;
}

/* The operands whose memory order counts: a map's first output, or else every input. */
typedef struct guide_list {
    int32_t count;
    const int64_t *strides[KL_MAX_OPERANDS];
} guide_list;

static void choose_guides(const plan_draft *draft, const kl_plan *plan, guide_list *guides)
{
    guides->count = 0;
    for (int32_t i = 0; i < plan->view_count; i++) {
        if (plan->views[i].role == KL_ROLE_INPUT)
            guides->strides[guides->count++] = draft->strides[i];
        if (plan->views[i].role == KL_ROLE_OUTPUT && plan->lines == 0) {
            guides->strides[0] = draft->strides[i];
            guides->count = 1;
            return;
        }
    }
}

static bool runs_downward(const guide_list *guides, int32_t axis)
{
    for (int32_t i = 0; i < guides->count; i++)
        if (guides->strides[i][axis] != 0)
            return guides->strides[i][axis] < 0;
    return false;
}

/* A guide that is broadcast along either axis has no opinion. */
static bool belongs_outside(const guide_list *guides, int32_t axis, int32_t other)
{
    for (int32_t i = 0; i < guides->count; i++) {
        const int64_t step = labs(guides->strides[i][axis]);
        const int64_t other_step = labs(guides->strides[i][other]);
        if (step != 0 && other_step != 0 && step != other_step)
            return step > other_step;
    }
    return false;
}

static void flip(plan_draft *draft, kl_plan *plan, int32_t axis)
{
    for (int32_t i = 0; i < plan->view_count; i++) {
        int64_t *stride = &draft->strides[i][axis];
        plan->views[i].origin += *stride * (draft->shape->extents[axis] - 1);
        *stride = -*stride;
    }
}

static void reorder(plan_draft *draft, kl_plan *plan)
{
    guide_list guides;
    choose_guides(draft, plan, &guides);
    for (int32_t next = 0; next < draft->axis_count; next++) {
        const int32_t axis = draft->axes[next];
        if (runs_downward(&guides, axis))
            flip(draft, plan, axis);
        int32_t place = next;
        for (; place > 0 && belongs_outside(&guides, axis, draft->axes[place - 1]); place--)
            draft->axes[place] = draft->axes[place - 1];
        draft->axes[place] = axis;
    }
}

/* Whether every view's innermost dimension so far steps exactly over one run of `axis`. */
static bool continues(const plan_draft *draft, const kl_plan *plan, int32_t axis)
{
    for (int32_t i = 0; i < plan->view_count; i++)
        if (plan->views[i].strides[plan->rank - 1] !=
            draft->strides[i][axis] * draft->shape->extents[axis])
            return false;
    return true;
}

static kernlet_status merge(const plan_draft *draft, kl_plan *plan, kernlet_error *error)
{
    plan->rank = 0;
    for (int32_t next = 0; next < draft->axis_count; next++) {
        const int32_t axis = draft->axes[next];
        if (plan->rank == 0 || !continues(draft, plan, axis)) {
            if (plan->rank == KL_MAX_MERGED_RANK - (plan->lines > 0))
                return KL_FAIL(error, KERNLET_ERROR_LIMIT,
                               "the arrays have more than the limit of %d dimensions, even with "
                               "adjoining ones merged: make a dense copy of a strided or broadcast "
                               "array",
                               KL_MAX_MERGED_RANK);
            plan->extents[plan->rank++] = 1;
        }
        plan->extents[plan->rank - 1] *= draft->shape->extents[axis];
        for (int32_t i = 0; i < plan->view_count; i++)
            plan->views[i].strides[plan->rank - 1] = draft->strides[i][axis];
    }

    if (plan->rank == 0) { /* A single element is a dense vector. */
        plan->extents[plan->rank++] = 1;
        for (int32_t i = 0; i < plan->view_count; i++) {
            kl_view *view = &plan->views[i];
            view->strides[0] = view->role == KL_ROLE_INDEX ? 1 : view->element_size;
            if (plan->lines > 0 && view->role != KL_ROLE_OUTPUT)
                view->strides[0] = 0;
        }
    }
    if (plan->lines > 0) {
        for (int32_t i = 0; i < plan->view_count; i++)
            plan->views[i].strides[plan->rank] = draft->strides[i][draft->reduced_axis];
        plan->extents[plan->rank++] = draft->shape->extents[draft->reduced_axis];
    }
    return KERNLET_OK;
}

static bool is_same_view(const kl_plan *plan, const kl_view *a, const kl_view *b)
{
    if (a->origin != b->origin || a->element_size != b->element_size)
        return false;
    for (int32_t axis = 0; axis < plan->rank; axis++)
        if (a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

static const char *overlap_verb(kl_overlap overlap)
{
    return overlap == KL_OVERLAP_CERTAIN ? "overlaps"
                                         : "has strides so tangled that it may overlap";
}

/* Refuses an output that writes a byte twice, and marks the inputs that it endangers. */
static kernlet_status check_output(kl_plan *plan, const kl_operand *operands, int32_t which,
                                   kernlet_error *error)
{
    const kl_view *output = &plan->views[which];
    kl_overlap overlap = kl_overlap_within(plan, output);
    if (overlap != KL_OVERLAP_NONE)
        return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                       "'%s' %s itself: each element of an output needs bytes of its own",
                       operands[which].name, overlap_verb(overlap));

    for (int32_t i = 0; i < plan->view_count; i++) {
        kl_view *other = &plan->views[i];
        if (other->high <= output->low || output->high <= other->low)
            continue;
        if (other->role == KL_ROLE_INPUT) {
            /* A map reads each element once, just before it writes the same one. */
            const bool is_in_place = plan->lines == 0 && is_same_view(plan, output, other);
            other->needs_snapshot |=
                !is_in_place && kl_overlap_between(plan, output, other) != KL_OVERLAP_NONE;
        } else if (i < which) {
            overlap = kl_overlap_between(plan, output, other);
            if (overlap != KL_OVERLAP_NONE)
                return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                               "'%s' %s '%s': each output needs memory of its own",
                               operands[which].name, overlap_verb(overlap), operands[i].name);
        }
    }
    return KERNLET_OK;
}

static kernlet_status place_operand(const plan_draft *draft, const kl_operand *operand,
                                    int64_t *strides, kl_view *view, kernlet_error *error)
{
    const kl_shape *shape = draft->shape;
    const int32_t axis = draft->reduced_axis;
    view->role = operand->role;
    view->element_size = operand->element_size;
    view->needs_snapshot = false;
    if (axis != NO_AXIS && operand->role == KL_ROLE_OUTPUT) {
        KL_TRY(place_array(draft->output_shape, operand, strides, view, error));
        memmove(strides + axis + 1, strides + axis,
                (size_t)(shape->rank - axis - 1) * sizeof *strides);
        strides[axis] = 0;
    } else if (axis != NO_AXIS && shape->extents[axis] == 0) {
        memset(strides, 0, (size_t)shape->rank * sizeof *strides);
        view->origin = view->low = view->high = 0;
        view->is_aligned = true;
    } else if (operand->role == KL_ROLE_INDEX) {
        place_index(shape, operand, strides, view);
    } else {
        return place_array(shape, operand, strides, view, error);
    }
    return KERNLET_OK;
}

/* The draft has its shapes and its reduced axis, and the plan its lines. */
static kernlet_status complete(plan_draft *draft, const kl_operand *operands, int32_t operand_count,
                               bool may_reorder, kl_plan *plan, kernlet_error *error)
{
    const kl_shape *shape = draft->shape;
    const char *wanted = draft->reduced_axis == NO_AXIS ? "the whole broadcast shape"
                                                        : "the broadcast shape less the axis";
    for (int32_t i = 0; i < operand_count; i++) {
        if (operands[i].role == KL_ROLE_OUTPUT)
            KL_TRY(kl_shape_admit_output(draft->output_shape, wanted, &operands[i], error));
        if (operands[i].role == KL_ROLE_INDEX)
            KL_TRY(kl_shape_admit_index(shape, &operands[i], error));
    }
    KL_TRY(kl_shape_count(shape, &plan->count, error));
    plan->view_count = 0;
    if (plan->count == 0 && plan->lines == 0)
        return KERNLET_OK;

    draft->axis_count = 0;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (shape->extents[axis] != 1 && axis != draft->reduced_axis)
            draft->axes[draft->axis_count++] = axis;

    plan->view_count = operand_count;
    for (int32_t i = 0; i < operand_count; i++)
        KL_TRY(place_operand(draft, &operands[i], draft->strides[i], &plan->views[i], error));
    if (may_reorder)
        reorder(draft, plan);
    KL_TRY(merge(draft, plan, error));

    for (int32_t i = 0; i < operand_count; i++)
        if (operands[i].role == KL_ROLE_OUTPUT)
            KL_TRY(check_output(plan, operands, i, error));
    return KERNLET_OK;
}

kernlet_status kl_plan_build(const kl_shape *shape, const kl_operand *operands,
                             int32_t operand_count, bool may_reorder, kl_plan *plan,
                             kernlet_error *error)
{
    plan_draft draft;
    draft.shape = draft.output_shape = shape;
    draft.reduced_axis = NO_AXIS;
    plan->lines = 0;
    return complete(&draft, operands, operand_count, may_reorder, plan, error);
}

kernlet_status kl_plan_lines(const kl_shape *shape, int32_t axis, const kl_operand *operands,
                             int32_t operand_count, kl_plan *plan, kernlet_error *error)
{
    const kl_shape output_shape = kl_shape_without(shape, axis);
    plan_draft draft;
    draft.shape = shape;
    draft.output_shape = &output_shape;
    draft.reduced_axis = axis;
    KL_TRY(kl_shape_count(&output_shape, &plan->lines, error));
    return complete(&draft, operands, operand_count, true, plan, error);
}
