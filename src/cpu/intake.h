/* Evaluates a bundle's steps, and folds them into the tally that begins a thread's scratch. */
#ifndef KL_CPU_INTAKE_H
#define KL_CPU_INTAKE_H

#include "cpu/bundles.h"
#include "cpu/evaluator.h"
#include "cpu/tally.h"

typedef struct kl_intake {
    const kl_bundles *bundles;
    const kl_tallying *tallying;
    int64_t most_steps;  /* That are folded at once. */
    int64_t stack_bytes; /* For one result's terms from that many. */
    size_t scratch_bytes;
} kl_intake;

void kl_intake_choose(kl_intake *intake, const kl_schedule *schedule, const kl_bundles *bundles,
                      const kl_tallying *tallying);

/* Takes steps [first, end): at least one, and at most `most_steps`. */
void kl_intake_run(const kl_intake *intake, kl_evaluator *evaluator, int64_t bundle, int64_t first,
                   int64_t end);

#endif
