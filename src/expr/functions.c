#include "expr/functions.h"

#include "expr/program.h"

#include <float.h>

/* ---- Real functions -------------------------------------------------------------------------- */

/* Brings the first `count` arguments to one floating type, and returns the first. */
static kl_value unify(kl_lowering *l, kl_call *call, int32_t count)
{
    kl_unify_floating(l, call->arguments, count, KL_IN_FUNCTION);
    return call->arguments[0];
}

static kl_id apply(kl_lowering *l, const kl_call *call)
{
    const kl_value *arguments = call->arguments;
    const bool is_double = arguments[0].type == KERNLET_F64;
    return kl_emit(l->graph, is_double ? call->function->f64 : call->function->f32,
                   arguments[0].node, arguments[1].node, arguments[2].node);
}

static kl_value with_node(kl_value value, kl_id node)
{
    value.node = node;
    return value;
}

/* A result of another type, which is a constant if `from` is. */
static kl_value typed(kl_value from, kernlet_type type, kl_id node)
{
    return (kl_value){.node = node, .type = type, .is_constant = from.is_constant};
}

static kl_id is_nan(kl_graph *g, kl_id a) { return kl_compare(g, KL_NE, a, a); }

/* The GPU's fast pow goes through a logarithm, so it is given no negative base that is valid. */
static kl_id fast_pow(kl_graph *g, kl_id base, kl_id exponent)
{
    const kl_id is_whole = kl_compare(g, KL_EQ, kl_unary(g, KL_TRUNC, exponent), exponent);
    const kl_id half = kl_binary(g, KL_MUL, exponent, kl_like(g, exponent, 0.5));
    const kl_id is_uneven = kl_compare(g, KL_NE, kl_unary(g, KL_TRUNC, half), half);
    const kl_id is_odd = kl_binary(g, KL_AND, is_whole, is_uneven);
    const kl_id is_zero = kl_compare_with(g, KL_EQ, exponent, 0);

    const kl_id safe_base = kl_select(g, is_whole, kl_unary(g, KL_ABS, base), base);
    kl_id power = kl_emit(g, KL_OP_pow_f32, safe_base, exponent, 0);
    power = kl_select(g, is_odd, kl_binary(g, KL_COPYSIGN, power, base), power);
    return kl_select(g, is_zero, kl_like(g, power, 1), power);
}

static kl_id lower_pow(kl_lowering *l, const kl_call *call)
{
    kl_graph *g = l->graph;
    const kl_id base = call->arguments[0].node, exponent = call->arguments[1].node;
    if (exponent == kl_like(g, exponent, 1))
        return base;
    if (exponent == kl_like(g, exponent, 2))
        return kl_binary(g, KL_MUL, base, base);
    if (!l->is_fast || kl_type_at(g, base) != KERNLET_F32)
        return apply(l, call);

    const kl_id square = kl_binary(g, KL_MUL, base, base);
    if (exponent == kl_like(g, exponent, 3))
        return kl_binary(g, KL_MUL, square, base);
    if (exponent == kl_like(g, exponent, 4))
        return kl_binary(g, KL_MUL, square, square);
    return fast_pow(g, base, exponent);
}

static kl_value lower_real(kl_lowering *l, kl_call *call)
{
    const kl_opcode opcode = call->function->f32;
    if (opcode == KL_OP_hypot_f32 && kl_domain_of(call->arguments, 2) == KL_FIXED_POINT)
        return kl_fixed_hypot(l, call->arguments[0], call->arguments[1]);
    const kl_value first = unify(l, call, call->count);
    return with_node(first, opcode == KL_OP_pow_f32 ? lower_pow(l, call) : apply(l, call));
}

static kl_value lower_frac(kl_lowering *l, kl_call *call)
{
    const kl_value a = unify(l, call, 1);
    return with_node(a, kl_binary(l->graph, KL_SUB, a.node, kl_unary(l->graph, KL_FLOOR, a.node)));
}

