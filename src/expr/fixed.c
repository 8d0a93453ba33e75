/*
 * Lowers fixed point to integers. Each operation uses plain 32- or 64-bit arithmetic where the
 * operands' ranges show that to be exact, and otherwise a 128-bit operation from ops.h.
 */
#include "expr/value.h"

#include "base/util.h"

/* A count of steps of 2^-fraction. */
typedef struct scaled {
    kl_id steps;
    int32_t fraction;
} scaled;

enum { INEXACT = 0 }; /* No node: the result might not fit in 64 bits. */

static kl_int128 power_of_two(int32_t exponent) { return (kl_int128)1 << exponent; }

static kl_int128 largest_magnitude(const kl_graph *g, kl_id id)
{
    const kl_range range = kl_range_at(g, id);
    return -range.least > range.most ? -range.least : range.most;
}

/* The least n for which no value's magnitude is above 2^n. */
static int32_t magnitude_bits(const kl_graph *g, kl_id id)
{
    const uint64_t magnitude = (uint64_t)largest_magnitude(g, id);
    return magnitude < 2 ? 0 : 64 - __builtin_clzll(magnitude - 1);
}

static bool fits(const kl_graph *g, kl_id id, kernlet_type type)
{
    return kl_holds(type, kl_range_at(g, id));
}

static kl_id exact(kl_graph *g, kl_family family, kl_id a, kl_id b)
{
    if (a == INEXACT || b == INEXACT || !fits(g, a, KERNLET_I64) || !fits(g, b, KERNLET_I64))
        return INEXACT;
    const kl_range range = kl_exact_range(g, family, a, b);
    if (!kl_holds(KERNLET_I64, range))
        return INEXACT;
    const bool is_narrow =
        kl_holds(KERNLET_I32, range) && fits(g, a, KERNLET_I32) && fits(g, b, KERNLET_I32);
    const kernlet_type type = is_narrow ? KERNLET_I32 : KERNLET_I64;
    const kl_id x = kl_cast(g, a, type), y = kl_cast(g, b, type);
    return kl_binary(g, family, x, y);
}

static kl_id exact_scale(kl_graph *g, kl_id steps, int32_t count)
{
    if (count == 0)
        return steps;
    return count < 63 ? exact(g, KL_MUL, steps, kl_whole(g, power_of_two(count))) : INEXACT;
}

static kl_id wide(kl_graph *g, kl_opcode opcode, kl_id a, kl_id b, kl_id count)
{
    const kl_id x = kl_saturate(g, a, KERNLET_I64), y = kl_saturate(g, b, KERNLET_I64);
    return kl_emit(g, opcode, x, y, count);
}

/* Holds whatever a value in `range` rounds to, once divided by 2^count. */
static kl_range shrunk(kl_range range, int32_t count)
{
    return (kl_range){range.least >> count, -(-range.most >> count)};
}

static kl_id wide_product(kl_graph *g, kl_id a, kl_id b, kl_id count)
{
    const kl_range range = kl_exact_range(g, KL_MUL, a, b);
    const kl_id product = wide(g, KL_OP_scaled_mul, a, b, count);
    if (!kl_is_known(g, count))
        return product;
    return kl_bound(g, product, shrunk(range, (int32_t)kl_at(g, count)->bits & 127));
}

kl_id kl_rescale(kl_graph *g, kl_id steps, int32_t count)
{
    if (count >= 0) {
        const kl_id product = exact_scale(g, steps, count);
        return product ? product
                       : wide(g, KL_OP_scaled_add, steps, kl_whole(g, 0), kl_whole(g, count));
    }
    count = -count;
    const kl_range range = kl_range_at(g, steps);
    const kl_range with_half = {range.least, range.most + power_of_two(count - 1)};
    if (count > 63 || !kl_holds(KERNLET_I64, with_half))
        return wide_product(g, steps, kl_whole(g, 1), kl_whole(g, count));
    const kernlet_type type =
        count < 32 && kl_holds(KERNLET_I32, with_half) ? KERNLET_I32 : KERNLET_I64;
    const kl_id operand = kl_cast(g, steps, type);
    return kl_bound(g, kl_binary(g, KL_ROUND_SHIFT, operand, kl_whole(g, count)),
                    shrunk(range, count));
}

