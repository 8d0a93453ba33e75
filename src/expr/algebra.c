#include "expr/algebra.h"

#include "base/util.h"

enum { TYPE_COUNT = KERNLET_F64 + 1 };

#define SIGNED_WORDS(op) [KERNLET_I32] = KL_OP_##op##_i32, [KERNLET_I64] = KL_OP_##op##_i64
#define WORDS(op)                                                                                  \
    SIGNED_WORDS(op), [KERNLET_U32] = KL_OP_##op##_u32, [KERNLET_U64] = KL_OP_##op##_u64
#define INTEGERS(op)                                                                               \
    WORDS(op), [KERNLET_I8] = KL_OP_##op##_i8, [KERNLET_I16] = KL_OP_##op##_i16,                   \
               [KERNLET_U8] = KL_OP_##op##_u8, [KERNLET_U16] = KL_OP_##op##_u16
#define FLOATS(op) [KERNLET_F32] = KL_OP_##op##_f32, [KERNLET_F64] = KL_OP_##op##_f64
#define NUMBERS(op) INTEGERS(op), FLOATS(op)
#define TRUTHS(op) [KERNLET_BOOL] = KL_OP_##op##_bool

/* The last row, which is empty, is for a node of no family. */
static const kl_opcode families[KL_FAMILY_COUNT + 1][TYPE_COUNT] = {
    [KL_ADD] = {NUMBERS(add)},
    [KL_SUB] = {NUMBERS(sub)},
    [KL_MUL] = {NUMBERS(mul)},
    [KL_AND] = {INTEGERS(and), TRUTHS(and)},
    [KL_OR] = {INTEGERS(or), TRUTHS(or)},
    [KL_XOR] = {INTEGERS(xor), TRUTHS(xor)},
    [KL_MIN] = {NUMBERS(min)},
    [KL_MAX] = {NUMBERS(max)},
    [KL_SELECT] = {NUMBERS(select), TRUTHS(select)},
    [KL_DIV] = {WORDS(div), FLOATS(div)},
    [KL_REM] = {WORDS(rem)},
    [KL_SHL] = {WORDS(shl)},
    [KL_SHR] = {WORDS(shr)},
    [KL_ROUND_SHIFT] = {SIGNED_WORDS(round_shift)},
    [KL_EQ] = {NUMBERS(eq)},
    [KL_NE] = {NUMBERS(ne)},
    [KL_LT] = {NUMBERS(lt)},
    [KL_LE] = {NUMBERS(le)},
    [KL_NEG] = {FLOATS(neg)},
    [KL_ABS] = {SIGNED_WORDS(abs), FLOATS(abs)},
    [KL_RINT] = {FLOATS(rint)},
    [KL_TRUNC] = {FLOATS(trunc)},
    [KL_FLOOR] = {FLOATS(floor)},
    [KL_COPYSIGN] = {FLOATS(copysign)},
};

/* By source, then target. */
static const kl_opcode casts[TYPE_COUNT][TYPE_COUNT] = {
    [KERNLET_BOOL] = {NUMBERS(bool_to)},
    [KERNLET_I8] = {NUMBERS(i8_to)},
    [KERNLET_I16] = {NUMBERS(i16_to)},
    [KERNLET_I32] = {NUMBERS(i32_to)},
    [KERNLET_I64] = {NUMBERS(i64_to)},
    [KERNLET_U8] = {NUMBERS(u8_to)},
    [KERNLET_U16] = {NUMBERS(u16_to)},
    [KERNLET_U32] = {NUMBERS(u32_to)},
    [KERNLET_U64] = {NUMBERS(u64_to)},
    [KERNLET_F32] = {INTEGERS(f32_to), [KERNLET_F64] = KL_OP_f32_to_f64},
    [KERNLET_F64] = {INTEGERS(f64_to), [KERNLET_F32] = KL_OP_f64_to_f32},
};

static kl_int128 lesser(kl_int128 a, kl_int128 b) { return a < b ? a : b; }

static kl_int128 greater(kl_int128 a, kl_int128 b) { return a > b ? a : b; }

static kl_range join(kl_range a, kl_range b)
{
    return (kl_range){lesser(a.least, b.least), greater(a.most, b.most)};
}

static bool is_integer_constant(const kl_graph *g, kl_id id, kl_int128 value)
{
    return kl_is_known(g, id) && kl_is_integer(kl_type_at(g, id)) &&
           kl_range_at(g, id).least == value;
}