static kl_value lower_fdim(kl_lowering *l, kl_call *call)
{
    kl_graph *g = l->graph;
    const kl_value a = unify(l, call, 2);
    const kl_id b = call->arguments[1].node;
    const kl_id is_none = kl_compare(g, KL_LE, a.node, b), excess = kl_binary(g, KL_SUB, a.node, b);
    return with_node(a, kl_select(g, is_none, kl_like(g, b, 0), excess));
}

static kl_value lower_ldexp(kl_lowering *l, kl_call *call)
{
    kl_value *exponent = &call->arguments[1];
    const kl_id count = kl_is_integer(exponent->type)
                            ? kl_saturate(l->graph, exponent->node, KERNLET_I32)
                            : kl_store(l, *exponent, KERNLET_I32);
    kl_value a = unify(l, call, 1);
    a.is_constant &= exponent->is_constant;
    exponent->node = count;
    return with_node(a, apply(l, call));
}

static kl_value lower_to_long(kl_lowering *l, kl_call *call)
{
    const kl_value a = unify(l, call, 1);
    return typed(a, KERNLET_I64, kl_cast(l->graph, apply(l, call), KERNLET_I64));
}

static kl_value lower_ilogb(kl_lowering *l, kl_call *call)
{
    kl_graph *g = l->graph;
    const kl_value a = unify(l, call, 1);
    const kl_id exponent = kl_cast(g, apply(l, call), KERNLET_I32), least = kl_whole(g, INT32_MIN);
    return typed(a, KERNLET_I32, kl_select(g, is_nan(g, a.node), least, exponent));
}

/* ---- Tests of real numbers ------------------------------------------------------------------- */

enum { IS_NAN, IS_INFINITE, IS_FINITE, IS_NORMAL, SIGN_BIT, CLASS };

static kl_id is_below_normal(kl_graph *g, kl_id magnitude)
{
    const bool is_double = kl_type_at(g, magnitude) == KERNLET_F64;
    return kl_compare_with(g, KL_LT, magnitude, is_double ? DBL_MIN : FLT_MIN);
}

static kl_id bits_of(kl_graph *g, kl_id real)
{
    const bool is_double = kl_type_at(g, real) == KERNLET_F64;
    return kl_emit1(g, is_double ? KL_OP_f64_to_bits : KL_OP_f32_to_bits, real);
}

static kl_id class_of(kl_graph *g, kl_id magnitude)
{
    const kl_id tests[] = {is_below_normal(g, magnitude), kl_compare_with(g, KL_EQ, magnitude, 0),
                           kl_compare_with(g, KL_EQ, magnitude, INFINITY), is_nan(g, magnitude)};
    const int32_t classes[] = {FP_SUBNORMAL, FP_ZERO, FP_INFINITE, FP_NAN};
    kl_id result = kl_whole(g, FP_NORMAL);
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        result = kl_select(g, tests[i], kl_whole(g, classes[i]), result);
    return result;
}

static kl_id test_of(kl_graph *g, int32_t variant, kl_id a)
{
    if (variant == IS_NAN)
        return is_nan(g, a);
    if (variant == SIGN_BIT) {
        const kernlet_type word = kl_integer_type(true, kernlet_type_size(kl_type_at(g, a)));
        return kl_compare_with(g, KL_LT, kl_cast(g, bits_of(g, a), word), 0);
    }
    const kl_id magnitude = kl_unary(g, KL_ABS, a);
    if (variant == CLASS)
        return class_of(g, magnitude);
    const kl_id test =
        kl_compare_with(g, variant == IS_INFINITE ? KL_EQ : KL_LT, magnitude, INFINITY);
    return variant == IS_NORMAL
               ? kl_binary(g, KL_AND, test, kl_not(g, is_below_normal(g, magnitude)))
               : test;
}

static kl_value lower_test(kl_lowering *l, kl_call *call)
{
    const int32_t variant = call->function->variant;
    const kl_value a = unify(l, call, 1);
    return typed(a, variant == CLASS ? KERNLET_I32 : KERNLET_BOOL,
                 test_of(l->graph, variant, a.node));
}

