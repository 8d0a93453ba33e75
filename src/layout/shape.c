#include "layout/shape.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

/* Each extent takes at most 20 characters and a separator. */
typedef struct shape_text {
    char text[KERNLET_MAX_RANK * 22 + 3];
} shape_text;

__attribute__((cold)) static shape_text spell(int32_t rank, const int64_t *extents)
{
    shape_text spelled = {"("};
    size_t length = 1;
    for (int32_t axis = 0; axis < rank; axis++)
        length += (size_t)snprintf(spelled.text + length, sizeof spelled.text - length,
                                   "%s%" PRId64, axis ? ", " : "", extents[axis]);
    spelled.text[length] = ')';
    return spelled;
}

static kernlet_status check_operand(const kl_operand *operand, kernlet_error *error)
{
    if (operand->rank < 0)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' has a negative rank, %d", operand->name,
                       operand->rank);
    if (operand->rank > KERNLET_MAX_RANK)
        return KL_FAIL(error, KERNLET_ERROR_LIMIT, "'%s' has rank %d, and the limit is %d",
                       operand->name, operand->rank, KERNLET_MAX_RANK);
    if (operand->rank > 0 && !operand->shape)
        return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' has rank %d, but its shape is NULL",
                       operand->name, operand->rank);
    for (int32_t axis = 0; axis < operand->rank; axis++)
        if (operand->shape[axis] < 0)
            return KL_FAIL(error, KERNLET_ERROR_ARGUMENT, "'%s' has a negative length in shape %s",
                           operand->name, spell(operand->rank, operand->shape).text);
    return KERNLET_OK;
}

kernlet_status kl_broadcast(kl_shape *shape, const kl_operand *operand, kernlet_error *error)
{
    KL_TRY(check_operand(operand, error));

    /* Shapes line up at their last axes. Compare first, so that an error shows both unchanged. */
    const int32_t old_rank = shape->rank;
    for (int32_t back = 1; back <= old_rank && back <= operand->rank; back++) {
        const int64_t old = shape->extents[old_rank - back];
        const int64_t own = operand->shape[operand->rank - back];
        if (old != own && old != 1 && own != 1)
            return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                           "'%s' has shape %s, which does not broadcast with %s, the shape of the "
                           "arrays before it",
                           operand->name, spell(operand->rank, operand->shape).text,
                           spell(old_rank, shape->extents).text);
    }

    if (operand->rank > old_rank)
        shape->rank = operand->rank;
    for (int32_t back = 1; back <= operand->rank; back++) {
        const int64_t old = back <= old_rank ? shape->extents[old_rank - back] : 1;
        shape->extents[shape->rank - back] = old == 1 ? operand->shape[operand->rank - back] : old;
    }
    return KERNLET_OK;
}

kernlet_status kl_shape_count(const kl_shape *shape, int64_t *out_count, kernlet_error *error)
{
    int64_t count = 1;
    bool overflows = false;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->extents[axis] == 0) {
            *out_count = 0;
            return KERNLET_OK;
        }
        overflows |= __builtin_mul_overflow(count, shape->extents[axis], &count);
    }
    if (overflows)
        return KL_FAIL(error, KERNLET_ERROR_LIMIT,
                       "shape %s has more elements than the limit of 2^63-1",
                       spell(shape->rank, shape->extents).text);
    *out_count = count;
    return KERNLET_OK;
}

static bool has_shape(const kl_operand *operand, const kl_shape *shape)
{
    if (operand->rank != shape->rank)
        return false;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (operand->shape[axis] != shape->extents[axis])
            return false;
    return true;
}

kernlet_status kl_shape_admit_output(const kl_shape *shape, const char *wanted,
                                     const kl_operand *output, kernlet_error *error)
{
    if (!has_shape(output, shape))
        return KL_FAIL(error, KERNLET_ERROR_SHAPE, "'%s' has shape %s, but an output needs %s, %s",
                       output->name, spell(output->rank, output->shape).text, wanted,
                       spell(shape->rank, shape->extents).text);
    return KERNLET_OK;
}

kernlet_status kl_shape_admit_index(const kl_shape *shape, const kl_operand *index,
                                    kernlet_error *error)
{
    if (index->axis < KL_FLAT_INDEX || index->axis >= shape->rank)
        return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                       "index(%d) names an axis that shape %s, of rank %d, does not have",
                       index->axis, spell(shape->rank, shape->extents).text, shape->rank);
    return KERNLET_OK;
}

kernlet_status kl_shape_axis(const kl_shape *shape, int32_t *axis, kernlet_error *error)
{
    if (*axis < -shape->rank || *axis >= shape->rank)
        return KL_FAIL(error, KERNLET_ERROR_SHAPE,
                       "there is no axis %d: the arrays broadcast to shape %s, of rank %d", *axis,
                       spell(shape->rank, shape->extents).text, shape->rank);
    if (*axis < 0)
        *axis += shape->rank;
    return KERNLET_OK;
}

kl_shape kl_shape_without(const kl_shape *shape, int32_t axis)
{
    kl_shape rest = {.rank = shape->rank - 1};
    for (int32_t i = 0; i < rest.rank; i++)
        rest.extents[i] = shape->extents[i + (i >= axis)];
    return rest;
}