/* KL_FAMILY_COUNT for a node of none. */
static kl_family family_of(const kl_graph *g, kl_id id)
{
    const kl_node *node = kl_at(g, id);
    const kl_opcode_info *info = &kl_opcodes[node->opcode];
    const kernlet_type type = info->operand_types[info->arity == 3];
    kl_family family = info->arity ? 0 : KL_FAMILY_COUNT;
    while (family < KL_FAMILY_COUNT && families[family][type] != node->opcode)
        family++;
    return family;
}

/* The integer that this node was converted from, or else the node. */
static kl_id cast_source(const kl_graph *g, kl_id id)
{
    const kl_node *node = kl_at(g, id);
    const kernlet_type from = kl_opcodes[node->opcode].operand_types[0];
    const bool is_cast =
        kl_is_integer(from) && kl_is_integer(node->type) && casts[from][node->type] == node->opcode;
    return is_cast ? node->operands[0] : id;
}

/* The same value, from before a conversion that widened it. */
static kl_id unwidened(const kl_graph *g, kl_id id)
{
    const kl_id source = cast_source(g, id);
    const bool is_widened =
        kernlet_type_size(kl_type_at(g, source)) <= kernlet_type_size(kl_type_at(g, id)) &&
        kl_holds(kl_type_at(g, id), kl_range_at(g, source));
    return is_widened ? source : id;
}

kl_id kl_integer(kl_graph *g, kernlet_type type, kl_int128 value)
{
    return kl_constant(g, type, kl_integer_to_bits(type, value));
}

/* 0 if there is none. */
static kernlet_type word_that_holds(kl_range range)
{
    return kl_holds(KERNLET_I32, range)   ? KERNLET_I32
           : kl_holds(KERNLET_I64, range) ? KERNLET_I64
           : kl_holds(KERNLET_U64, range) ? KERNLET_U64
                                          : 0;
}

kl_id kl_whole(kl_graph *g, kl_int128 value)
{
    return kl_integer(g, word_that_holds((kl_range){value, value}), value);
}

kl_id kl_like(kl_graph *g, kl_id like, double value)
{
    const kernlet_type type = kl_type_at(g, like);
    if (kl_is_integer(type))
        return kl_integer(g, type, (int64_t)value);
    return kl_constant(g, type,
                       type == KERNLET_F32 ? kl_f32_to_bits((float)value) : kl_f64_to_bits(value));
}

int32_t kl_exact_log2(const kl_graph *g, kl_id id)
{
    const kl_node *node = kl_at(g, id);
    const bool is_power = kl_is_known(g, id) && kl_is_integer(node->type) &&
                          node->range.least > 0 && (node->bits & (node->bits - 1)) == 0;
    return is_power ? __builtin_ctzll(node->bits) : -1;
}

/* ---- Arithmetic ------------------------------------------------------------------------------ */

kl_range kl_exact_range(const kl_graph *g, kl_family family, kl_id a, kl_id b)
{
    const kl_range x = kl_range_at(g, a), y = kl_range_at(g, b);
    if (family == KL_ADD)
        return (kl_range){x.least + y.least, x.most + y.most};
    if (family == KL_SUB)
        return (kl_range){x.least - y.most, x.most - y.least};

    const kl_int128 corners[] = {x.least * y.least, x.least * y.most, x.most * y.least,
                                 x.most * y.most};
    kl_range range = {corners[0], corners[0]};
    for (size_t i = 1; i < KL_COUNT_OF(corners); i++)
        range = join(range, (kl_range){corners[i], corners[i]});
    if (a == b)
        range.least = greater(range.least, 0);
    return range;
}

/* Of an operation on integers. */
static kl_range range_of(const kl_graph *g, kl_family family, kl_id a, kl_id b)
{
    const kl_range x = kl_range_at(g, a), y = kl_range_at(g, b);
    const kernlet_type type = kl_type_at(g, a);
    kl_range range = kl_type_range(type);
    if (family == KL_ADD || family == KL_SUB || family == KL_MUL) {
        if (kl_holds(KERNLET_I64, join(x, y)) && kl_holds(type, kl_exact_range(g, family, a, b)))
            range = kl_exact_range(g, family, a, b);
    } else if (family == KL_MIN) {
        range = (kl_range){lesser(x.least, y.least), lesser(x.most, y.most)};
    } else if (family == KL_MAX) {
        range = (kl_range){greater(x.least, y.least), greater(x.most, y.most)};
    } else if (family == KL_AND && (x.least >= 0 || y.least >= 0)) {
        range =
            (kl_range){0, lesser(x.least >= 0 ? x.most : y.most, y.least >= 0 ? y.most : x.most)};
    } else if (family == KL_SHR && y.least == y.most && y.least >= 0 && y.least < 64) {
        range = (kl_range){x.least >> y.least, x.most >> y.least};
    }
    return range;
}

