/*
 * The folds of every instruction set that this processor runs leave the same bits. The tests of the
 * operations say whether those bits are right, but reach only the widest set.
 */
#include "cpu/isa.h"
#include "draw.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { SIDE = 160, PITCH = SIDE * sizeof(uint64_t) + 3, ROUNDS = 30 };

typedef struct tally {
    kl_word values[SIDE], extras[SIDE];
} tally;

static const kl_fold *fold_of(const kl_isa *isa, kl_reducer reducer, kernlet_type type)
{
    if (reducer == KL_REDUCER_SEARCH)
        return &isa->folds->search;
    return reducer == KL_REDUCER_SUM ? &isa->folds->sums[type] : &isa->folds->greatest[type];
}

/* Folds the terms twice, at different positions, and merges the two. */
static tally run(const kl_isa *isa, kernlet_type type, kl_terms terms, bool is_down)
{
    const kl_fold *fold = fold_of(isa, terms.reduction->reducer, type);
    tally halves[2];
    kl_partials partials[2];
    for (int i = 0; i < 2; i++, terms.position += SIDE) {
        partials[i] = (kl_partials){halves[i].values, halves[i].extras};
        isa->folds->clear(partials[i], fold, SIDE);
        (is_down ? fold->down_columns : fold->along_rows)(partials[i], &terms);
    }
    fold->merge(partials[0], partials[1], SIDE);
    return halves[0];
}

static void check_fold(kl_reducer reducer, kernlet_type type, int round)
{
    static char memory[SIDE * PITCH];
    test_random random = test_random_for((uint64_t)round * KERNLET_NUMBER + type);
    const kl_reduction reduction = {reducer, {round % 2, round % 3 == 0}, .gives_position = true};
    const kl_terms terms = {.data = memory,
                            .rows = test_random_between(&random, 1, SIDE),
                            .columns = test_random_between(&random, 1, SIDE),
                            .pitch = PITCH,
                            .reduction = &reduction};
    const size_t size = (size_t)kernlet_type_size(type);
    /* Which NaN a sum gives is not promised, so its floats are kept below 2. */
    const bool is_tamed = reducer == KL_REDUCER_SUM && kl_is_floating(type);
    for (int64_t row = 0; row < terms.rows; row++) {
        for (int64_t i = 0; i < terms.columns; i++) {
            const uint64_t bits = draw(&random, type) & ~((uint64_t)is_tamed << (8 * size - 2));
            memcpy(memory + row * PITCH + i * size, &bits, size);
        }
    }

    for (int is_down = 0; is_down < 2; is_down++) {
        const tally expected = run(&kl_isa_baseline, type, terms, is_down);
        for (int32_t rank = 0; kl_isa_at(rank) != &kl_isa_baseline; rank++) {
            const tally got = run(kl_isa_at(rank), type, terms, is_down);
            if (memcmp(&got, &expected, sizeof got) != 0)
                fail_msg("%s: reducer %d, type %d, round %d", kl_isa_at(rank)->name, reducer, type,
                         round);
        }
    }
}

static void test_instruction_sets_fold_alike(void **state)
{
    (void)state;
    if (kl_isa_at(0) == &kl_isa_baseline)
        skip();
    for (int round = 0; round < ROUNDS; round++) {
        check_fold(KL_REDUCER_SEARCH, KERNLET_BOOL, round);
        for (kernlet_type type = KERNLET_BOOL; type <= KERNLET_F64; type++) {
            if (kl_is_half(type))
                continue;
            check_fold(KL_REDUCER_SUM, type, round);
            check_fold(KL_REDUCER_GREATEST, type, round);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_instruction_sets_fold_alike)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