kl_id kl_round_scaled(kl_graph *g, kl_id real, int32_t count)
{
    if (count)
        real = kl_binary(g, KL_MUL, real, kl_like(g, real, ldexp(1, count)));
    return kl_unary(g, KL_RINT, real);
}

/* ---- Operands and results -------------------------------------------------------------------- */

static kl_id as_double(kl_graph *g, kl_value constant)
{
    return kl_cast(g, constant.node, KERNLET_F64);
}

static bool is_below(kl_graph *g, kl_id real, int32_t exponent)
{
    return kl_decide(g, kl_compare_with(g, KL_LT, kl_unary(g, KL_ABS, real), ldexp(1, exponent)));
}

/* Rounds a constant to the fraction of the operand beside it. */
static scaled round_constant(kl_graph *g, kl_id constant, kl_value beside)
{
    const kl_id steps = kl_round_scaled(g, constant, beside.fraction);
    if (kernlet_type_size(beside.type) <= 4 && is_below(g, steps, 31))
        return (scaled){kl_cast(g, steps, KERNLET_I32), beside.fraction};
    /* Past 64 bits its low bits are zero, so counting in larger steps loses nothing. */
    const int32_t fraction = beside.fraction - (is_below(g, steps, 63) ? 0 : 2);
    return (scaled){kl_cast(g, kl_round_scaled(g, constant, fraction), KERNLET_I64), fraction};
}

static scaled operand(kl_lowering *l, kl_value value, kl_value beside)
{
    kl_check_truncation(l, value);
    if (kl_is_real_constant(value))
        return round_constant(l->graph, as_double(l->graph, value), beside);
    const bool is_too_large = !fits(l->graph, value.node, KERNLET_I64);
    return (scaled){is_too_large ? kl_saturate(l->graph, value.node, KERNLET_I64) : value.node,
                    value.fraction};
}

/* The result of an operation on a and b, but for its node. */
static kl_value result_of(kl_value a, kl_value b)
{
    if (!kl_is_fixed(b.type))
        b = a;
    if (!kl_is_fixed(a.type))
        a = b;
    const bool b_is_wider = kernlet_type_size(b.type) > kernlet_type_size(a.type);
    const kl_value wider = b_is_wider ? b : a, other = b_is_wider ? a : b;
    return (kl_value){.type = wider.type,
                      .fraction = (int32_t)kl_max(a.fraction, b.fraction),
                      .other_format = other.type != wider.type ? other.type
                                      : other.other_format     ? other.other_format
                                                               : wider.other_format};
}

static kl_id aligned(kl_graph *g, scaled x, int32_t fraction)
{
    return kl_rescale(g, x.steps, fraction - x.fraction);
}

/* ---- Arithmetic ------------------------------------------------------------------------------ */

static kl_id sum(kl_graph *g, kl_family family, scaled a, scaled b)
{
    const int32_t fraction = (int32_t)kl_max(a.fraction, b.fraction);
    const kl_id x = exact_scale(g, a.steps, fraction - a.fraction);
    const kl_id total = exact(g, family, x, exact_scale(g, b.steps, fraction - b.fraction));
    if (total)
        return total;

    const kl_id count = kl_whole(g, 2 * fraction - a.fraction - b.fraction);
    if (a.fraction <= b.fraction)
        return wide(g, family == KL_ADD ? KL_OP_scaled_add : KL_OP_scaled_sub, a.steps, b.steps,
                    count);
    return family == KL_ADD ? wide(g, KL_OP_scaled_add, b.steps, a.steps, count)
                            : wide(g, KL_OP_scaled_sub_right, a.steps, b.steps, count);
}

