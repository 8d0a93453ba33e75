/*
 * A program as the evaluator takes it: as a kernel argument.
 *
 * A thread computes 16 elements at a time, and keeps values in cells of shared memory. A cell holds
 * a 32-bit word for each element, to which narrow integers are extended. A 64-bit value has two
 * adjacent cells, the low words first.
 *
 * A quick step works on two sets of registers, `a` and `b`, and leaves its result in `a`, where the
 * next step may find it. A slow step goes from cells to cells, a few elements at a time.
 */
#ifndef KL_SCRIPT_H
#define KL_SCRIPT_H

enum {
    KL_SCRIPT_WIDTH = 4,
    KL_SCRIPT_UNROLL = 4,
    KL_SCRIPT_MAX_THREADS = 128,
    KL_SCRIPT_MIN_BLOCKS = 6,
    KL_SCRIPT_TURN_TILES = 4, /* A search counts so many as one, as each is soon done. */
    KL_CELL_WORDS = KL_SCRIPT_WIDTH * KL_SCRIPT_UNROLL,
    KL_CELL_BYTES = 4 * KL_CELL_WORDS,
    KL_SCRIPT_ARRAYS = 12,    /* Inputs and outputs. */
    KL_SCRIPT_CONSTANTS = 96, /* Words. */
    KL_SCRIPT_STEPS = 224
};

enum {
    KL_FIRST_CONSTANT = 128, /* The cells from here on hold constants, and serve a whole block. */
    KL_NO_CELL = 255
};

/* clang-format off */

/* Their arithmetic is done by the rows for i32. */
#define KL_NARROW_TYPES(X) X(i8) X(i16) X(u8) X(u16)

/* Rows that do to the words just what another does. */
#define KL_TWIN_ROWS(X)                                                                            \
    X(eq_u32, eq_i32) X(ne_u32, ne_i32) X(add_u32, add_i32) X(sub_u32, sub_i32)                    \
    X(mul_u32, mul_i32) X(and_u32, and_i32) X(or_u32, or_i32) X(xor_u32, xor_i32)                  \
    X(shl_u32, shl_i32) X(and_bool, and_i32) X(or_bool, or_i32) X(xor_bool, xor_i32)               \
    X(select_u32, select_i32) X(select_f32, select_i32) X(select_bool, select_i32)                 \
    X(u32_to_i8, i32_to_i8) X(u32_to_i16, i32_to_i16) X(u32_to_u8, i32_to_u8)                      \
    X(u32_to_u16, i32_to_u16) X(bool_to_f32, i32_to_f32)

/*
 * The rows that are cheap and common enough for a quick step. To find its second operand in `a`, a
 * row must be SYMMETRIC, or have further actions in which the two are SWAPPED.
 */
#define KL_QUICK_ROWS(UNARY, BINARY, SYMMETRIC, SWAPPED)                                           \
    UNARY(i32_to_i8) UNARY(i32_to_i16) UNARY(i32_to_u8) UNARY(i32_to_u16) UNARY(i32_to_f32)        \
    UNARY(f16_to_f32) UNARY(bf16_to_f32) UNARY(f32_to_f16) UNARY(f32_to_bf16)                      \
    UNARY(abs_i32) UNARY(abs_f32) UNARY(neg_f32)                                                   \
    BINARY(shl_i32) BINARY(shr_i32) BINARY(shr_u32)                                                \
    SYMMETRIC(add_i32) SYMMETRIC(mul_i32) SYMMETRIC(add_f32) SYMMETRIC(mul_f32)                    \
    SYMMETRIC(and_i32) SYMMETRIC(or_i32) SYMMETRIC(xor_i32) SYMMETRIC(min_i32) SYMMETRIC(max_i32)  \
    SWAPPED(sub_i32) SWAPPED(sub_f32) KL_COMPARISONS(SYMMETRIC, SWAPPED)

#define KL_COMPARISONS(SYMMETRIC, SWAPPED)                                                         \
    SYMMETRIC(eq_i32) SYMMETRIC(ne_i32) SWAPPED(lt_i32) SWAPPED(le_i32)                            \
    SYMMETRIC(eq_f32) SYMMETRIC(ne_f32) SWAPPED(lt_f32) SWAPPED(le_f32)