static kl_value lower_comparison(kl_lowering *l, kl_call *call)
{
    return kl_lower_binary(l, (kl_token_kind)call->function->variant, call->arguments[0],
                           call->arguments[1]);
}

static kl_value lower_islessgreater(kl_lowering *l, kl_call *call)
{
    const kl_value a = call->arguments[0], b = call->arguments[1];
    const kl_value is_less = kl_lower_binary(l, KL_TOKEN_LESS, a, b);
    return kl_lower_binary(l, KL_TOKEN_OR, is_less, kl_lower_binary(l, KL_TOKEN_GREATER, a, b));
}

static kl_value lower_isunordered(kl_lowering *l, kl_call *call)
{
    kl_graph *g = l->graph;
    const kl_value a = unify(l, call, 2);
    const kl_id first = is_nan(g, a.node), second = is_nan(g, call->arguments[1].node);
    return typed(a, KERNLET_BOOL, kl_binary(g, KL_OR, first, second));
}

/* ---- Functions of every type ----------------------------------------------------------------- */

static kl_value lower_abs(kl_lowering *l, kl_call *call)
{
    if (!kl_is_integer(call->arguments[0].type))
        return lower_real(l, call);
    const kl_value a = kl_lower_prefix(l, KL_TOKEN_PLUS, call->arguments[0]);
    return with_node(a, kl_unary(l->graph, KL_ABS, a.node));
}

static kl_value lower_extreme(kl_lowering *l, kl_call *call)
{
    return kl_lower_extreme(l, (kl_family)call->function->variant, call->arguments[0],
                            call->arguments[1]);
}

static kl_value lower_clamp(kl_lowering *l, kl_call *call)
{
    kl_value *arguments = call->arguments;
    /* All three meet at once, or a constant beside an integer would force a double on the third. */
    if (kl_domain_of(arguments, 3) == KL_FLOATING_POINT)
        kl_unify_floating(l, arguments, 3, KL_IN_ARITHMETIC);
    const kl_value raised = kl_lower_extreme(l, KL_MAX, arguments[0], arguments[1]);
    return kl_lower_extreme(l, KL_MIN, raised, arguments[2]);
}

static kl_value lower_fits(kl_lowering *l, kl_call *call)
{
    return typed(call->arguments[0], KERNLET_BOOL, kl_fits(l, call->arguments[0], call->type));
}

static kl_value lower_bitcast(kl_lowering *l, kl_call *call)
{
    kl_graph *g = l->graph;
    const kernlet_type from = kl_own_type(l, call->arguments[0]), to = kl_machine_type(call->type);
    const int32_t size = kernlet_type_size(to);
    if (kernlet_type_size(from) != size)
        return KL_REFUSE(l, "bitcast needs types of one size, but %s has %d bits and %s has %d",
                         kl_name_of(call->type).text, 8 * size, kl_name_of(from).text,
                         8 * kernlet_type_size(from));

    kl_id bits = kl_store(l, call->arguments[0], from);
    if (kl_is_floating(kl_type_at(g, bits)))
        bits = bits_of(g, bits);
    if (kl_is_floating(to))
        bits = kl_emit1(g, to == KERNLET_F64 ? KL_OP_f64_from_bits : KL_OP_f32_from_bits,
                        kl_cast(g, bits, kl_integer_type(false, size)));
    return kl_load(l, kl_cast(g, bits, to), call->type);
}

/* ---- Functions of integers ------------------------------------------------------------------- */

enum { POPCOUNT, LEADING_ZEROS, TRAILING_ZEROS };