/* a * b / 2^count. */
static kl_id product(kl_graph *g, kl_id a, kl_id b, int32_t count)
{
    const kl_id whole = exact(g, KL_MUL, a, b);
    return whole ? kl_rescale(g, whole, -count) : wide_product(g, a, b, kl_whole(g, count));
}

/* a * 2^count / b. */
static kl_id quotient(kl_graph *g, kl_id a, kl_id b, int32_t count)
{
    const int32_t log2_b = kl_exact_log2(g, b);
    if (log2_b >= 0 && count - log2_b < 64)
        return kl_rescale(g, a, count - log2_b);

    const kl_id dividend = exact_scale(g, a, count);
    const kl_int128 most = dividend ? largest_magnitude(g, dividend) : power_of_two(63);
    kl_id result;
    if (most <= INT32_MAX && fits(g, b, KERNLET_I32)) {
        const kl_id x = kl_cast(g, dividend, KERNLET_I32), y = kl_cast(g, b, KERNLET_I32);
        result = kl_emit(g, KL_OP_round_div_i32, x, y, 0);
    } else {
        const bool is_short = count < 32 && largest_magnitude(g, a) <= UINT32_MAX &&
                              largest_magnitude(g, b) <= UINT32_MAX;
        result = wide(g, is_short ? KL_OP_short_div : KL_OP_scaled_div, a, b, kl_whole(g, count));
    }
    return kl_bound(g, result, (kl_range){-most, most});
}

/* ---- Multiplying and dividing by floating constants ------------------------------------------ */

/* A constant as mantissa * 2^-shift. Both are nodes, since a `number` gives them for each call. */
typedef struct split {
    kl_id mantissa, shift;
} split;

enum { MANTISSA_TOP = 61, MOST_SHIFT = 127, SHORT_FORMAT_BITS = 20 };

/* Exact, with the mantissa's top bit at MANTISSA_TOP, if a shift of 0 to 127 above `least` allows.
 */
static split split_constant(kl_graph *g, kl_id constant, int32_t least)
{
    const kl_id exponent = kl_emit1(g, KL_OP_logb_f64, constant);
    kl_id shift = kl_binary(g, KL_SUB, kl_like(g, exponent, MANTISSA_TOP), exponent);
    shift = kl_extreme(g, KL_MAX, kl_cast(g, shift, KERNLET_I32), kl_whole(g, least), KERNLET_I32);
    shift = kl_extreme(g, KL_MIN, shift, kl_whole(g, least + MOST_SHIFT), KERNLET_I32);
    const kl_id mantissa = kl_unary(g, KL_RINT, kl_emit(g, KL_OP_ldexp_f64, constant, shift, 0));
    return (split){kl_cast(g, mantissa, KERNLET_I64), shift};
}

static kl_id times_split(kl_graph *g, kl_id steps, split factor)
{
    if (!kl_is_known(g, factor.mantissa) || !kl_is_known(g, factor.shift))
        return wide_product(g, steps, factor.mantissa, factor.shift);
    kl_int128 mantissa = kl_range_at(g, factor.mantissa).least;
    int32_t shift = (int32_t)kl_at(g, factor.shift)->bits;
    for (; shift > 0 && mantissa % 2 == 0; shift--)
        mantissa /= 2;
    return product(g, steps, kl_whole(g, mantissa), shift);
}

/*
 * A short operand needs only the constant's first digits, and then no 128-bit product: rounding the
 * constant to two more fraction bits than the operand has bits costs an eighth of a step at most.
 */
