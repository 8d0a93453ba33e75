#include "cpu/intake.h"

#include "base/util.h"

enum { STACKED_ROWS = 16 }; /* A fold down columns repays its fixed cost with this many. */

void kl_intake_choose(kl_intake *intake, const kl_schedule *schedule, const kl_bundles *bundles,
                      const kl_tallying *tallying)
{
    const int64_t wanted =
        bundles->direction == KL_DOWN_COLUMNS ? STACKED_ROWS / bundles->most_length : 1;
    intake->bundles = bundles;
    intake->tallying = tallying;
    intake->most_steps = kl_min(kl_max(wanted, 1), bundles->step_count);
    intake->stack_bytes = intake->most_steps * schedule->register_bytes;
    intake->scratch_bytes =
        (size_t)(tallying->bytes + schedule->code->program->result_count * intake->stack_bytes);
}

static int32_t term_size(const kl_intake *intake, int32_t result)
{
    return kernlet_type_size(kl_result_type(intake->tallying->code->program, result));
}

/* Terms that are masked, or that the next step would overwrite, are stacked in the scratch. */
static void append(const kl_intake *intake, const kl_evaluator *evaluator, const kl_block *block,
                   int32_t result, kl_terms *terms)
{
    const kl_tallying *how = intake->tallying;
    const kl_view *view = kl_schedule_result_view(evaluator->schedule, result);
    const char *data = kl_evaluator_result(evaluator, block, result);
    const int64_t size = term_size(intake, result);
    char *stack = evaluator->scratch + how->bytes + result * intake->stack_bytes;
    char *top = stack + terms->rows * terms->columns * size;
    terms->pitch = terms->columns * size;

    if (how->is_masked && result == 0) {
        how->folds[0]->mask(top, data, kl_evaluator_result(evaluator, block, 1), block->count);
        terms->data = stack;
    } else if (intake->most_steps == 1) {
        terms->data = data;
    } else if (view) {
        terms->data = terms->rows == 0 ? data : terms->data;
        terms->pitch = view->strides[0];
    } else {
        memcpy(top, data, (size_t)(block->count * size));
        terms->data = stack;
    }
}

/* A tile's positions are not consecutive, which matters only where one is to be found. */
static void fold_throughout(const kl_intake *intake, const kl_block *block, int32_t result,
                            kl_terms terms, kl_partials line)
{
    const kl_plan *plan = intake->bundles->blocking->plan;
    const kl_fold *fold = intake->tallying->folds[result];
    terms.columns = fold->first_extra == KL_NOWHERE ? kl_block_stretch(plan, block) : block->count;
    for (int64_t at = 0; at < block->count; at += terms.columns) {
        terms.position = kl_block_position(plan, block, at);
        fold->along_rows(line, &terms);
        terms.data += terms.columns * term_size(intake, result);
    }
}

void kl_intake_run(const kl_intake *intake, kl_evaluator *evaluator, int64_t bundle, int64_t first,
                   int64_t end)
{
    const kl_tallying *how = intake->tallying;
    const kl_direction direction = intake->bundles->direction;
    const int32_t result_count = how->code->program->result_count;
    kl_terms terms[KERNLET_MAX_ARRAYS];
    kl_slice slice;
    int64_t step = first;
    do {
        kl_bundles_locate(intake->bundles, bundle, step, &slice);
        kl_evaluator_run(evaluator, &slice.block);
        for (int32_t r = 0; r < result_count; r++) {
            if (step == first)
                terms[r] = (kl_terms){
                    .columns = direction == KL_DOWN_COLUMNS ? slice.lines : slice.length,
                    .position = slice.block.start[intake->bundles->axis],
                    .reduction = how->reduction,
                };
            append(intake, evaluator, &slice.block, r, &terms[r]);
            terms[r].rows += direction == KL_DOWN_COLUMNS ? slice.length : slice.lines;
        }
    } while (++step < end);

    for (int32_t r = 0; r < result_count; r++) {
        const kl_partials partials = kl_tally_partials(how, evaluator->scratch, r);
        if (direction == KL_THROUGHOUT)
            fold_throughout(intake, &slice.block, r, terms[r], partials);
        else if (direction == KL_ALONG_ROWS)
            how->folds[r]->along_rows(partials, &terms[r]);
        else
            how->folds[r]->down_columns(partials, &terms[r]);
    }
}
