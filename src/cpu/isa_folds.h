/*
 * Part of isa_body.h: defines `folds`. Each takes a few rows of up to KL_GROUP terms into lanes
 * that stay in vector registers, and only then touches the partials, which are wider and slower.
 * The lanes are the same for every instruction set, and so are a float sum's bits.
 */
#ifndef KL_CPU_ISA_FOLDS_H
#define KL_CPU_ISA_FOLDS_H

#include "base/util.h"
#include "cpu/isa_partials.h"

/* How many terms a lane takes. A float's rounding error grows with it; a byte must count them. */
enum { FLOAT_CHAIN = 16, CHAIN = 128 };

#define NEXT_ROW(x, pitch) (const void *)((const char *)(x) + (pitch))
#define NEGATIVE_INFINITY_BITS UINT64_C(0xfff0000000000000)

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses, misc-redundant-expression): types; and NaN != NaN. */
/* NOLINTBEGIN(bugprone-signed-char-misuse, cert-str34-c): kl_i8 is a number. */

/* ---- Down columns ---------------------------------------------------------------------------- */

/* Defines down_<name> from patch_<name>, which folds up to `chain` rows of up to a group. */
#define DEFINE_DOWN(name, chain)                                                                   \
    static void down_##name(kl_partials lines, const kl_terms *terms)                              \
    {                                                                                              \
        const int64_t columns = terms->columns;                                                    \
        for (int64_t row = 0; row < terms->rows; row += chain) {                                   \
            kl_terms patch = *terms;                                                               \
            patch.data += row * terms->pitch;                                                      \
            patch.rows = kl_min(terms->rows - row, chain);                                         \
            patch.position += row;                                                                 \
            for (int64_t at = 0; at < columns; at += KL_GROUP) {                                   \
                const kl_partials part = {lines.values + at, lines.extras + at};                   \
                if (columns - at >= KL_GROUP)                                                      \
                    patch_##name(part, patch, at, KL_GROUP);                                       \
                else                                                                               \
                    patch_##name(part, patch, at, (int)(columns - at));                            \
            }                                                                                      \
        }                                                                                          \
    }

/* Leaves in lanes[0] what `combine` makes of them all, as a balanced tree. */
#define HALVE(lanes, combine)                                                                      \
    UNROLLED for (int round = 1; round <= __builtin_ctz(KL_GROUP); round++)                        \
        EACH_LANE(KL_GROUP >> round)                                                               \
            lanes[i] = combine(lanes[i], lanes[i + (KL_GROUP >> round)])

/* ---- Sums ------------------------------------------------------------------------------------ */

#define PLUS(a, b) ((a) + (b))