static kl_id times_short(kl_graph *g, kl_id steps, kl_id constant)
{
    const int32_t bits = magnitude_bits(g, steps), shift = bits + 2, room = 61 - bits;
    if (bits > SHORT_FORMAT_BITS || !is_below(g, constant, room - shift))
        return INEXACT;
    kl_id mantissa = kl_cast(g, kl_round_scaled(g, constant, shift), KERNLET_I64);
    if (kl_is_known(g, mantissa))
        return times_split(g, steps, (split){mantissa, kl_whole(g, shift)});
    /* These change no value, but give the node the range that the guard above ensures. */
    mantissa = kl_extreme(g, KL_MAX, mantissa, kl_whole(g, -power_of_two(room)), KERNLET_I64);
    mantissa = kl_extreme(g, KL_MIN, mantissa, kl_whole(g, power_of_two(room)), KERNLET_I64);
    return product(g, steps, mantissa, shift);
}

static kl_id times_constant(kl_graph *g, kl_id steps, kl_id constant)
{
    const kl_id result = times_short(g, steps, constant);
    return result ? result : times_split(g, steps, split_constant(g, constant, 0));
}

static kl_id over_constant(kl_graph *g, kl_id steps, kl_id constant)
{
    const kl_id result =
        times_short(g, steps, kl_binary(g, KL_DIV, kl_like(g, constant, 1), constant));
    if (result)
        return result;

    /* A 62-bit reciprocal is close enough for a quotient below 2^60. */
    const int32_t bits = magnitude_bits(g, steps);
    const split divisor = split_constant(g, constant, 0);
    if (bits < 60 && is_below(g, constant, MANTISSA_TOP) && !is_below(g, constant, bits - 60)) {
        const kl_id count = kl_whole(g, 2 * MANTISSA_TOP + 1);
        const kl_id reciprocal = wide(g, KL_OP_scaled_div, kl_whole(g, 1), divisor.mantissa, count);
        return times_split(g, steps,
                           (split){reciprocal, kl_binary(g, KL_SUB, count, divisor.shift)});
    }
    /* A divisor too small to split must still saturate the quotient, not count as zero. */
    const kl_id sign = kl_binary(g, KL_COPYSIGN, kl_like(g, constant, 1), constant);
    const kl_id is_lost =
        kl_binary(g, KL_AND, kl_compare_with(g, KL_EQ, divisor.mantissa, 0),
                  kl_compare(g, KL_LT, kl_like(g, constant, 0), kl_unary(g, KL_ABS, constant)));
    const kl_id mantissa = kl_select(g, is_lost, kl_cast(g, sign, KERNLET_I64), divisor.mantissa);
    return wide(g, KL_OP_scaled_div, steps, mantissa, divisor.shift);
}

static kl_id constant_over(kl_graph *g, kl_id constant, scaled b)
{
    /* The quotient's steps are constant * 2^(2 * fraction) / b.steps. */
    const int32_t scale = 2 * b.fraction;
    const kl_id dividend = kl_round_scaled(g, constant, scale);
    if (kl_is_known(g, dividend) && is_below(g, dividend, 63))
        return quotient(g, kl_cast(g, dividend, KERNLET_I64), b.steps, 0);
    const split parts = split_constant(g, constant, scale - MOST_SHIFT);
    return wide(g, KL_OP_scaled_div, parts.mantissa, b.steps,
                kl_binary(g, KL_SUB, kl_whole(g, scale), parts.shift));
}

static kl_id with_real_factor(kl_graph *g, kl_family family, kl_value a, kl_value b)
{
    if (kl_is_real_constant(b))
        return family == KL_MUL ? times_constant(g, a.node, as_double(g, b))
                                : over_constant(g, a.node, as_double(g, b));
    return family == KL_MUL ? times_constant(g, b.node, as_double(g, a))
                            : constant_over(g, as_double(g, a), (scaled){b.node, b.fraction});
}

/* ---- The language's operations --------------------------------------------------------------- */

static kernlet_type word_for(const kl_graph *g, kl_id a, kl_id b)
{
    return fits(g, a, KERNLET_I32) && fits(g, b, KERNLET_I32) ? KERNLET_I32 : KERNLET_I64;
}

