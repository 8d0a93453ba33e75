/* Casts, and the conversions that bring an operation's operands to one type. */
#include "expr/value.h"

static kl_opcode widening_of(kernlet_type half)
{
    return half == KERNLET_F16 ? KL_OP_f16_to_f32 : KL_OP_bf16_to_f32;
}

kl_value kl_load(kl_lowering *l, kl_id stored, kernlet_type type)
{
    kl_value value = {.node = stored, .type = type, .fraction = kl_fraction_bits(type)};
    if (kl_is_half(type)) {
        value.node = kl_emit1(l->graph, widening_of(type), stored);
        value.is_rounded = true;
    }
    return value;
}

void kl_check_truncation(kl_lowering *l, kl_value value)
{
    if (value.truncation)
        KL_TYPE_FAULT(&l->source, value.truncation,
                      "this integer division truncates, but its value is used as a real number: "
                      "write a rational as in 2//10, or convert first as in (float)errors/total, "
                      "or cast the quotient to an integer type to keep it");
}

/* Turns a count of steps, already floating, into the value that it stands for. */
static kl_id apply_fraction(kl_graph *g, kl_id steps, int32_t fraction)
{
    return fraction ? kl_binary(g, KL_MUL, steps, kl_like(g, steps, ldexp(1, -fraction))) : steps;
}

static kl_id to_half(kl_graph *g, kl_value value, kernlet_type half)
{
    const kl_node node = *kl_at(g, value.node);
    if (node.opcode == widening_of(half))
        return node.operands[0];

    /* Rounding to a float and then to a half could round twice in one direction. */
    const bool is_exact = node.range.least >= -(1 << 24) && node.range.most <= 1 << 24;
    kl_id single;
    if (node.type == KERNLET_F64)
        single = kl_emit1(g, KL_OP_f64_to_odd_f32, value.node);
    else if (node.type == KERNLET_F32 || is_exact)
        single = kl_cast(g, value.node, KERNLET_F32);
    else if (node.range.least >= 0)
        single = kl_emit1(g, KL_OP_u64_to_odd_f32, kl_cast(g, value.node, KERNLET_U64));
    else
        single = kl_emit1(g, KL_OP_i64_to_odd_f32, kl_cast(g, value.node, KERNLET_I64));
    return kl_emit1(g, half == KERNLET_F16 ? KL_OP_f32_to_f16 : KL_OP_f32_to_bf16,
                    apply_fraction(g, single, value.fraction));
}

/* The whole part of a fixed-point value, toward zero. */
static kl_id whole_part(kl_graph *g, kl_value value)
{
    const kl_id steps = kl_cast(g, value.node, kl_promoted(kl_type_at(g, value.node)));
    const kl_int128 step_mask = ((kl_int128)1 << value.fraction) - 1;
    const kl_id floor = kl_binary(g, KL_SHR, steps, kl_whole(g, value.fraction));
    const kl_id rest = kl_binary(g, KL_AND, steps, kl_integer(g, kl_type_at(g, steps), step_mask));
    const kl_id is_negative = kl_compare_with(g, KL_LT, steps, 0);
    const kl_id was_lowered = kl_binary(g, KL_AND, is_negative, kl_cast(g, rest, KERNLET_BOOL));
    return kl_binary(g, KL_ADD, floor, kl_cast(g, was_lowered, kl_type_at(g, floor)));
}

kl_id kl_store(kl_lowering *l, kl_value value, kernlet_type type)
{
    kl_graph *g = l->graph;
    if (type == KERNLET_BOOL)
        return kl_is_true(l, value);
    if (kl_is_integer(type))
        return kl_is_fixed(value.type) ? kl_saturate(g, whole_part(g, value), type)
                                       : kl_cast(g, value.node, type);

    kl_check_truncation(l, value);
    if (kl_is_half(type))
        return to_half(g, value, type);
    if (kl_is_floating(type))
        return apply_fraction(g, kl_cast(g, value.node, type), value.fraction);

    const kernlet_type storage = kernlet_type_storage(type);
    const int32_t fraction = kl_fraction_bits(type);
    if (kl_is_floating(value.type))
        return kl_cast(g, kl_round_scaled(g, value.node, fraction), storage);
    return kl_saturate(g, kl_rescale(g, value.node, fraction - value.fraction), storage);
}

kl_value kl_convert(kl_lowering *l, kl_value value, kernlet_type type)
{
    kl_value result = kl_load(l, kl_store(l, value, type), type);
    /* A cast to a real type is a request for that type, which must not narrow or adapt later. */
    result.is_constant = value.is_constant && kl_is_integer(type);
    return result;
}

kl_id kl_is_true(kl_lowering *l, kl_value value)
{
    return kl_cast(l->graph, value.node, KERNLET_BOOL);
}

static kl_id fits_floating(kl_lowering *l, kl_value value, kernlet_type type)
{
    kl_graph *g = l->graph;
    const kl_id converted = kl_unary(g, KL_ABS, kl_convert(l, value, type).node);
    const kl_id is_finite = kl_compare_with(g, KL_LT, converted, INFINITY);
    if (!kl_is_floating(value.type))
        return is_finite;
    const kl_id magnitude = kl_unary(g, KL_ABS, value.node);
    return kl_binary(g, KL_OR, is_finite, kl_compare_with(g, KL_EQ, magnitude, INFINITY));
}

