/* The types and meanings of the operators. */
#include "expr/value.h"

static const struct {
    kl_family family;
    bool swaps; /* a > b is b < a. */
} binary_operators[KL_TOKEN_COUNT] = {
    [KL_TOKEN_OR] = {KL_OR, false},           [KL_TOKEN_AND] = {KL_AND, false},
    [KL_TOKEN_BIT_OR] = {KL_OR, false},       [KL_TOKEN_BIT_XOR] = {KL_XOR, false},
    [KL_TOKEN_BIT_AND] = {KL_AND, false},     [KL_TOKEN_EQUAL] = {KL_EQ, false},
    [KL_TOKEN_NOT_EQUAL] = {KL_NE, false},    [KL_TOKEN_LESS] = {KL_LT, false},
    [KL_TOKEN_LESS_EQUAL] = {KL_LE, false},   [KL_TOKEN_GREATER] = {KL_LT, true},
    [KL_TOKEN_GREATER_EQUAL] = {KL_LE, true}, [KL_TOKEN_SHIFT_LEFT] = {KL_SHL, false},
    [KL_TOKEN_SHIFT_RIGHT] = {KL_SHR, false}, [KL_TOKEN_PLUS] = {KL_ADD, false},
    [KL_TOKEN_MINUS] = {KL_SUB, false},       [KL_TOKEN_STAR] = {KL_MUL, false},
    [KL_TOKEN_SLASH] = {KL_DIV, false},       [KL_TOKEN_PERCENT] = {KL_REM, false},
};

static bool is_condition(kl_value value) { return value.type == KERNLET_BOOL || value.is_truth; }

/* The integer result of an operation through which a truncated quotient still shows. */
static kl_value integer_from(kl_value a, kl_value b, kernlet_type type)
{
    return (kl_value){.type = type,
                      .truncation = a.truncation ? a.truncation : b.truncation,
                      .is_constant = a.is_constant && b.is_constant};
}

static kl_value truth_from(kl_value a, kl_value b, kl_id node)
{
    kl_value truth = kl_truth(node);
    truth.is_constant = a.is_constant && b.is_constant;
    return truth;
}

kl_value kl_lower_prefix(kl_lowering *l, kl_token_kind token, kl_value a)
{
    kl_graph *g = l->graph;
    if (token == KL_TOKEN_NOT)
        return truth_from(a, a, kl_not(g, kl_is_true(l, a)));
    if (token == KL_TOKEN_TILDE && is_condition(a))
        return KL_REFUSE(l, "`~` of a condition is never zero: use `!`");
    if (token == KL_TOKEN_TILDE && !kl_is_integer(a.type))
        return KL_REFUSE(l, "`~` needs an integer operand, not %s", kl_name_of(a.type).text);
    if (kl_is_fixed(a.type))
        return token == KL_TOKEN_MINUS ? kl_fixed_negate(l, a) : a;

    kl_value result = a;
    result.is_rounded = false;
    if (kl_is_integer(a.type)) {
        result = integer_from(a, a, kl_promoted(a.type));
        result.node = kl_cast(g, a.node, result.type);
    }
    if (token == KL_TOKEN_MINUS)
        result.node = kl_unary(g, KL_NEG, result.node);
    if (token == KL_TOKEN_TILDE)
        result.node = kl_binary(g, KL_XOR, result.node, kl_like(g, result.node, -1));
    return result;
}

static bool is_nan_literal(const kl_graph *g, kl_value value)
{
    const kl_node *node = kl_at(g, value.node);
    return kl_is_real_constant(value) && kl_is_known(g, value.node) &&
           (node->type == KERNLET_F32 ? isnan(kl_f32_from_bits((uint32_t)node->bits))
                                      : isnan(kl_f64_from_bits(node->bits)));
}

