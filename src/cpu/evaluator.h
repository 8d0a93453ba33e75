/* Runs a program over one block at a time. */
#ifndef KL_CPU_EVALUATOR_H
#define KL_CPU_EVALUATOR_H

#include "cpu/schedule.h"

/* One thread's state. Each input and result has a register, for when it is not used in place. */
typedef struct kl_evaluator {
    const kl_schedule *schedule;
    kl_lanes *slots;
    char *registers;
    char *scratch;                     /* The rest of the workspace, for the operation's own use. */
    uintptr_t places[KL_MAX_OPERANDS]; /* How far each dense view has got in this block. */
    /* What an input's register holds, so that a broadcast one is not fetched again. */
    bool is_held[KL_MAX_OPERANDS];
    intptr_t held_addresses[KL_MAX_OPERANDS];
} kl_evaluator;

/* `workspace` is aligned to a cache line. */
void kl_evaluator_start(kl_evaluator *evaluator, const kl_schedule *schedule, char *workspace);

/* Reads the block's inputs and writes its outputs. */
void kl_evaluator_run(kl_evaluator *evaluator, const kl_block *block);

/* Orders this thread's streamed stores before whatever it does next. */
void kl_evaluator_finish(void);

/* The elements of a result that has no output, for the block just run. What follows is not ours. */
const char *kl_evaluator_result(const kl_evaluator *evaluator, const kl_block *block,
                                int32_t which);

#endif