kl_id kl_fits(kl_lowering *l, kl_value value, kernlet_type type)
{
    kl_graph *g = l->graph;
    if (kl_is_floating(type))
        return fits_floating(l, value, type);
    if (type == KERNLET_BOOL)
        return kl_compare(g, KL_EQ, value.node, value.node);
    if (kl_is_fixed(type))
        kl_check_truncation(l, value);

    kl_range range = kl_type_range(type);
    const int32_t fraction = kl_fraction_bits(type), gained = fraction - value.fraction;
    if (kl_is_floating(value.type)) {
        const kl_id whole = kl_is_fixed(type) ? kl_round_scaled(g, value.node, fraction)
                                              : kl_unary(g, KL_TRUNC, value.node);
        const kl_id is_above = kl_compare(g, KL_LE, kl_like(g, whole, (double)range.least), whole);
        return kl_binary(g, KL_AND, is_above,
                         kl_compare_with(g, KL_LT, whole, (double)(range.most + 1)));
    }
    if (gained < 0)
        return kl_is_within(
            g, kl_is_fixed(type) ? kl_rescale(g, value.node, gained) : whole_part(g, value), range);
    range = (kl_range){-(-range.least >> gained), range.most >> gained};
    return kl_is_within(g, value.node, range);
}

kernlet_type kl_own_type(kl_lowering *l, kl_value value)
{
    if (value.other_format)
        KL_TYPE_FAULT(&l->source, l->offset,
                      "this mixes the formats %s and %s: cast it to one, or name the result type",
                      kl_name_of(value.type).text, kl_name_of(value.other_format).text);
    return value.type;
}

kl_domain kl_domain_of(const kl_value *operands, int32_t count)
{
    bool has_fixed = false, has_real_constant = false;
    for (int32_t i = 0; i < count; i++) {
        if (kl_is_floating(operands[i].type) && !operands[i].is_constant)
            return KL_FLOATING_POINT;
        has_fixed |= kl_is_fixed(operands[i].type);
        has_real_constant |= kl_is_real_constant(operands[i]);
    }
    return has_fixed ? KL_FIXED_POINT : has_real_constant ? KL_FLOATING_POINT : KL_INTEGERS;
}

kernlet_type kl_promoted(kernlet_type type)
{
    return kernlet_type_size(type) < 4 ? KERNLET_I32 : type;
}

kernlet_type kl_common_integer(kernlet_type a, kernlet_type b)
{
    a = kl_promoted(a);
    b = kl_promoted(b);
    if (kernlet_type_size(a) != kernlet_type_size(b))
        return kernlet_type_size(a) > kernlet_type_size(b) ? a : b;
    return kl_is_signed(a) ? b : a;
}

static bool is_unsuffixed(kl_value value) { return value.is_constant && value.type == KERNLET_F64; }

/* The floating type that the operands ask for, leaving unsuffixed constants aside. 0 for none. */
static kernlet_type demanded_type(const kl_value *operands, int32_t count, kl_meeting meeting)
{
    kernlet_type demanded = 0;
    bool has_float_constant = false, has_integer = false;
    for (int32_t i = 0; i < count; i++) {
        const kernlet_type type = kl_is_fixed(operands[i].type) ? KERNLET_F32 : operands[i].type;
        if (operands[i].is_constant)
            has_float_constant |= type == KERNLET_F32;
        else if (kl_is_integer(type))
            has_integer = true;
        else if (type == KERNLET_F64)
            return type;
        else
            demanded = !demanded || demanded == type ? type : KERNLET_F32;
    }
    if (!demanded && has_float_constant)
        demanded = KERNLET_F32;
    /* <tgmath.h> reads an integer as a double. */
    return meeting == KL_IN_FUNCTION && has_integer && demanded == KERNLET_F32 ? 0 : demanded;
}

/* Narrows an unsuffixed constant, unless that would overflow or turn it into zero. */
static bool try_narrowing(kl_lowering *l, kl_value *constant, kernlet_type type)
{
    const kl_value narrow = kl_convert(l, *constant, type);
    if (!kl_decide(l->graph, kl_emit(l->graph, KL_OP_stands_for, narrow.node, constant->node, 0)))
        return false;
    *constant = narrow;
    return true;
}

void kl_unify_floating(kl_lowering *l, kl_value *operands, int32_t count, kl_meeting meeting)
{
    kernlet_type type = demanded_type(operands, count, meeting);
    bool is_constant = true, rounds_to_half = false;
    for (int32_t i = 0; i < count; i++) {
        const kernlet_type own = operands[i].type;
        is_constant &= operands[i].is_constant;
        rounds_to_half |= meeting == KL_IN_COMPARISON && operands[i].is_rounded;
        if (kl_is_fixed(own) && kernlet_type_size(own) > 2 && type != KERNLET_F64)
            KL_TYPE_FAULT(&l->source, l->offset,
                          "%s has more digits than a float: cast it with (float) or (double), or "
                          "cast the other operand to fixed point",
                          kl_name_of(own).text);
    }

    kl_value narrowed[3];
    for (int32_t i = 0; i < count; i++) {
        narrowed[i] = operands[i];
        if (type && type != KERNLET_F64 && is_unsuffixed(operands[i]) &&
            !(rounds_to_half && try_narrowing(l, &narrowed[i], type)) &&
            !try_narrowing(l, &narrowed[i], KERNLET_F32))
            type = KERNLET_F64;
    }
    if (!type)
        type = KERNLET_F64;

    for (int32_t i = 0; i < count; i++) {
        const kl_id node = type == KERNLET_F64 ? kl_store(l, operands[i], type)
                                               : kl_store(l, narrowed[i], KERNLET_F32);
        operands[i] = (kl_value){.node = node, .type = type, .is_constant = is_constant};
    }
}