static kl_value lower_comparison(kl_lowering *l, kl_family family, kl_value a, kl_value b)
{
    if (is_nan_literal(l->graph, a) || is_nan_literal(l->graph, b))
        return KL_REFUSE(l, "a comparison with NaN has the same answer for every value: "
                            "use isnan(x)");
    kl_value pair[] = {a, b};
    const kl_domain domain = kl_domain_of(pair, 2);
    if (domain == KL_FIXED_POINT)
        return kl_truth(kl_fixed_compare(l, family, a, b));
    if (domain == KL_FLOATING_POINT)
        kl_unify_floating(l, pair, 2, KL_IN_COMPARISON);
    return truth_from(a, b, kl_compare(l->graph, family, pair[0].node, pair[1].node));
}

static bool may_truncate(kl_graph *g, kl_id dividend, kl_id divisor)
{
    const kl_range range = kl_range_at(g, divisor);
    if (kl_is_known(g, divisor) && (range.least == 1 || range.least == -1))
        return false;
    if (!kl_is_known(g, dividend) || !kl_is_known(g, divisor))
        return true;
    const kl_id remainder = kl_binary(g, KL_REM, dividend, divisor);
    return kl_at(g, remainder)->bits != 0;
}

static kl_value lower_integer(kl_lowering *l, kl_family family, kl_value a, kl_value b)
{
    kl_graph *g = l->graph;
    const bool is_shift = family == KL_SHL || family == KL_SHR;
    kl_value result = integer_from(a, b, kl_common_integer(a.type, is_shift ? a.type : b.type));
    const kl_id x = kl_cast(g, a.node, result.type);
    const kl_id y =
        is_shift ? kl_saturate(g, b.node, KERNLET_I32) : kl_cast(g, b.node, result.type);
    if ((family == KL_DIV || family == KL_REM) && b.is_constant && kl_is_known(g, y) &&
        kl_at(g, y)->bits == 0)
        return KL_REFUSE(l, "division by zero");

    result.node = kl_binary(g, family, x, y);
    if (family == KL_DIV && may_truncate(g, x, y))
        result.truncation = l->offset;
    /* Whoever takes a quotient's remainder or its bits meant it to be an integer. */
    if (family != KL_ADD && family != KL_SUB && family != KL_MUL && family != KL_DIV)
        result.truncation = 0;
    result.is_truth = (family == KL_AND || family == KL_OR || family == KL_XOR) &&
                      is_condition(a) && is_condition(b);
    result.is_wrapping_difference = family == KL_SUB && !kl_is_signed(result.type);
    return result;
}

static kl_value lower_floating(kl_lowering *l, kl_family family, kl_value a, kl_value b)
{
    kl_graph *g = l->graph;
    kl_value pair[] = {a, b};
    kl_unify_floating(l, pair, 2, KL_IN_ARITHMETIC);
    kl_value result = pair[0];
    result.is_rational = a.is_rational && b.is_rational;

    const kl_node divisor = *kl_at(g, pair[1].node);
    if (l->is_fast && family == KL_DIV && divisor.opcode == KL_OP_sqrt_f32) {
        const kl_id inverse = kl_emit1(g, KL_OP_rsqrt_f32, divisor.operands[0]);
        const bool is_one = result.node == kl_like(g, inverse, 1);
        result.node = is_one ? inverse : kl_binary(g, KL_MUL, result.node, inverse);
    } else {
        result.node = kl_binary(g, family, result.node, pair[1].node);
    }
    return result;
}

static kl_value refuse_non_integer(kl_lowering *l, kl_token_kind token, kernlet_type type)
{
    const char *advice = token == KL_TOKEN_BIT_XOR   ? "for a power, write pow(x, y) or x*x"
                         : token == KL_TOKEN_BIT_AND ? "to join conditions, write `&&`"
                         : token == KL_TOKEN_BIT_OR  ? "to join conditions, write `||`"
                         : token != KL_TOKEN_PERCENT ? "multiply or divide, or use bitcast()"
                         : kl_is_fixed(type)         ? "write x - y*floor(x/y), or use frac(x)"
                                                     : "write fmod(x, y)";
    return KL_REFUSE(l, "`%s` needs integer operands, not %s: %s", kl_punctuators[token].spelling,
                     kl_name_of(type).text, advice);
}