kl_value kl_fixed_binary(kl_lowering *l, kl_family family, kl_value a, kl_value b)
{
    kl_graph *g = l->graph;
    kl_value result = result_of(a, b);
    if ((family == KL_MUL || family == KL_DIV) &&
        (kl_is_real_constant(a) || kl_is_real_constant(b))) {
        result.node = with_real_factor(g, family, a, b);
        return result;
    }

    const scaled x = operand(l, a, b), y = operand(l, b, a);
    if (family == KL_ADD || family == KL_SUB) {
        result.node = sum(g, family, x, y);
    } else if (family == KL_MUL) {
        result.node = product(g, x.steps, y.steps, x.fraction + y.fraction - result.fraction);
    } else if (family == KL_DIV) {
        result.node = quotient(g, x.steps, y.steps, result.fraction - x.fraction + y.fraction);
    } else {
        const kl_id left = aligned(g, x, result.fraction), right = aligned(g, y, result.fraction);
        result.node = kl_extreme(g, family, left, right, word_for(g, left, right));
    }
    return result;
}

/* As operand(), but a constant that would round to zero becomes half a step, with its sign. */
static scaled compared_operand(kl_lowering *l, kl_value value, kl_value beside)
{
    kl_graph *g = l->graph;
    const scaled x = operand(l, value, beside);
    if (!kl_is_real_constant(value))
        return x;
    const kl_id is_zero = kl_compare_with(g, KL_EQ, x.steps, 0);
    if (!kl_decide(g, kl_binary(g, KL_AND, is_zero, kl_is_true(l, value))))
        return x;
    const kl_id sign = kl_binary(g, KL_COPYSIGN, kl_like(g, value.node, 1), value.node);
    return (scaled){kl_cast(g, sign, KERNLET_I8), beside.fraction + 1};
}

kl_id kl_fixed_compare(kl_lowering *l, kl_family family, kl_value a, kl_value b)
{
    kl_graph *g = l->graph;
    const kl_value constant = kl_is_real_constant(a) ? a : b;
    if (kl_is_real_constant(constant) &&
        kl_decide(g, kl_compare(g, KL_NE, constant.node, constant.node)))
        return kl_constant(g, KERNLET_BOOL, family == KL_NE);

    const scaled x = compared_operand(l, a, b), y = compared_operand(l, b, a);
    if (x.fraction == y.fraction && !kl_is_real_constant(constant))
        return kl_compare(g, family, a.node, b.node);
    const int32_t fraction = (int32_t)kl_max(x.fraction, y.fraction);
    const kl_id left = exact_scale(g, x.steps, fraction - x.fraction);
    const kl_id right = exact_scale(g, y.steps, fraction - y.fraction);
    /* Saturating a difference keeps its sign. */
    return left && right ? kl_compare(g, family, left, right)
                         : kl_compare_with(g, family, sum(g, KL_SUB, x, y), 0);
}

kl_value kl_fixed_select(kl_lowering *l, kl_id condition, kl_value a, kl_value b)
{
    kl_graph *g = l->graph;
    kl_value result = result_of(a, b);
    const kl_id left = aligned(g, operand(l, a, b), result.fraction);
    const kl_id right = aligned(g, operand(l, b, a), result.fraction);
    const kernlet_type type = word_for(g, left, right);
    const kl_id x = kl_cast(g, left, type), y = kl_cast(g, right, type);
    result.node = kl_select(g, condition, x, y);
    return result;
}

/* Bounds a root, given that its square is at most 2^square_bits. */
static kl_id bound_root(kl_graph *g, kl_id root, int32_t square_bits)
{
    return kl_bound(g, root, (kl_range){0, power_of_two((square_bits + 1) / 2)});
}