static kl_value lower_bit_count(kl_lowering *l, kl_call *call)
{
    kl_graph *g = l->graph;
    const kl_value a = call->arguments[0];
    if (!kl_is_integer(a.type))
        return KL_REFUSE(l, "%s needs an integer, not %s: use bitcast() for its bits",
                         call->function->name, kl_name_of(a.type).text);

    const int32_t size = kernlet_type_size(a.type), variant = call->function->variant;
    kl_id bits = kl_cast(g, a.node, kl_integer_type(false, size));
    if (variant == TRAILING_ZEROS) {
        const kl_id zeros = kl_binary(g, KL_XOR, bits, kl_like(g, bits, -1));
        bits = kl_binary(g, KL_AND, zeros, kl_binary(g, KL_SUB, bits, kl_like(g, bits, 1)));
    }
    bits = kl_cast(g, bits, size == 8 ? KERNLET_U64 : KERNLET_U32);
    if (variant != LEADING_ZEROS)
        return typed(a, KERNLET_I32,
                     kl_emit1(g, size == 8 ? KL_OP_popcount_u64 : KL_OP_popcount_u32, bits));
    const kl_id count = kl_emit1(g, size == 8 ? KL_OP_clz_u64 : KL_OP_clz_u32, bits);
    return typed(a, KERNLET_I32,
                 kl_binary(g, KL_SUB, count, kl_whole(g, size < 4 ? 32 - 8 * size : 0)));
}

static kl_value lower_index(kl_lowering *l, kl_call *call)
{
    kl_graph *g = l->graph;
    int32_t axis = KL_FLAT_INDEX;
    if (call->count) {
        const kl_value a = call->arguments[0];
        const kl_int128 value = kl_range_at(g, a.node).least;
        if (!kl_is_integer(a.type) || !kl_is_known(g, a.node) || value < 0 ||
            value >= KERNLET_MAX_RANK)
            return KL_REFUSE(l, "index() needs an axis that is an integer constant from 0 to %d",
                             KERNLET_MAX_RANK - 1);
        axis = (int32_t)value;
    }
    const kl_id index = kl_input_leaf(g, KERNLET_I64, -1, axis);
    return kl_load(l, kl_bound(g, index, (kl_range){0, INT64_MAX}), KERNLET_I64);
}

/* ---- The table ------------------------------------------------------------------------------- */

#define FLOATING(op) .f32 = KL_OP_##op##_f32, .f64 = KL_OP_##op##_f64, .has_float_form = true
#define LIBRARY_ROW(X, op, count, ...) {#op, lower_real, .arity = (count), FLOATING(op)},