/* x / 2^n is x * 2^-n, as long as flushing subnormals cannot tell them apart. */
static bool has_exact_reciprocal(const kl_graph *g, kl_id id)
{
    const kl_node *node = kl_at(g, id);
    const double value = node->type == KERNLET_F32 ? kl_f32_from_bits((uint32_t)node->bits)
                                                   : kl_f64_from_bits(node->bits);
    int exponent = 0;
    return kl_is_known(g, id) && fabs(frexp(value, &exponent)) == 0.5 && exponent > -120 &&
           exponent < 120;
}

/* Returns 0 if there is nothing simpler. */
static kl_id simplify_integer(kl_graph *g, kl_family family, kl_id a, kl_id b)
{
    const kernlet_type type = kl_type_at(g, a);
    const bool is_logic = family == KL_AND || family == KL_OR || family == KL_XOR;
    const int32_t log2_b = kl_exact_log2(g, b);
    if (type == KERNLET_BOOL && family != KL_XOR && (kl_is_known(g, a) || kl_is_known(g, b))) {
        const kl_id known = kl_is_known(g, a) ? a : b, other = known == a ? b : a;
        return kl_at(g, known)->bits == (family == KL_AND) ? other : known;
    }
    const kl_id x = unwidened(g, a), y = unwidened(g, b);
    if (is_logic && type != KERNLET_BOOL && kl_type_at(g, x) == kl_type_at(g, y) && x != a)
        return kl_cast(g, kl_emit(g, families[family][kl_type_at(g, x)], x, y, 0), type);
    if (is_integer_constant(g, b, 0) &&
        (family == KL_ADD || family == KL_SUB || family == KL_SHL || family == KL_SHR))
        return a;
    if (log2_b == 0 && (family == KL_MUL || family == KL_DIV))
        return a;
    if (log2_b > 0 && family == KL_MUL && kernlet_type_size(type) == 8)
        return kl_emit(g, families[KL_SHL][type], a, kl_whole(g, log2_b), 0);
    if (log2_b > 0 && family == KL_DIV && kl_range_at(g, a).least >= 0)
        return kl_binary(g, KL_SHR, a, kl_whole(g, log2_b));
    if (log2_b > 0 && family == KL_REM && kl_range_at(g, a).least >= 0)
        return kl_binary(g, KL_AND, a, kl_integer(g, type, kl_range_at(g, b).least - 1));
    return 0;
}

kl_id kl_unary(kl_graph *g, kl_family family, kl_id a)
{
    const kernlet_type type = kl_type_at(g, a);
    const kl_range range = kl_range_at(g, a);
    if (!kl_is_integer(type))
        return kl_emit1(g, families[family][type], a);
    if (family == KL_NEG)
        return kl_binary(g, KL_SUB, kl_like(g, a, 0), a);
    if (range.least >= 0)
        return a;
    const kl_id magnitude = kl_emit1(g, families[family][type], a);
    const kl_range exact = {0, greater(-range.least, range.most)};
    return kl_holds(type, exact) ? kl_bound(g, magnitude, exact) : magnitude;
}

enum { LONGEST_CHAIN = 32 };

/*
 * NVRTC's time grows with the square of a chain of `||` or `&&`. So past some length, links pair
 * off into balanced trees, as the digits of a binary counter carry.
 */
static kl_id extend_chain(kl_graph *g, kl_opcode opcode, kl_id chain, kl_id link)
{
    for (kl_node last = *kl_at(g, chain);
         last.opcode == opcode && last.height > LONGEST_CHAIN &&
         kl_at(g, last.operands[1])->height <= kl_at(g, link)->height;
         last = *kl_at(g, chain)) {
        link = kl_emit(g, opcode, last.operands[1], link, 0);
        chain = last.operands[0];
    }
    return kl_emit(g, opcode, chain, link, 0);
}

