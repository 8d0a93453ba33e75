/* Runs a program over one block at a time. */
#ifndef KL_CPU_EVALUATOR_H
#define KL_CPU_EVALUATOR_H

#include "cpu/blocks.h"
#include "cpu/code.h"

/* How one call is evaluated. Its threads share this and never change it. */
typedef struct kl_schedule {
    const kl_cpu_code *code;
    const uint64_t *uniforms;
    kl_blocking blocking;
    kl_access accesses[KL_MAX_OPERANDS]; /* For each input and result. */
    int64_t register_bytes;
    size_t workspace_bytes; /* That each thread needs. */
} kl_schedule;

void kl_schedule_choose(kl_schedule *schedule, const kl_cpu_code *code, const kl_job *job);

/* One thread's state. Each input and result has a register, for when it is not used in place. */
typedef struct kl_evaluator {
    const kl_schedule *schedule;
    kl_lanes *slots;
    char *registers;
    /* What an input's register holds, so that a broadcast one is not fetched again. */
    bool is_held[KL_MAX_OPERANDS];
    intptr_t held_addresses[KL_MAX_OPERANDS];
} kl_evaluator;

/* `workspace` is aligned to a cache line. */
void kl_evaluator_start(kl_evaluator *evaluator, const kl_schedule *schedule, char *workspace);

/* Reads the block's inputs and writes its outputs. */
void kl_evaluator_run(kl_evaluator *evaluator, const kl_block *block);

/* The block's elements of the first result, if that has no output. */
const char *kl_evaluator_result(const kl_evaluator *evaluator);

#endif
