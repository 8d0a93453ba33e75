/* A program as a list of calls to loops, with its values assigned to slots. */
#ifndef KL_CPU_CODE_H
#define KL_CPU_CODE_H

#include "cpu/cpu.h"
#include "cpu/isa.h"

typedef struct kl_step {
    kl_loop *loop;
    int32_t result; /* This and the operands are slots. */
    int32_t operands[3];
    int16_t group_bytes; /* Of the result. */
    bool is_output;      /* Then every group is written, even if all are equal. */
} kl_step;

/* Room for one group of any type. */
typedef struct kl_group {
    uint64_t words[KL_GROUP];
} kl_group;

/*
 * Slots come in this order:
 * - the inputs, then the results, numbered as the plan's views are;
 * - constants;
 * - invariants: the uniforms, then what is computed from them once for each call;
 * - registers, each of which holds one short-lived value after another.
 */
struct kl_cpu_code {
    const kl_program *program;
    const kl_isa *isa;
    int32_t first_constant, first_invariant, first_register, slot_count;
    kl_group *constants;
    int8_t uniform_sizes[KL_MAX_UNIFORMS];
    kl_step *steps; /* The first `setup_count` compute the invariants. */
    int32_t setup_count, step_count;
    int32_t echo_count;    /* This many of the last steps only copy an input to a result. */
    bool calls_library;    /* The math library, in some step. */
    int32_t widest;        /* The largest element of any view or register, in bytes. */
    int64_t element_bytes; /* Of one element, in all the views and registers together. */
    int64_t cost;          /* Of one element, in units of about one vectorised addition. */
};

/* Fills one group of `size`-byte elements with the zero-extended value `bits`. */
static inline void kl_group_fill(void *group, uint64_t bits, int32_t size)
{
    static const uint64_t repeats[] = {
        [1] = 0x0101010101010101, [2] = 0x0001000100010001, [4] = 0x0000000100000001, [8] = 1};
    const uint64_t word = bits * repeats[size];
    const uint64_t words[KL_GROUP / sizeof word] = {word, word, word, word};
    for (int32_t i = 0; i < size; i++)
        memcpy((char *)group + i * sizeof words, words, sizeof words);
}

#endif
