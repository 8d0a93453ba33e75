#include "cpu/bundles.h"

#include "base/util.h"

#include <stdlib.h>

enum {
    SHORT_LINE = 32,    /* Fewer terms than this do not fill the lanes of a fold, */
    FEW_NEIGHBOURS = 16 /* nor do fewer lines side by side. */
};

/* Vectors run in the direction that is long enough, and then in that which the inputs favour. */
static kl_direction choose_direction(const kl_plan *plan, int32_t input_count)
{
    if (plan->lines == 0)
        return KL_THROUGHOUT;
    const int32_t axis = plan->rank - 1;
    if (plan->extents[axis] < SHORT_LINE)
        return plan->lines > plan->extents[axis] ? KL_DOWN_COLUMNS : KL_ALONG_ROWS;
    if (plan->extents[axis - 1] < FEW_NEIGHBOURS)
        return KL_ALONG_ROWS;

    int32_t votes_down = 0;
    for (int32_t i = 0; i < input_count; i++) {
        const int64_t along = labs(plan->views[i].strides[axis]);
        const int64_t sideways = labs(plan->views[i].strides[axis - 1]);
        if (plan->views[i].role == KL_ROLE_INPUT && along != 0 && sideways != 0)
            votes_down += sideways < along ? 1 : -1;
    }
    return votes_down > 0 ? KL_DOWN_COLUMNS : KL_ALONG_ROWS;
}

static void move_last_to_front(int64_t *values, int32_t count)
{
    const int64_t last = values[count - 1];
    memmove(values + 1, values, (size_t)(count - 1) * sizeof *values);
    values[0] = last;
}

const kl_plan *kl_bundles_arrange(kl_bundles *bundles, const kl_job *job)
{
    const kl_plan *plan = job->plan;
    const int32_t last = plan->rank - 1;
    bundles->direction = choose_direction(plan, job->program->input_count);
    bundles->axis = bundles->direction == KL_ALONG_ROWS ? last : 0;
    bundles->has_terms = plan->extents[last] > 0;
    if (bundles->direction == KL_THROUGHOUT)
        return plan;

    kl_plan *arranged = &bundles->arranged;
    memcpy(arranged, plan, offsetof(kl_plan, views) + plan->view_count * sizeof(kl_view));
    arranged->view_count = job->program->input_count;
    arranged->extents[last] = kl_max(plan->extents[last], 1); /* Empty lines need bundles too. */
    if (bundles->direction == KL_DOWN_COLUMNS) {
        move_last_to_front(arranged->extents, plan->rank);
        for (int32_t i = 0; i < plan->view_count; i++)
            move_last_to_front(arranged->views[i].strides, plan->rank);
    }
    return arranged;
}

void kl_bundles_count(kl_bundles *bundles, const kl_blocking *blocking)
{
    const bool is_whole = bundles->direction == KL_THROUGHOUT;
    bundles->blocking = blocking;
    bundles->step_count = is_whole ? blocking->block_count : blocking->grid[bundles->axis];
    bundles->count = blocking->block_count / bundles->step_count;
    bundles->most_length = is_whole ? blocking->box_count : blocking->box[bundles->axis];
    bundles->most_lines = blocking->box_count / bundles->most_length;
}

void kl_bundles_locate(const kl_bundles *bundles, int64_t bundle, int64_t step, kl_slice *slice)
{
    const int64_t number = bundles->direction == KL_DOWN_COLUMNS
                               ? step * bundles->count + bundle
                               : bundle * bundles->step_count + step;
    kl_block *block = &slice->block;
    kl_block_locate(bundles->blocking, number, block);
    slice->length =
        bundles->direction == KL_THROUGHOUT ? block->count : block->extents[bundles->axis];
    slice->lines = block->count / slice->length;
}

void kl_bundles_store(const kl_bundles *bundles, const kl_isa *isa, const kl_slice *slice,
                      int32_t output, char *answers)
{
    const kl_plan *plan = &bundles->arranged;
    kl_block lines = slice->block;
    lines.extents[bundles->axis] = 1;
    kl_block_copy(isa, plan, &lines, &plan->views[plan->view_count + output], answers);
}
