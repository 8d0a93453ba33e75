/*
 * A program as the evaluator takes it: as a kernel argument.
 *
 * A thread computes 16 elements at a time, and keeps values in cells of shared memory. A cell holds
 * one 32-bit word for each of 8 elements. So a narrow value has two cells, and a 64-bit value four:
 * the low words of both halves, and then the high words. A cheap operation on narrow values is one
 * quick step over all the elements. Any other is two slow steps, one for each half.
 */
#ifndef KL_SCRIPT_H
#define KL_SCRIPT_H

enum {
    KL_SCRIPT_WIDTH = 4,
    KL_SCRIPT_UNROLL = 4,
    KL_SCRIPT_MAX_THREADS = 128,
    KL_SCRIPT_MIN_BLOCKS = 5,
    KL_CELL_WORDS = 8,
    KL_CELL_BYTES = 4 * KL_CELL_WORDS,
    KL_QUICK_COST = 7,
    KL_SCRIPT_ARRAYS = 12, /* Inputs and outputs. */
    KL_SCRIPT_CONSTANTS = 48,
    KL_SCRIPT_STEPS = 176
};

/* Both halves of some words, or a half's low and high words. `first` may be one of those below. */
typedef struct kl_cells {
    unsigned char first, second;
} kl_cells;

enum {
    KL_NO_CELL = 255,
    KL_PREVIOUS = 254,   /* The result of the quick step before, which is still in registers. */
    KL_CONSTANT_AT = 253 /* `second` says which. */
};

typedef struct kl_script_step {
    unsigned short row; /* Of KL_OPS. */
    kl_cells result;
    kl_cells operands[3];
    unsigned short is_quick;
} __attribute__((aligned(4))) kl_script_step;

/* The low words, and the high ones of a 64-bit value. */
typedef struct kl_home {
    kl_cells low, high;
} kl_home;

typedef struct kl_script {
    unsigned short step_count;
    unsigned short thread_bytes; /* An odd multiple of 16, which spreads threads over the banks. */
    unsigned char entry;         /* A kl_entry_point. */
    unsigned char input_count;
    unsigned char value_count;
    unsigned char chosen;            /* The value that a reduction or a selection takes. */
    kl_cells test;                   /* KL_NO_CELL if every element passes. */
    kl_home homes[KL_SCRIPT_ARRAYS]; /* Of the inputs, and then of the values. */
    unsigned long long constants[KL_SCRIPT_CONSTANTS];
    kl_script_step steps[KL_SCRIPT_STEPS + 1]; /* The one after the last is not quick. */
} kl_script;

/* The reducers that the evaluator has. */
#define KL_SCRIPT_REDUCERS(X)                                                                      \
    X(KL_COUNTER, kl_counter)                                                                      \
    X(KL_FINDER, kl_finder)                                                                        \
    X(KL_INTEGER_SUM, kl_sums<kl_integer_sum<kl_u64>>)                                             \
    X(KL_F32_SUM, kl_sums<kl_float_sum<kl_f32>>)                                                   \
    X(KL_F64_SUM, kl_sums<kl_float_sum<kl_f64>>)                                                   \
    X(KL_SIGNED_FIXED_SUM, kl_sums<kl_fixed_sum<kl_i64>>)                                          \
    X(KL_UNSIGNED_FIXED_SUM, kl_sums<kl_fixed_sum<kl_u64>>)                                        \
    X(KL_I64_GREATEST, kl_greatest<kl_i64>)                                                        \
    X(KL_U64_GREATEST, kl_greatest<kl_u64>)                                                        \
    X(KL_F32_GREATEST, kl_greatest<kl_f32>)                                                        \
    X(KL_F64_GREATEST, kl_greatest<kl_f64>)

#define KL_NAME_REDUCER(name, ...) name,
enum { KL_SCRIPT_REDUCERS(KL_NAME_REDUCER) };

#endif
