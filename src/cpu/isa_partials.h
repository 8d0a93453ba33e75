/* Part of isa_body.h: what is done to a reduction's partials, as kl_partials describes them. */
#ifndef KL_CPU_ISA_PARTIALS_H
#define KL_CPU_ISA_PARTIALS_H

#include "answer.h"
#include "base/util.h"
#include "cpu/isa_macros.h"

#include <stdlib.h>

/* ---- One partial ----------------------------------------------------------------------------- */

SPECIALISED void add_halves(kl_partials lines, int64_t i, kl_u64 low, kl_u64 high)
{
    const kl_u64 sum = lines.values[i] + low;
    lines.values[i] = sum;
    lines.extras[i] += high + (sum < low);
}

SPECIALISED void add_signed(kl_partials lines, int64_t i, kl_i64 term)
{
    add_halves(lines, i, (kl_u64)term, (kl_u64)(term >> 63));
}

SPECIALISED void add_wide(kl_partials lines, int64_t i, __int128_t term)
{
    add_halves(lines, i, (kl_u64)term, (kl_u64)(term >> 64));
}

/* Knuth's two-sum, which yields the exact error of an addition. */
SPECIALISED void add_with_error(kl_partials lines, int64_t i, double term, double error)
{
    const double before = kl_f64_from_bits(lines.values[i]);
    const double sum = before + term;
    const double taken = sum - before;
    const double lost = (before - (sum - taken)) + (term - taken);
    lines.values[i] = kl_f64_to_bits(sum);
    lines.extras[i] = kl_f64_to_bits(kl_f64_from_bits(lines.extras[i]) + lost + error);
}

SPECIALISED void add_real(kl_partials lines, int64_t i, double term)
{
    add_with_error(lines, i, term, -0.0);
}

SPECIALISED void offer_position(kl_partials lines, int64_t i, int64_t position)
{
    lines.extras[i] = (kl_word)kl_min((int64_t)lines.extras[i], position);
}

/* ---- Many partials --------------------------------------------------------------------------- */

static void clear(kl_partials lines, const kl_fold *fold, int64_t count)
{
    const uint64_t value = fold->first_value, extra = fold->first_extra;
    for (int64_t at = 0; at < count; at += KL_GROUP) {
        EACH_LANE (KL_GROUP)
            lines.values[at + i] = value;
        EACH_LANE (KL_GROUP)
            lines.extras[at + i] = extra;
    }
}

/* Once a sum has met an infinity, its errors are NaN. */
static void add_errors(kl_partials lines, int64_t count)
{
    EACH_LANE ((int)count) {
        const double error = kl_f64_from_bits(lines.extras[i]);
        lines.values[i] =
            kl_f64_to_bits(kl_f64_from_bits(lines.values[i]) + (isnan(error) ? 0 : error));
    }
}

static void report(kl_partials lines, const kl_reduction *search, int64_t count)
{
    const int kind = search->report;
    for (int64_t i = 0; i < count; i++) {
        /* One more than a position is its rank in a backward search. */
        const int64_t rank = lines.extras[i] == KL_NOWHERE ? 0 : labs((int64_t)lines.extras[i]) + 1;
        lines.values[i] = (kl_word)kl_answer(kind, true, 0, (uint64_t)rank);
    }
}

static bool has_positions(kl_partials lines, int64_t count)
{
    int64_t missing = 0;
    for (int64_t i = 0; i < count; i++)
        missing += lines.extras[i] == KL_NOWHERE;
    return missing == 0;
}

static void merge_integers(kl_partials lines, kl_partials others, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        add_halves(lines, i, others.values[i], others.extras[i]);
}

static void merge_reals(kl_partials lines, kl_partials others, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        add_with_error(lines, i, kl_f64_from_bits(others.values[i]),
                       kl_f64_from_bits(others.extras[i]));
}

static void merge_positions(kl_partials lines, kl_partials others, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        offer_position(lines, i, (int64_t)others.extras[i]);
}

/* ---- The greatest: NaN beats any number, and a tie goes to the lower position ---------------- */

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses, misc-redundant-expression): types; and NaN != NaN. */

#define BEATS(a, b) (!((a) <= (b)) & ((b) == (b)))

#define DEFINE_CONTEST(Wide)                                                                       \
    LOOSE(kl_##Wide, best_##Wide);                                                                 \
                                                                                                   \
    SPECIALISED void offer_##Wide(kl_partials lines, int64_t i, kl_##Wide value, int64_t position) \
    {                                                                                              \
        best_##Wide *best = (best_##Wide *)lines.values + i;                                       \
        const int64_t held = (int64_t)lines.extras[i];                                             \
        const kl_i64 wins = BEATS(value, *best) | (!BEATS(*best, value) & (position < held));      \
        *best = wins ? value : *best;                                                              \
        lines.extras[i] = (kl_word)(wins ? position : held);                                       \
    }                                                                                              \
                                                                                                   \
    static void merge_greatest_##Wide(kl_partials lines, kl_partials others, int64_t count)        \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++)                                                        \
            offer_##Wide(lines, i, ((best_##Wide *)others.values)[i], (int64_t)others.extras[i]);  \
    }

DEFINE_CONTEST(i64)
DEFINE_CONTEST(u64)
DEFINE_CONTEST(f64)

/* NOLINTEND(bugprone-macro-parentheses, misc-redundant-expression) */
/* clang-format on */

#endif
