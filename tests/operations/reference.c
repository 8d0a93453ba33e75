#include "reference.h"

static bool is_fixed(kernlet_type type) { return kernlet_type_storage(type) != type; }

bool is_extreme(kernlet_op op) { return op >= KERNLET_OP_MIN && op <= KERNLET_OP_ARGMAX; }

kernlet_type reference_type(kernlet_op op, kernlet_type type)
{
    if (op == KERNLET_OP_ANY || op == KERNLET_OP_ALL)
        return KERNLET_BOOL;
    if (op == KERNLET_OP_SELECT || op == KERNLET_OP_MIN || op == KERNLET_OP_MAX)
        return type;
    if (op != KERNLET_OP_SUM || type <= KERNLET_I64)
        return KERNLET_I64;
    if (type <= KERNLET_U64)
        return KERNLET_U64;
    return type == KERNLET_F64 || is_fixed(type) ? KERNLET_F64 : KERNLET_F32;
}

static long double value_at(const line *of, int64_t i)
{
    return of->values[of->start + i * of->step];
}

static bool is_kept_at(const line *of, int64_t i) { return of->is_kept[of->start + i * of->step]; }

static int64_t search(kernlet_op op, const line *of)
{
    int64_t first = -1, last = -1, matches = 0, kept = 0;
    for (int64_t i = 0; i < of->length; i++) {
        kept += is_kept_at(of, i);
        if (is_kept_at(of, i) && value_at(of, i) != 0) {
            first = matches++ ? first : i;
            last = i;
        }
    }
    const int64_t answers[] = {[KERNLET_OP_FIND] = first,
                               [KERNLET_OP_FIND_LAST] = last,
                               [KERNLET_OP_ANY] = matches > 0,
                               [KERNLET_OP_ALL] = matches == kept,
                               [KERNLET_OP_COUNT] = matches};
    return answers[op];
}

static long double sum(const line *of)
{
    long double real = 0;
    __int128_t whole = 0;
    for (int64_t i = 0; i < of->length; i++) {
        const long double term = is_kept_at(of, i) ? value_at(of, i) : 0;
        if (test_is_floating(of->type))
            real += term;
        else
            whole += term < 0 ? (__int128_t)(int64_t)term : (__int128_t)(uint64_t)term;
    }
    if (is_fixed(of->type)) {
        char name[KERNLET_TYPE_NAME_SIZE];
        const long fraction = strtol(strchr(kernlet_type_name(of->type, name), 'f') + 1, NULL, 10);
        return ldexp((double)whole, -(int)fraction);
    }
    if (test_is_floating(of->type))
        return real;
    return of->type <= KERNLET_I64 ? (long double)(int64_t)whole : (long double)(uint64_t)whole;
}

/* The position, or -1. */
static int64_t extreme(const line *of, bool is_least)
{
    int64_t best = -1;
    for (int64_t i = 0; i < of->length; i++) {
        if (!is_kept_at(of, i))
            continue;
        const long double value = value_at(of, i);
        if (isnan(value))
            return i;
        if (best < 0 || (is_least ? value < value_at(of, best) : value > value_at(of, best)))
            best = i;
    }
    return best;
}

bool reference_reduce(kernlet_op op, const line *of, long double *out_value)
{
    if (!is_extreme(op)) {
        *out_value = op == KERNLET_OP_SUM ? sum(of) : search(op, of);
        return true;
    }
    const int64_t best = extreme(of, op == KERNLET_OP_MIN || op == KERNLET_OP_ARGMIN);
    if (best >= 0)
        *out_value = op == KERNLET_OP_MIN || op == KERNLET_OP_MAX ? value_at(of, best) : best;
    return best >= 0;
}