/* A `Lane` holds the sum of `chain` terms, and a `Total` that of a group of lanes. */
#define DEFINE_SUM(name, T, Lane, Total, chain, add)                                               \
    LOOSE(T, term_##name);                                                                         \
                                                                                                   \
    SPECIALISED void patch_##name(kl_partials lines, kl_terms patch, int64_t at, int width)        \
    {                                                                                              \
        const term_##name *x = (const term_##name *)patch.data + at;                               \
        Lane lanes[KL_GROUP];                                                                      \
        EACH_LANE(width) lanes[i] = x[i];                                                          \
        for (int64_t row = 1; row < patch.rows; row++) {                                           \
            x = NEXT_ROW(x, patch.pitch);                                                          \
            EACH_LANE(width) lanes[i] += x[i];                                                     \
        }                                                                                          \
        EACH_LANE(width) add(lines, i, lanes[i]);                                                  \
    }                                                                                              \
    DEFINE_DOWN(name, chain)                                                                       \
                                                                                                   \
    SPECIALISED Total stretch_##name(const term_##name *x, int64_t count)                          \
    {                                                                                              \
        Lane lanes[KL_GROUP] = {0};                                                                \
        for (; count >= KL_GROUP; count -= KL_GROUP, x += KL_GROUP)                                \
            EACH_LANE(KL_GROUP) lanes[i] += x[i];                                                  \
        Total totals[KL_GROUP];                                                                    \
        EACH_LANE(KL_GROUP) totals[i] = lanes[i];                                                  \
        HALVE(totals, PLUS);                                                                       \
        Total rest = 0;                                                                            \
        for (; count >= 4; count -= 4, x += 4)                                                     \
            rest += ((Total)x[0] + x[2]) + ((Total)x[1] + x[3]);                                   \
        for (; count > 0; count--)                                                                 \
            rest += *x++;                                                                          \
        return totals[0] + rest;                                                                   \
    }                                                                                              \
                                                                                                   \
    static void along_##name(kl_partials lines, const kl_terms *terms)                             \
    {                                                                                              \
        const int64_t columns = terms->columns;                                                    \
        const term_##name *x = (const term_##name *)terms->data;                                   \
        for (int64_t row = 0; row < terms->rows; row++, x = NEXT_ROW(x, terms->pitch))             \
            for (int64_t at = 0; at < columns; at += chain * KL_GROUP)                             \
                add(lines, row, stretch_##name(x + at, kl_min(columns - at, chain * KL_GROUP)));   \
    }

DEFINE_SUM(sum_bool,      kl_bool, kl_u8,      kl_u16,     CHAIN,       add_signed)
DEFINE_SUM(sum_i8,        kl_i8,   kl_i16,     kl_i32,     CHAIN,       add_signed)
DEFINE_SUM(sum_u8,        kl_u8,   kl_u16,     kl_i32,     CHAIN,       add_signed)
DEFINE_SUM(sum_i16,       kl_i16,  kl_i32,     kl_i32,     CHAIN,       add_signed)
DEFINE_SUM(sum_u16,       kl_u16,  kl_i32,     kl_i32,     CHAIN,       add_signed)
DEFINE_SUM(sum_i32,       kl_i32,  kl_i64,     kl_i64,     CHAIN,       add_signed)
DEFINE_SUM(sum_u32,       kl_u32,  kl_i64,     kl_i64,     CHAIN,       add_signed)
DEFINE_SUM(sum_u64,       kl_u64,  kl_u64,     kl_u64,     CHAIN,       add_signed)
DEFINE_SUM(sum_f32,       kl_f32,  kl_f32,     kl_f32,     FLOAT_CHAIN, add_real)
DEFINE_SUM(sum_f64,       kl_f64,  kl_f64,     kl_f64,     FLOAT_CHAIN, add_real)
DEFINE_SUM(exact_sum_i64, kl_i64,  __int128_t, __int128_t, CHAIN,       add_wide)
DEFINE_SUM(exact_sum_u64, kl_u64,  __int128_t, __int128_t, CHAIN,       add_wide)

/* ---- The greatest ---------------------------------------------------------------------------- */

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define IS_MATCH(x, best) (((x) == (best)) | ((x) != (x)))

/* `Row` is an integer of T's size, so that both fill a vector alike. */
#define DEFINE_GREATEST(T, Row, Wide, least)                                                       \
    LOOSE(kl_##T, term_##T);                                                                       \
                                                                                                   \
    SPECIALISED void patch_greatest_##T(kl_partials lines, kl_terms patch, int64_t at, int width)  \
    {                                                                                              \
        const term_##T *x = (const term_##T *)patch.data + at;                                     \
        kl_##T best[KL_GROUP];                                                                     \
        Row rows[KL_GROUP];                                                                        \
        EACH_LANE(width) {                                                                         \
            best[i] = x[i];                                                                        \
            rows[i] = 0;                                                                           \
        }                                                                                          \
        for (Row row = 1; row < (Row)patch.rows; row++) {                                          \
            x = NEXT_ROW(x, patch.pitch);                                                          \
            EACH_LANE(width) {                                                                     \
                const Row wins = BEATS(x[i], best[i]);                                             \
                best[i] = wins ? x[i] : best[i];                                                   \
                rows[i] = wins ? row : rows[i];                                                    \
            }                                                                                      \
        }                                                                                          \
        EACH_LANE(width) offer_##Wide(lines, i, best[i], patch.position + (int64_t)rows[i]);       \
    }                                                                                              \
    DEFINE_DOWN(greatest_##T, CHAIN)                                                               \
                                                                                                   \
    /* The last group moves back to stay inside, here and in locate. */                            \
    SPECIALISED kl_##T top_##T(const term_##T *x, int64_t count)                                   \
    {                                                                                              \
        kl_##T best[KL_GROUP];                                                                     \
        Row has_nan[KL_GROUP];                                                                     \
        EACH_LANE(KL_GROUP) {                                                                      \
            best[i] = x[count - KL_GROUP + i];                                                     \
            has_nan[i] = best[i] != best[i] ? (Row)-1 : 0;                                         \
        }                                                                                          \
        for (; count > KL_GROUP; count -= KL_GROUP, x += KL_GROUP) {                               \
            EACH_LANE(KL_GROUP) {                                                                  \
                best[i] = LARGER(best[i], x[i]);                                                   \
                has_nan[i] |= x[i] != x[i] ? (Row)-1 : 0;                                          \
            }                                                                                      \
        }                                                                                          \
        HALVE(best, LARGER);                                                                       \
        HALVE(has_nan, PLUS);                                                                      \
        return has_nan[0] ? (kl_##T)kl_f32_from_bits(~0U) : best[0];                               \
    }                                                                                              \
                                                                                                   \
    SPECIALISED int64_t locate_##T(const term_##T *x, int64_t count, kl_##T best)                  \
    {                                                                                              \
        for (int64_t next = 0;; next += KL_GROUP) {                                                \
            const int64_t at = kl_min(next, count - KL_GROUP);                                     \
            char matches[KL_GROUP];                                                                \
            EACH_LANE(KL_GROUP) matches[i] = IS_MATCH(x[at + i], best);                            \
            const uint32_t bits = kl_pack_group(matches);                                          \
            if (bits != 0 || at == count - KL_GROUP)                                               \
                return at + __builtin_ctz(bits | 1U << (KL_GROUP - 1));                            \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void along_greatest_##T(kl_partials lines, const kl_terms *terms)                       \
    {                                                                                              \
        const int64_t columns = terms->columns;                                                    \
        const term_##T *x = (const term_##T *)terms->data;                                         \
        for (int64_t row = 0; row < terms->rows; row++, x = NEXT_ROW(x, terms->pitch)) {           \
            int64_t at = 0;                                                                        \
            if (columns < KL_GROUP) {                                                              \
                for (int64_t i = 1; i < columns; i++)                                              \
                    at = BEATS(x[i], x[at]) ? i : at;                                              \
            } else {                                                                               \
                const kl_##T best = top_##T(x, columns);                                           \
                if (BEATS(((best_##Wide *)lines.values)[row], (kl_##Wide)best))                    \
                    continue;                                                                      \
                /* Only zeros and NaNs can tie and yet differ. */                                  \
                if (!terms->reduction->gives_position && best == best && best != 0) {              \
                    offer_##Wide(lines, row, best, terms->position);                               \
                    continue;                                                                      \
                }                                                                                  \
                at = locate_##T(x, columns, best);                                                 \
            }                                                                                      \
            offer_##Wide(lines, row, x[at], terms->position + at);                                 \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static void mask_##T(char *out, const char *terms, const char *keep, int64_t count)            \
    {                                                                                              \
        EACH_LANE((int)count) {                                                                    \
            const kl_##T x = ((const term_##T *)terms)[i];                                         \
            ((term_##T *)out)[i] = keep[i] ? x : (least);                                          \
        }                                                                                          \
    }

#define ORDERED_TYPES(X)                                                                           \
    X(i8,  kl_u8,  i64, INT8_MIN)   X(u8,  kl_u8,  i64, 0)                                         \
    X(i16, kl_u16, i64, INT16_MIN)  X(u16, kl_u16, i64, 0)                                         \
    X(i32, kl_u32, i64, INT32_MIN)  X(u32, kl_u32, i64, 0)                                         \
    X(i64, kl_u64, i64, INT64_MIN)  X(u64, kl_u64, u64, 0)                                         \
    X(f32, kl_u32, f64, -INFINITY)  X(f64, kl_u64, f64, -INFINITY)
ORDERED_TYPES(DEFINE_GREATEST)

/* ---- Searches -------------------------------------------------------------------------------- */

/* An extreme searches its filter. */
SPECIALISED kl_search search_of(const kl_reduction *reduction)
{
    const kl_search first_kept = {.wanted = true};
    return reduction->reducer == KL_REDUCER_SEARCH ? reduction->search : first_kept;
}

/* Ranks the rows from the far end: the nearest match ranks highest, and 0 means none. */
SPECIALISED void patch_search(kl_partials lines, kl_terms patch, int64_t at, int width)
{
    const kl_search search = search_of(patch.reduction);
    const kl_u8 unwanted = !search.wanted;
    const kl_u8 *tests = (const kl_u8 *)patch.data + at;
    kl_u8 ranks[KL_GROUP] = {0};
    kl_u8 rank = search.backward ? 1 : (kl_u8)patch.rows;
    const kl_u8 rise = search.backward ? 1 : (kl_u8)-1;
    for (int64_t row = 0; row < patch.rows; row++, rank += rise, tests += patch.pitch)
        EACH_LANE(width) ranks[i] = kl_max_u8(ranks[i], rank & -(tests[i] ^ unwanted));
    const int64_t past = search.backward ? 1 - patch.position : patch.position + patch.rows;
    int64_t wide[KL_GROUP];
    EACH_LANE(width) wide[i] = ranks[i];
    EACH_LANE(width) offer_position(lines, i, wide[i] ? past - wide[i] : KL_NOWHERE);
}
DEFINE_DOWN(search, CHAIN)

/* NOLINTEND(bugprone-signed-char-misuse, cert-str34-c) */
/* NOLINTEND(bugprone-macro-parentheses, misc-redundant-expression) */
/* clang-format on */

static void along_search(kl_partials lines, const kl_terms *terms)
{
    const kl_search search = search_of(terms->reduction);
    const int64_t sign = search.backward ? -1 : 1;
    for (int64_t row = 0; row < terms->rows; row++) {
        const char *tests = terms->data + row * terms->pitch;
        const char *match = kl_find_test(tests, terms->columns, search);
        if (match)
            offer_position(lines, row, sign * (terms->position + (match - tests)));
    }
}

/* clang-format off */
#define SUM(name, kind) {along_##name, down_##name, merge_##kind, 0, 0, NULL}
#define GREATEST(T, Wide, least_bits)                                                              \
    {along_greatest_##T, down_greatest_##T, merge_greatest_##Wide, least_bits, KL_NOWHERE, mask_##T}

static const kl_folds folds = {
    .sums = {
        [KERNLET_BOOL] = SUM(sum_bool, integers),
        [KERNLET_I8]   = SUM(sum_i8,  integers),  [KERNLET_U8]  = SUM(sum_u8,  integers),
        [KERNLET_I16]  = SUM(sum_i16, integers),  [KERNLET_U16] = SUM(sum_u16, integers),
        [KERNLET_I32]  = SUM(sum_i32, integers),  [KERNLET_U32] = SUM(sum_u32, integers),
        [KERNLET_I64]  = SUM(sum_u64, integers),  [KERNLET_U64] = SUM(sum_u64, integers),
        [KERNLET_F32]  = SUM(sum_f32, reals),     [KERNLET_F64] = SUM(sum_f64, reals),
    },
    .exact_sum_i64 = SUM(exact_sum_i64, integers),
    .exact_sum_u64 = SUM(exact_sum_u64, integers),
    .greatest = {
        [KERNLET_BOOL] = GREATEST(u8, i64, 0),
        [KERNLET_I8]   = GREATEST(i8,  i64, INT64_MIN),  [KERNLET_U8]  = GREATEST(u8,  i64, 0),
        [KERNLET_I16]  = GREATEST(i16, i64, INT64_MIN),  [KERNLET_U16] = GREATEST(u16, i64, 0),
        [KERNLET_I32]  = GREATEST(i32, i64, INT64_MIN),  [KERNLET_U32] = GREATEST(u32, i64, 0),
        [KERNLET_I64]  = GREATEST(i64, i64, INT64_MIN),  [KERNLET_U64] = GREATEST(u64, u64, 0),
        [KERNLET_F32]  = GREATEST(f32, f64, NEGATIVE_INFINITY_BITS),
        [KERNLET_F64]  = GREATEST(f64, f64, NEGATIVE_INFINITY_BITS),
    },
    .search = {along_search, down_search, merge_positions, 0, KL_NOWHERE, NULL},
    .clear = clear,
    .add_errors = add_errors,
    .report = report,
    .has_positions = has_positions,
};
/* clang-format on */

#endif
