/* The innermost loops, compiled once for each instruction set. */
#ifndef KL_CPU_ISA_H
#define KL_CPU_ISA_H

#include "cpu/fold.h"
#include "expr/opcodes.h"

#include <stdbool.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

/* Loops take whole groups of this many elements, so none of them has a scalar remainder. */
enum { KL_GROUP = 32 };

static inline int64_t kl_round_up(int64_t count, int64_t power_of_two)
{
    return (count + power_of_two - 1) & -power_of_two;
}

/* A group of bools as one bit each, the first lowest. */
static inline uint32_t kl_pack_group(const char *bools)
{
    uint32_t bits = 0;
#if defined(__x86_64__)
    for (int at = 0; at < KL_GROUP; at += sizeof(__m128i)) {
        const __m128i some = _mm_loadu_si128((const void *)(bools + at));
        bits |= (uint32_t)_mm_movemask_epi8(_mm_slli_epi16(some, 7)) << at;
    }
#else
    for (int at = 0; at < KL_GROUP; at += sizeof(uint64_t)) {
        uint64_t some;
        memcpy(&some, bools + at, sizeof some);
        bits |= (uint32_t)(some * UINT64_C(0x0102040810204080) >> 56) << at;
    }
#endif
    return bits;
}

/* One value's elements over a block, at any alignment. */
typedef struct kl_lanes {
    char *data;
    int64_t step; /* Bytes from group to group. 0: all are equal, and only one group is stored. */
} kl_lanes;

/* `out` overlaps no operand, or is exactly one. Operands past the arity are ignored. */
typedef void kl_loop(char *out, const kl_lanes *a, const kl_lanes *b, const kl_lanes *c,
                     int64_t groups);

/* In a pattern, a leaf: one of the loop's operands. */
#define KL_ANY_VALUE KL_INPUT

enum { KL_LONGEST_PATTERN = 8 };

/* A loop for a tree of operations. In its pattern, each opcode comes before its operands. */
typedef struct kl_fusion {
    kl_loop *loop;
    kl_opcode pattern[KL_LONGEST_PATTERN];
} kl_fusion;

/* One dimension of a copy. Strides are in bytes. */
typedef struct kl_run {
    int64_t length;
    int64_t to_stride, from_stride;
} kl_run;

/* Copies a rectangle of elements, touching no other byte. */
typedef void kl_copy(intptr_t to, intptr_t from, const kl_run *outer, const kl_run *inner);

typedef struct kl_isa {
    const char *name;
    kl_loop *loops[KL_OPCODE_COUNT];
    kl_loop *loops_for_same_b[KL_OPCODE_COUNT]; /* Faster if b's step is 0; mostly NULL. */
    const kl_fusion *fusions; /* The first that fits is used. The last has no loop. */
    /* These two are indexed by element size. */
    kl_loop *moves[sizeof(uint64_t) + 1];
    kl_copy *copies[sizeof(uint64_t) + 1];
    kl_copy *count; /* Stores each element's `from` address itself: the value of an index. */
    const kl_folds *folds;
} kl_isa;

extern const kl_isa kl_isa_baseline;
#if defined(__x86_64__)
extern const kl_isa kl_isa_avx2, kl_isa_avx512;
#endif

/* Those that this processor runs, from the widest at rank 0; NULL past the last. */
const kl_isa *kl_isa_at(int32_t rank);

#endif