const kl_function kl_functions[] = {
    {"abs", lower_abs, kl_fixed_abs, 1, .f32 = KL_OP_abs_f32, .f64 = KL_OP_abs_f64},
    {"min", lower_extreme, .arity = 2, .variant = KL_MIN},
    {"max", lower_extreme, .arity = 2, .variant = KL_MAX},
    {"clamp", lower_clamp, .arity = 3},
    {"sqrt", lower_real, kl_fixed_sqrt, 1, FLOATING(sqrt)},
    {"floor", lower_real, kl_fixed_floor, 1, FLOATING(floor)},
    {"ceil", lower_real, kl_fixed_ceil, 1, FLOATING(ceil)},
    {"frac", lower_frac, kl_fixed_frac, .arity = 1},
    {"rsqrt", lower_real, .arity = 1, FLOATING(rsqrt)},
    {"fabs", lower_real, .arity = 1, FLOATING(abs)},
    {"trunc", lower_real, .arity = 1, FLOATING(trunc)},
    {"round", lower_real, .arity = 1, FLOATING(round)},
    {"rint", lower_real, .arity = 1, FLOATING(rint)},
    {"nearbyint", lower_real, .arity = 1, FLOATING(rint)},
    {"fmin", lower_real, .arity = 2, FLOATING(fmin)},
    {"fmax", lower_real, .arity = 2, FLOATING(fmax)},
    {"copysign", lower_real, .arity = 2, FLOATING(copysign)},
    {"fma", lower_real, .arity = 3, FLOATING(fma)},
    {"fdim", lower_fdim, .arity = 2, .has_float_form = true},
    {"ldexp", lower_ldexp, .arity = 2, FLOATING(ldexp)},
    {"scalbn", lower_ldexp, .arity = 2, FLOATING(ldexp)},
    {"scalbln", lower_ldexp, .arity = 2, FLOATING(ldexp)},
    {"lrint", lower_to_long, .arity = 1, FLOATING(rint)},
    {"llrint", lower_to_long, .arity = 1, FLOATING(rint)},
    {"lround", lower_to_long, .arity = 1, FLOATING(round)},
    {"llround", lower_to_long, .arity = 1, FLOATING(round)},
    {"ilogb", lower_ilogb, .arity = 1, FLOATING(logb)},
    {"isnan", lower_test, .arity = 1, .variant = IS_NAN},
    {"isinf", lower_test, .arity = 1, .variant = IS_INFINITE},
    {"isfinite", lower_test, .arity = 1, .variant = IS_FINITE},
    {"isnormal", lower_test, .arity = 1, .variant = IS_NORMAL},
    {"signbit", lower_test, .arity = 1, .variant = SIGN_BIT},
    {"fpclassify", lower_test, .arity = 1, .variant = CLASS},
    {"isless", lower_comparison, .arity = 2, .variant = KL_TOKEN_LESS},
    {"islessequal", lower_comparison, .arity = 2, .variant = KL_TOKEN_LESS_EQUAL},
    {"isgreater", lower_comparison, .arity = 2, .variant = KL_TOKEN_GREATER},
    {"isgreaterequal", lower_comparison, .arity = 2, .variant = KL_TOKEN_GREATER_EQUAL},
    {"islessgreater", lower_islessgreater, .arity = 2},
    {"isunordered", lower_isunordered, .arity = 2},
    {"popcount", lower_bit_count, .arity = 1, .variant = POPCOUNT},
    {"clz", lower_bit_count, .arity = 1, .variant = LEADING_ZEROS},
    {"ctz", lower_bit_count, .arity = 1, .variant = TRAILING_ZEROS},
    {"bitcast", lower_bitcast, .arity = 1, .takes_type = true},
    {"fits", lower_fits, .arity = 1, .takes_type = true},
    {"index", lower_index, .arity = 1, .is_optional = true},
    KL_MATH_FUNCTIONS(LIBRARY_ROW, ){0}};

static const kl_function *find_exactly(kl_word name)
{
    for (const kl_function *function = kl_functions; function->name; function++)
        if (kl_word_is(name, function->name))
            return function;
    return NULL;
}

const kl_function *kl_find_function(kl_word name, bool *out_is_float_form)
{
    const kl_function *function = find_exactly(name);
    *out_is_float_form = !function;
    if (function || name.start[name.length - 1] != 'f')
        return function;
    function = find_exactly((kl_word){name.start, name.length - 1});
    return function && function->has_float_form ? function : NULL;
}

/* As a C prototype would. An exponent of ldexpf() stays an integer. */
static void convert_to_float(kl_lowering *l, kl_call *call)
{
    const int32_t count = call->function->lower == lower_ldexp ? 1 : call->count;
    for (kl_value *argument = call->arguments; argument < call->arguments + count; argument++) {
        if (kl_is_fixed(argument->type))
            kl_unify_floating(l, argument, 1, KL_IN_FUNCTION);
        const kernlet_type type = kl_is_half(argument->type) ? argument->type : KERNLET_F32;
        *argument = typed(*argument, type, kl_store(l, *argument, KERNLET_F32));
    }
}

kl_value kl_lower_call(kl_lowering *l, kl_call call, bool is_float_form)
{
    const kl_function *function = call.function;
    if (function->f32 == KL_OP_abs_f32 && call.arguments[0].is_wrapping_difference)
        return KL_REFUSE(l, "this unsigned difference wraps rather than turning negative: cast to "
                            "a signed type, or use max(a,b) - min(a,b)");
    if (is_float_form)
        convert_to_float(l, &call);
    if (function->lower_fixed && kl_is_fixed(call.arguments[0].type))
        return function->lower_fixed(l, call.arguments[0]);
    return function->lower(l, &call);
}
