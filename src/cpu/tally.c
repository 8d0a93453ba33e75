#include "cpu/tally.h"

#include "answer.h"
#include "base/util.h"
#include "expr/types.h"

static const kl_fold *choose_fold(const kl_cpu_code *code, kl_reducer reducer, int32_t result)
{
    const kl_folds *folds = code->isa->folds;
    const kernlet_type type = kl_result_type(code->program, result);
    if (reducer == KL_REDUCER_SEARCH || (reducer == KL_REDUCER_GREATEST && result > 0))
        return &folds->search;
    if (reducer == KL_REDUCER_GREATEST)
        return &folds->greatest[type];
    if (kernlet_type_size(type) == 8 && kl_is_fixed(code->program->results[result].declared))
        return kl_is_signed(type) ? &folds->exact_sum_i64 : &folds->exact_sum_u64;
    return &folds->sums[type];
}

void kl_tallying_choose(kl_tallying *how, const kl_cpu_code *code, const kl_reduction *reduction,
                        int64_t most_lines)
{
    const int32_t result_count = code->program->result_count;
    how->code = code;
    how->reduction = reduction;
    how->capacity = kl_round_up(most_lines, KL_GROUP);
    how->bytes = 2 * how->capacity * result_count * (int64_t)sizeof(kl_word);
    how->is_masked = reduction->reducer == KL_REDUCER_GREATEST && result_count > 1;
    how->output_count = result_count - how->is_masked;
    for (int32_t r = 0; r < result_count; r++)
        how->folds[r] = choose_fold(code, reduction->reducer, r);
}

void kl_tally_clear(const kl_tallying *how, char *tally, int64_t lines)
{
    for (int32_t r = 0; r < how->code->program->result_count; r++)
        how->code->isa->folds->clear(kl_tally_partials(how, tally, r), how->folds[r], lines);
}

void kl_tally_merge(const kl_tallying *how, char *tally, char *later, int64_t lines)
{
    for (int32_t r = 0; r < how->code->program->result_count; r++)
        how->folds[r]->merge(kl_tally_partials(how, tally, r), kl_tally_partials(how, later, r),
                             lines);
}

bool kl_tally_has_positions(const kl_tallying *how, char *tally, int64_t lines)
{
    return how->code->isa->folds->has_positions(kl_tally_partials(how, tally, how->is_masked),
                                                lines);
}

/* Answers on their way to the output's type, which move between a result's two rows of words. */
typedef struct answers {
    const kl_isa *isa;
    int64_t count;
    kl_word *data, *spare;
    int32_t size;
} answers;

static void apply(answers *all, kl_opcode opcode)
{
    const kl_lanes lanes = {(char *)all->data, KL_GROUP * all->size};
    all->isa->loops[opcode]((char *)all->spare, &lanes, &lanes, &lanes,
                            kl_divide_up(all->count, KL_GROUP));
    all->data = all->spare;
    all->spare = (kl_word *)lanes.data;
    all->size = kernlet_type_size(kl_opcodes[opcode].type);
}

static void narrow_integers(answers *all, int32_t size)
{
    if (size < all->size)
        apply(all, size == 1 ? KL_OP_u64_to_u8 : size == 2 ? KL_OP_u64_to_u16 : KL_OP_u64_to_u32);
}

static void scale_fixed(answers all, kernlet_type format)
{
    const double unit = ldexp(1, -kl_fraction_bits(format));
    for (int64_t i = 0; i < all.count; i++) {
        const kl_int128 raw = (kl_int128)((__uint128_t)all.spare[i] << 64 | all.data[i]);
        all.data[i] = kl_f64_to_bits((double)raw * unit);
    }
}

static void finish_sum(answers *all, kernlet_type type, kernlet_type declared)
{
    if (kl_is_floating(type))
        all->isa->folds->add_errors((kl_partials){all->data, all->spare}, all->count);
    else if (kl_is_fixed(declared))
        scale_fixed(*all, declared);
    if (type == KERNLET_F32)
        apply(all, KL_OP_f64_to_f32);
}

static void flip_bits(answers all, uint64_t mask)
{
    for (int64_t i = 0; i < all.count; i++)
        all.data[i] ^= mask;
}

static void finish_extreme(answers *all, bool is_reversed, kernlet_type declared)
{
    if (is_reversed)
        flip_bits(*all, kl_is_floating(declared) ? kl_f64_to_bits(-0.0) : UINT64_MAX);
    if (!kl_is_floating(declared))
        narrow_integers(all, kernlet_type_size(declared));
    else if (declared != KERNLET_F64)
        apply(all, KL_OP_f64_to_f32);
    if (kl_is_half(declared))
        apply(all, declared == KERNLET_F16 ? KL_OP_f32_to_f16 : KL_OP_f32_to_bf16);
}

/* A masked term wins only where all are equal, and there the first that is kept should. */
static void skip_masked(kl_word *positions, const kl_word *first_kept, int64_t lines)
{
    for (int64_t i = 0; i < lines; i++)
        positions[i] = (kl_word)kl_max((int64_t)positions[i], (int64_t)first_kept[i]);
}

char *kl_tally_finish(const kl_tallying *how, char *tally, int32_t result, int64_t lines,
                      int32_t *out_size)
{
    const kl_program *program = how->code->program;
    const kl_reduction *reduction = how->reduction;
    const kernlet_type declared = program->results[result].declared;
    const kl_partials partials = kl_tally_partials(how, tally, result);
    answers all = {how->code->isa, lines, partials.values, partials.extras, sizeof(kl_word)};

    if (reduction->reducer == KL_REDUCER_SEARCH) {
        all.isa->folds->report(partials, reduction, lines);
        if (reduction->report != KL_REPORT_POSITION)
            narrow_integers(&all, sizeof(bool));
    } else if (reduction->reducer == KL_REDUCER_SUM) {
        finish_sum(&all, kl_result_type(program, result), declared);
    } else if (reduction->reducer == KL_REDUCER_GREATEST && reduction->gives_position) {
        all.data = partials.extras;
        if (how->is_masked)
            skip_masked(all.data, kl_tally_partials(how, tally, 1).extras, lines);
    } else if (reduction->reducer == KL_REDUCER_GREATEST) {
        finish_extreme(&all, reduction->is_reversed, declared);
    }
    *out_size = all.size;
    return (char *)all.data;
}