kl_id kl_binary(kl_graph *g, kl_family family, kl_id a, kl_id b)
{
    const kernlet_type type = kl_type_at(g, a);
    if (!kl_is_integer(type)) {
        if (family == KL_DIV && has_exact_reciprocal(g, b)) {
            b = kl_emit(g, families[KL_DIV][type], kl_like(g, b, 1), b, 0);
            family = KL_MUL;
        }
        return kl_emit(g, families[family][type], a, b, 0);
    }
    const kl_range range = range_of(g, family, a, b);
    const kl_id simpler = simplify_integer(g, family, a, b);
    if (!simpler && type == KERNLET_BOOL)
        return extend_chain(g, families[family][type], a, b);
    return kl_bound(g, simpler ? simpler : kl_emit(g, families[family][type], a, b, 0), range);
}

kl_id kl_select(kl_graph *g, kl_id condition, kl_id a, kl_id b)
{
    if (kl_is_known(g, condition) || a == b)
        return kl_at(g, condition)->bits ? a : b;
    const kl_range range = join(kl_range_at(g, a), kl_range_at(g, b));
    return kl_bound(g, kl_emit(g, families[KL_SELECT][kl_type_at(g, a)], condition, a, b), range);
}

kl_id kl_not(kl_graph *g, kl_id a)
{
    const kl_family family = family_of(g, a);
    const kl_id x = kl_at(g, a)->operands[0], y = kl_at(g, a)->operands[1];
    if (family == KL_EQ || family == KL_NE)
        return kl_emit(g, families[family == KL_EQ ? KL_NE : KL_EQ][kl_type_at(g, x)], x, y, 0);
    return kl_emit(g, KL_OP_xor_bool, a, kl_constant(g, KERNLET_BOOL, 1), 0);
}

/* ---- Integers by value ----------------------------------------------------------------------- */

/* A type that holds both, for choice one that needs no conversion. 0 if there is none. */
static kernlet_type shared_type(const kl_graph *g, kl_id a, kl_id b)
{
    const kl_range both = join(kl_range_at(g, a), kl_range_at(g, b));
    const bool prefers_b = kl_at(g, b)->stage > kl_at(g, a)->stage;
    const kl_id operands[] = {prefers_b ? b : a, prefers_b ? a : b};
    for (size_t i = 0; i < KL_COUNT_OF(operands); i++) {
        const kernlet_type own = kl_type_at(g, operands[i]);
        const kernlet_type type = own == KERNLET_BOOL ? KERNLET_U8 : own;
        if (kl_holds(type, both))
            return type;
    }
    return word_that_holds(both);
}

/* 1 or 0 if the ranges settle a comparison; else -1. */
static int32_t settled(kl_family family, kl_range a, kl_range b)
{
    if (family == KL_LT)
        return a.most < b.least ? 1 : a.least >= b.most ? 0 : -1;
    if (family == KL_LE)
        return a.most <= b.least ? 1 : a.least > b.most ? 0 : -1;
    return a.most < b.least || a.least > b.most ? family == KL_NE : -1;
}

kl_id kl_compare(kl_graph *g, kl_family family, kl_id a, kl_id b)
{
    if (!kl_is_integer(kl_type_at(g, a)))
        return kl_emit(g, families[family][kl_type_at(g, a)], a, b, 0);

    const int32_t answer = settled(family, kl_range_at(g, a), kl_range_at(g, b));
    if (answer >= 0)
        return kl_constant(g, KERNLET_BOOL, (uint64_t)answer);
    a = unwidened(g, a);
    b = unwidened(g, b);
    if (kl_type_at(g, a) == KERNLET_BOOL && is_integer_constant(g, b, 0) && family != KL_LT)
        return family == KL_NE ? a : kl_not(g, a);

    const kernlet_type shared = shared_type(g, a, b), type = shared ? shared : KERNLET_U64;
    const kl_id left = kl_cast(g, a, type), right = kl_cast(g, b, type);
    const kl_id comparison = kl_emit(g, families[family][type], left, right, 0);
    if (shared)
        return comparison;

    /* One is a u64. The other settles the matter whenever it is negative. */
    const kl_id other = kl_range_at(g, a).least < 0 ? a : b;
    const bool if_negative = family == KL_NE || (family != KL_EQ && other == a);
    const kl_id is_negative = kl_compare_with(g, KL_LT, other, 0);
    return if_negative ? kl_binary(g, KL_OR, is_negative, comparison)
                       : kl_binary(g, KL_AND, kl_not(g, is_negative), comparison);
}

