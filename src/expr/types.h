/* What the language knows about each type. */
#ifndef KL_EXPR_TYPES_H
#define KL_EXPR_TYPES_H

#include "kernlet.h"

#include <stdbool.h>
#include <stddef.h>

/* Holds every value of every integer type, and the product of any two signed ones. */
typedef __int128_t kl_int128;

typedef struct kl_range {
    kl_int128 least, most;
} kl_range;

static inline bool kl_is_signed(kernlet_type t) { return t >= KERNLET_I8 && t <= KERNLET_I64; }

/* bool is one too. */
static inline bool kl_is_integer(kernlet_type t) { return t >= KERNLET_BOOL && t <= KERNLET_U64; }

static inline bool kl_is_half(kernlet_type t) { return t == KERNLET_F16 || t == KERNLET_BF16; }

static inline bool kl_is_floating(kernlet_type t) { return t >= KERNLET_F16 && t <= KERNLET_F64; }

bool kl_is_fixed(kernlet_type type);

/* 0 for a type that is not fixed point. */
int32_t kl_fraction_bits(kernlet_type type);

/* The machine type in which a value of `type` lies in memory. */
static inline kernlet_type kl_machine_type(kernlet_type type)
{
    return kl_is_half(type) ? KERNLET_U16 : kernlet_type_storage(type);
}

/* Returns 0 if there is no such format. */
kernlet_type kl_fixed_type(bool is_signed, int32_t integer_bits, int32_t fraction_bits);

kernlet_type kl_integer_type(bool is_signed, int32_t size);

/* Of an integer type, or of the integer that stores a fixed-point format. */
kl_range kl_type_range(kernlet_type type);

static inline bool kl_holds(kernlet_type type, kl_range range)
{
    const kl_range limits = kl_type_range(type);
    return range.least >= limits.least && range.most <= limits.most;
}

/* The value of an integer type's zero-extended bytes, and back; the latter wraps. */
kl_int128 kl_integer_from_bits(kernlet_type type, uint64_t bits);
uint64_t kl_integer_to_bits(kernlet_type type, kl_int128 value);

/* A type's name for a message: kl_name_of(type).text lasts until the end of the statement. */
typedef struct kl_type_text {
    char text[KERNLET_TYPE_NAME_SIZE];
} kl_type_text;
kl_type_text kl_name_of(kernlet_type type);

#endif