#define KL_NAME_ONE(name) KL_QUICK_##name,
#define KL_NAME_TWO(name) KL_QUICK_##name, KL_QUICK_##name##_CONSTANT,
#define KL_NAME_FOUR(name) KL_NAME_TWO(name) KL_SWAPPED_##name, KL_SWAPPED_##name##_CONSTANT,

/* What a step does. */
enum {
    KL_NOTHING,
    KL_LOAD_I8, KL_LOAD_U8, KL_LOAD_I16, KL_LOAD_U16, KL_LOAD_32,
    KL_LOAD_64,          /* Into the input's home. The others load into `a`. */
    KL_QUICK_ROWS(KL_NAME_ONE, KL_NAME_TWO, KL_NAME_TWO, KL_NAME_FOUR)
    KL_FIRST_TEST,
    KL_FIRST_COMPARISON = KL_QUICK_eq_i32,
    /* Added to a comparison's action, it makes that a test, which leaves `a` as it was. */
    KL_AS_TEST = KL_FIRST_TEST - KL_FIRST_COMPARISON,
    KL_WITH_CONSTANT = 1,                /* Added to a quick action, for a constant as `b`. */
    KL_SLOW = KL_FIRST_TEST + KL_AS_TEST /* Plus the number of a row of KL_OPS. */
};

/* clang-format on */

/* What may follow a step's action. A slow step can only end the script. */
enum {
    KL_THEN_SAVE = 1, /* `a`, in the cell for the result. */
    KL_THEN_TEST = 2, /* Only the elements for which `a` is true can pass. */
    KL_THEN_END = 4
};

/* A quick step first fetches `a` and `b`, where it names cells for them. */
typedef struct kl_script_step {
    unsigned short action;
    unsigned char operands[3]; /* A quick step's third is a constant's number, or a load's home. */
    unsigned char result;
    unsigned char input;  /* Of a load. */
    unsigned char sequel; /* A set of KL_THEN_*. */
} __attribute__((aligned(8))) kl_script_step;

typedef struct kl_script {
    unsigned short step_count, constant_count;
    unsigned short thread_bytes; /* An odd multiple of 16, which spreads threads over the banks. */
    unsigned short dense_arrays; /* A bit for each whose chunks are adjacent and aligned. */
    unsigned short wide_values;  /* A bit for each of 64 bits. */
    unsigned short signed_inputs;
    unsigned char entry; /* A kl_entry_point. */
    unsigned char input_count;
    unsigned char value_count;
    unsigned char chosen;                  /* The value that a reduction or a selection takes. */
    unsigned char homes[KL_SCRIPT_ARRAYS]; /* The cells of the inputs, and then of the values. */
    unsigned constants[KL_SCRIPT_CONSTANTS];
    kl_script_step steps[KL_SCRIPT_STEPS + 1]; /* One is read ahead. */
} kl_script;

/* The reducers that the evaluator has. */
#define KL_SCRIPT_REDUCERS(X, ...)                                                                 \
    X(KL_COUNTER, kl_counter, __VA_ARGS__)                                                         \
    X(KL_FINDER, kl_finder, __VA_ARGS__)                                                           \
    X(KL_INTEGER_SUM, kl_sums<kl_integer_sum<kl_u64>>, __VA_ARGS__)                                \
    X(KL_F32_SUM, kl_sums<kl_float_sum<kl_f32>>, __VA_ARGS__)                                      \
    X(KL_F64_SUM, kl_sums<kl_float_sum<kl_f64>>, __VA_ARGS__)                                      \
    X(KL_SIGNED_FIXED_SUM, kl_sums<kl_fixed_sum<kl_i64>>, __VA_ARGS__)                             \
    X(KL_UNSIGNED_FIXED_SUM, kl_sums<kl_fixed_sum<kl_u64>>, __VA_ARGS__)                           \
    X(KL_I64_GREATEST, kl_greatest<kl_i64>, __VA_ARGS__)                                           \
    X(KL_U64_GREATEST, kl_greatest<kl_u64>, __VA_ARGS__)                                           \
    X(KL_F32_GREATEST, kl_greatest<kl_f32>, __VA_ARGS__)                                           \
    X(KL_F64_GREATEST, kl_greatest<kl_f64>, __VA_ARGS__)

#define KL_NAME_REDUCER(name, ...) name,
enum { KL_SCRIPT_REDUCERS(KL_NAME_REDUCER, ) };

#endif