kl_id kl_compare_with(kl_graph *g, kl_family family, kl_id a, double b)
{
    return kl_compare(g, family, a, kl_like(g, a, b));
}

kl_id kl_extreme(kl_graph *g, kl_family family, kl_id a, kl_id b, kernlet_type type)
{
    if (settled(KL_LE, kl_range_at(g, a), kl_range_at(g, b)) == 1)
        return kl_cast(g, family == KL_MIN ? a : b, type);
    if (settled(KL_LE, kl_range_at(g, b), kl_range_at(g, a)) == 1)
        return kl_cast(g, family == KL_MIN ? b : a, type);

    a = unwidened(g, a);
    b = unwidened(g, b);
    const kernlet_type shared = shared_type(g, a, b);
    const kl_id x = kl_cast(g, a, shared ? shared : type),
                y = kl_cast(g, b, shared ? shared : type);
    if (shared)
        return kl_cast(g, kl_binary(g, family, x, y), type);
    const kl_id is_less = kl_compare(g, KL_LT, a, b);
    return family == KL_MIN ? kl_select(g, is_less, x, y) : kl_select(g, is_less, y, x);
}

kl_id kl_saturate(kl_graph *g, kl_id a, kernlet_type type)
{
    const kl_range limits = kl_type_range(type);
    if (kl_range_at(g, a).least < limits.least)
        a = kl_extreme(g, KL_MAX, a, kl_whole(g, limits.least), kl_type_at(g, a));
    return kl_extreme(g, KL_MIN, a, kl_whole(g, limits.most), type);
}

kl_id kl_is_within(kl_graph *g, kl_id a, kl_range range)
{
    const kl_id is_above = kl_compare(g, KL_LE, kl_whole(g, range.least), a);
    return kl_binary(g, KL_AND, is_above, kl_compare(g, KL_LE, a, kl_whole(g, range.most)));
}

/* ---- Conversions ----------------------------------------------------------------------------- */

/* How many levels of operations a narrowing conversion is pushed through. */
enum { NARROWING_DEPTH = 4 };

/* Whether the node's low bytes follow from values that are no wider than `type`. */
static bool can_narrow(const kl_graph *g, kl_id id, kernlet_type type, int32_t depth)
{
    if (kl_at(g, id)->stage != KL_STAGE_ELEMENT ||
        kernlet_type_size(kl_type_at(g, cast_source(g, id))) <= kernlet_type_size(type))
        return true;
    const kl_family family = family_of(g, id);
    const kl_id *operands = kl_at(g, id)->operands + (family == KL_SELECT);
    return depth > 0 && (family <= KL_XOR || family == KL_SELECT) &&
           can_narrow(g, operands[0], type, depth - 1) &&
           can_narrow(g, operands[1], type, depth - 1);
}

/* Undoes C's promotion: the sum of two u8, stored as a u8, never needs 32 bits. */
static kl_id narrow(kl_graph *g, kl_id id, kernlet_type type)
{
    const kl_node node = *kl_at(g, id);
    const kl_family family = family_of(g, id);
    const kl_id *operands = node.operands + (family == KL_SELECT);
    const kl_id a = kl_cast(g, operands[0], type), b = kl_cast(g, operands[1], type);
    return family == KL_SELECT ? kl_select(g, node.operands[0], a, b) : kl_binary(g, family, a, b);
}

kl_id kl_cast(kl_graph *g, kl_id a, kernlet_type type)
{
    const kernlet_type from = kl_type_at(g, a);
    if (from == type)
        return a;
    if (type == KERNLET_BOOL)
        return kl_compare_with(g, KL_NE, a, 0);
    if (!kl_is_integer(from))
        return kl_emit1(g, casts[from][type], a);

    const kl_range range = kl_range_at(g, a);
    const bool is_narrowing =
        kl_is_integer(type) && kernlet_type_size(type) < kernlet_type_size(from);
    const kl_id source = is_narrowing ? cast_source(g, a) : unwidened(g, a);
    kl_id result;
    if (kl_type_at(g, source) == type)
        result = source;
    else if (is_narrowing && source == a && kl_at(g, a)->stage == KL_STAGE_ELEMENT &&
             can_narrow(g, a, type, NARROWING_DEPTH))
        result = narrow(g, a, type);
    else
        result = kl_emit1(g, casts[kl_type_at(g, source)][type], source);
    return kl_is_integer(type) && kl_holds(type, range) ? kl_bound(g, result, range) : result;
}
