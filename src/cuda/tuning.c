#include "cuda/tuning.h"

#include "base/util.h"

typedef struct variant_tuning {
    int32_t threads;
    int32_t min_blocks;
    int32_t bytes_in_flight; /* That one thread should load at once. */
    int32_t max_unroll;
} variant_tuning;

static const variant_tuning variant_tunings[KL_FAMILY_COUNT][KL_VARIANT_COUNT] = {
    [KL_FAMILY_SEARCH] =
        {
            [KL_VARIANT_FLAT] = {256, 1, 64, 4},
            [KL_VARIANT_ROWS] = {256, 1, 64, 4},
            [KL_VARIANT_TILED] = {256, 1, 64, 2},
            [KL_VARIANT_GENERAL] = {256, 1, 32, 4},
        },
    [KL_FAMILY_MAP] =
        {
            [KL_VARIANT_FLAT] = {256, 1, 32, 2},
            [KL_VARIANT_ROWS] = {256, 1, 64, 2},
            [KL_VARIANT_TILED] = {256, 1, 64, 2},
            [KL_VARIANT_GENERAL] = {256, 1, 32, 4},
        },
};

/* The last row serves every card that has none of its own. */
static const kl_tuning tunings[] = {
    {90, 8, 264, 512, 16, 2500, 128},
    {0, 4, 128, 256, 16, 2500, 128},
};

enum {
    VECTOR_BYTES = 16,
    INLINED_COST = 700 /* Instructions. Compile time grows with them, and speed no longer does. */
};

/*
 * The narrowest array should fill a vector. But a warp's accesses stay adjacent only while no chunk
 * outgrows one: stores suffer at once, while the L1 cache bears loads of two.
 */
static int32_t width_for(const kl_program *program, kl_family family)
{
    int64_t narrowest = 8;
    int64_t width = VECTOR_BYTES;
    for (int32_t i = 0; i < program->input_count; i++) {
        const int64_t size = kernlet_type_size(program->inputs[i].type);
        narrowest = kl_min(narrowest, size);
        width = kl_min(width, VECTOR_BYTES / size * 2);
    }
    for (int32_t i = 0; family == KL_FAMILY_MAP && i < program->result_count; i++) {
        const int64_t size = kernlet_type_size(program->results[i].declared);
        narrowest = kl_min(narrowest, size);
        width = kl_min(width, VECTOR_BYTES / size);
    }
    /* A chunk is at least a word. */
    return (int32_t)kl_max(kl_min(width, VECTOR_BYTES / narrowest), 4 / narrowest);
}

kl_geometry kl_geometry_for(const kl_program *program, kl_family family, kl_variant variant)
{
    const variant_tuning *tuning = &variant_tunings[family == KL_FAMILY_MAP][variant];
    const int32_t width = variant == KL_VARIANT_GENERAL ? 1 : width_for(program, family);

    int64_t chunk_bytes = 0;
    for (int32_t i = 0; i < program->input_count; i++)
        chunk_bytes += (int64_t)width * kernlet_type_size(program->inputs[i].type);
    int64_t chunk_cost = 0;
    for (int32_t i = 0; i < program->instruction_count; i++)
        chunk_cost += (int64_t)width * kl_opcodes[program->instructions[i].opcode].cost;

    int32_t unroll = tuning->max_unroll;
    while (unroll > 1 && (unroll / 2 * chunk_bytes >= tuning->bytes_in_flight ||
                          unroll * chunk_cost > INLINED_COST))
        unroll /= 2;
    return (kl_geometry){.threads = tuning->threads,
                         .min_blocks = tuning->min_blocks,
                         .width = width,
                         .unroll = unroll,
                         .is_inlined = chunk_cost <= INLINED_COST};
}

const kl_tuning *kl_tuning_for(int32_t arch)
{
    const kl_tuning *tuning = tunings;
    while (tuning->arch != arch && tuning->arch != 0)
        tuning++;
    return tuning;
}