kl_value kl_lower_binary(kl_lowering *l, kl_token_kind token, kl_value a, kl_value b)
{
    const kl_family family = binary_operators[token].family;
    if (token == KL_TOKEN_OR || token == KL_TOKEN_AND) {
        const kl_id left = kl_is_true(l, a), right = kl_is_true(l, b);
        return truth_from(a, b, kl_binary(l->graph, family, left, right));
    }
    if ((a.is_rational && kl_is_integer(b.type)) || (b.is_rational && kl_is_integer(a.type)))
        return KL_REFUSE(l, "a rational beside an integer: `//` joins two integer literals only, "
                            "and 7//2 is 3.5; use floor(a / b) or `/` to divide, make the integer "
                            "floating, or use /* */ for a comment");
    if (kl_is_comparison(kl_punctuators[token].precedence))
        return binary_operators[token].swaps ? lower_comparison(l, family, b, a)
                                             : lower_comparison(l, family, a, b);

    const kl_domain domain = kl_domain_of((kl_value[]){a, b}, 2);
    if (domain == KL_INTEGERS)
        return lower_integer(l, family, a, b);
    if (family != KL_ADD && family != KL_SUB && family != KL_MUL && family != KL_DIV)
        return refuse_non_integer(l, token, kl_is_integer(a.type) ? b.type : a.type);
    return domain == KL_FIXED_POINT ? kl_fixed_binary(l, family, a, b)
                                    : lower_floating(l, family, a, b);
}

kl_value kl_lower_choice(kl_lowering *l, kl_value condition, kl_value a, kl_value b)
{
    kl_graph *g = l->graph;
    const kl_id truth = kl_is_true(l, condition);
    kl_value pair[] = {a, b};
    const kl_domain domain = kl_domain_of(pair, 2);
    if (domain == KL_FIXED_POINT)
        return kl_fixed_select(l, truth, a, b);

    if (domain == KL_FLOATING_POINT) {
        kl_unify_floating(l, pair, 2, KL_IN_ARITHMETIC);
    } else {
        pair[0] = integer_from(a, b, kl_common_integer(a.type, b.type));
        pair[0].is_truth = is_condition(a) && is_condition(b);
        pair[0].node = kl_cast(g, a.node, pair[0].type);
        pair[1].node = kl_cast(g, b.node, pair[0].type);
    }
    pair[0].node = kl_select(g, truth, pair[0].node, pair[1].node);
    pair[0].is_constant &= condition.is_constant;
    return pair[0];
}

static bool may_be_negative(kl_graph *g, kl_value value)
{
    return kl_is_signed(value.type) &&
           (!value.is_constant || kl_decide(g, kl_compare_with(g, KL_LT, value.node, 0)));
}

kl_value kl_lower_extreme(kl_lowering *l, kl_family family, kl_value a, kl_value b)
{
    const kl_domain domain = kl_domain_of((kl_value[]){a, b}, 2);
    if (domain == KL_FIXED_POINT)
        return kl_fixed_binary(l, family, a, b);
    if (domain == KL_FLOATING_POINT)
        return lower_floating(l, family, a, b);

    kl_value result = integer_from(a, b, kl_common_integer(a.type, b.type));
    /* The smaller of a signed and an unsigned integer always fits the signed type. */
    if (family == KL_MIN && !kl_is_signed(result.type) &&
        (may_be_negative(l->graph, a) || may_be_negative(l->graph, b)))
        result.type = kl_integer_type(true, kernlet_type_size(result.type));
    result.node = kl_extreme(l->graph, family, a.node, b.node, result.type);
    return result;
}