kl_value kl_fixed_hypot(kl_lowering *l, kl_value a, kl_value b)
{
    kl_graph *g = l->graph;
    kl_value result = result_of(a, b);
    const kl_id x = aligned(g, operand(l, a, b), result.fraction);
    const kl_id y = aligned(g, operand(l, b, a), result.fraction);
    const kl_id xx = exact(g, KL_MUL, x, x), yy = exact(g, KL_MUL, y, y);
    const kl_id total = exact(g, KL_ADD, xx, yy);

    kl_id root;
    if (total && fits(g, total, KERNLET_I32)) {
        root = kl_emit1(g, KL_OP_root_i32, kl_cast(g, total, KERNLET_I32));
    } else if (xx && yy) {
        const kl_id first = kl_cast(g, xx, KERNLET_U64), second = kl_cast(g, yy, KERNLET_U64);
        root = kl_emit1(g, KL_OP_root_u64, kl_binary(g, KL_ADD, first, second));
    } else {
        root = wide(g, KL_OP_scaled_hypot, x, y, 0);
    }
    result.node =
        bound_root(g, root, 2 * (int32_t)kl_max(magnitude_bits(g, x), magnitude_bits(g, y)) + 1);
    return result;
}

kl_value kl_fixed_sqrt(kl_lowering *l, kl_value a)
{
    kl_graph *g = l->graph;
    const kl_id steps = kl_extreme(g, KL_MAX, a.node, kl_whole(g, 0), word_for(g, a.node, a.node));
    const kl_range square = {0, kl_range_at(g, steps).most << a.fraction};
    const kl_id count = kl_whole(g, a.fraction);

    kl_id root;
    if (kl_holds(KERNLET_I32, square))
        root = kl_emit1(g, KL_OP_root_i32,
                        kl_binary(g, KL_SHL, kl_cast(g, steps, KERNLET_I32), count));
    else if (kl_holds(KERNLET_U64, square))
        root = kl_emit1(g, KL_OP_root_u64,
                        kl_binary(g, KL_SHL, kl_cast(g, steps, KERNLET_U64), count));
    else
        root = kl_emit(g, KL_OP_scaled_sqrt, kl_cast(g, steps, KERNLET_I64), count, 0);
    a.node = bound_root(g, root, magnitude_bits(g, steps) + a.fraction);
    return a;
}

kl_value kl_fixed_negate(kl_lowering *l, kl_value a)
{
    const scaled zero = {kl_whole(l->graph, 0), a.fraction};
    a.node = sum(l->graph, KL_SUB, zero, (scaled){a.node, a.fraction});
    return a;
}

kl_value kl_fixed_abs(kl_lowering *l, kl_value a)
{
    kl_graph *g = l->graph;
    const kernlet_type type = largest_magnitude(g, a.node) <= INT32_MAX ? KERNLET_I32 : KERNLET_I64;
    a.node = kl_unary(g, KL_ABS, kl_extreme(g, KL_MAX, a.node, kl_whole(g, -INT64_MAX), type));
    return a;
}

static kl_id masked(kl_graph *g, kl_id steps, kl_int128 mask)
{
    const kl_id constant = kl_whole(g, mask);
    const kernlet_type type = word_for(g, steps, constant);
    const kl_id x = kl_cast(g, steps, type), y = kl_cast(g, constant, type);
    return kl_binary(g, KL_AND, x, y);
}

kl_value kl_fixed_floor(kl_lowering *l, kl_value a)
{
    const kl_int128 mask = -power_of_two(a.fraction);
    const kl_range range = kl_range_at(l->graph, a.node);
    a.node = kl_bound(l->graph, masked(l->graph, a.node, mask),
                      (kl_range){range.least & mask, range.most & mask});
    return a;
}

kl_value kl_fixed_frac(kl_lowering *l, kl_value a)
{
    a.node = masked(l->graph, a.node, power_of_two(a.fraction) - 1);
    return a;
}

kl_value kl_fixed_ceil(kl_lowering *l, kl_value a)
{
    const kl_value has_fraction = kl_truth(kl_is_true(l, kl_fixed_frac(l, a)));
    return kl_fixed_binary(l, KL_ADD, kl_fixed_floor(l, a), has_fraction);
}
