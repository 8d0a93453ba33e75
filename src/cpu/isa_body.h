/*
 * Defines one kl_isa. Each isa_*.c includes this once, under its own compiler flags, after defining
 * ISA, ISA_NAME, VECTOR_BYTES and how the math libraries spell their functions.
 */
#include "cpu/isa_copies.h"
#include "cpu/isa_division.h"
#include "cpu/isa_folds.h"
#include "cpu/isa_fusions.h"
#include "cpu/isa_intrinsics.h"
#include "cpu/isa_loops.h"
#include "cpu/isa_math.h"

#define LOOP_ENTRY(name, ...) [KL_OP_##name] = loop_##name,
#define DIVISION_ENTRIES(T, U) [KL_OP_div_##T] = same_div_##T, [KL_OP_rem_##T] = same_rem_##T,

/* Every operation has a plain loop, and a later entry replaces it. */
#pragma GCC diagnostic ignored "-Woverride-init"

const kl_isa ISA = {
    .name = ISA_NAME,
    .loops = {KL_OPS(LOOP_ENTRY) INTRINSIC_ENTRIES QUICK_MATH_ENTRIES},
    .loops_for_same_b = {DIVIDED_TYPES(DIVISION_ENTRIES)},
    .fusions = fusions,
    .moves =
        {[1] = loop_u8_to_u8, [2] = loop_u16_to_u16, [4] = loop_u32_to_u32, [8] = loop_u64_to_u64},
    .copies = {[1] = copy_1, [2] = copy_2, [4] = copy_4, [8] = copy_8},
    .count = count,
    .folds = &folds,
};
