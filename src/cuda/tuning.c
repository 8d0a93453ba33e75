#include "cuda/tuning.h"

#include "base/util.h"
#include "expr/types.h"

typedef struct variant_tuning {
    int32_t threads;
    int32_t min_blocks;
    int32_t bytes_in_flight; /* That one thread should load at once. */
    int32_t max_unroll;
} variant_tuning;

/* clang-format off */
#define REDUCTION                                                                                  \
    {                                                                                              \
        [KL_VARIANT_FLAT]    = {256, 4, 64, 4},                                                    \
        [KL_VARIANT_ROWS]    = {128, 8, 64, 4},                                                    \
        [KL_VARIANT_TILED]   = {128, 6, 64, 4},                                                    \
        [KL_VARIANT_GENERAL] = {256, 1, 32, 4},                                                    \
        [KL_VARIANT_ALONG]   = {128, 7, 64, 4},                                                    \
        [KL_VARIANT_ACROSS]  = {256, 3, 64, 8},                                                    \
        [KL_VARIANT_PAIRS]   = {256, 2, 160, 4},                                                   \
    }

static const variant_tuning variant_tunings[KL_FAMILY_COUNT][KL_VARIANT_COUNT] = {
    [KL_FAMILY_SEARCH] = REDUCTION,
    [KL_FAMILY_COUNT_MATCHES] = REDUCTION,
    [KL_FAMILY_SUM] = REDUCTION,
    [KL_FAMILY_GREATEST] = REDUCTION,
    [KL_FAMILY_MAP] = {
        [KL_VARIANT_FLAT]    = {256, 1, 32, 2},
        [KL_VARIANT_ROWS]    = {128, 10, 64, 2},
        [KL_VARIANT_TILED]   = {128, 8, 64, 2},
        [KL_VARIANT_GENERAL] = {256, 1, 32, 4},
    },
    [KL_FAMILY_SELECT] = {
        [KL_VARIANT_FLAT]    = {256, 4, 96, 8},
        [KL_VARIANT_ROWS]    = {256, 4, 64, 4},
        [KL_VARIANT_GENERAL] = {256, 1, 32, 4},
    },
};
/* clang-format on */

const char *const kl_variant_names[KL_VARIANT_COUNT] = {
    [KL_VARIANT_FLAT] = "flat",       [KL_VARIANT_ROWS] = "rows",   [KL_VARIANT_TILED] = "tiled",
    [KL_VARIANT_GENERAL] = "general", [KL_VARIANT_ALONG] = "along", [KL_VARIANT_ACROSS] = "across",
    [KL_VARIANT_PAIRS] = "pairs",
};

bool kl_has_variant(kl_family family, kl_variant variant)
{
    return variant_tunings[family][variant].threads > 0;
}

/* The last row serves every card that has none of its own. */
static const kl_tuning tunings[] = {
    {90, 1024, 2048, 64, 16, 2500, 128},
    {0, 1024, 1024, 64, 16, 2500, 128},
};

enum {
    MASK_BITS = 64,
    MAX_STAGED = 16,
    MAX_LINES = 8,     /* For which a thread has registers, as each needs a reducer. */
    INLINED_COST = 700 /* Instructions. Compile time grows with them, and speed no longer does. */
};

/*
 * The narrowest array should fill a vector. But a warp's accesses stay adjacent only while no chunk
 * outgrows one: stores suffer at once, while the L1 cache bears loads of two.
 */
static int32_t width_for(const kl_program *program, kl_family family)
{
    int64_t narrowest = 8;
    int64_t width = KL_VECTOR_BYTES;
    for (int32_t i = 0; i < program->input_count; i++) {
        const int64_t size = kernlet_type_size(program->inputs[i].type);
        narrowest = kl_min(narrowest, size);
        width = kl_min(width, KL_VECTOR_BYTES / size * 2);
    }
    for (int32_t i = 0; family == KL_FAMILY_MAP && i < program->result_count; i++) {
        const int64_t size = kernlet_type_size(program->results[i].declared);
        narrowest = kl_min(narrowest, size);
        width = kl_min(width, KL_VECTOR_BYTES / size);
    }
    /* A chunk is at least a word. */
    return (int32_t)kl_max(kl_min(width, KL_VECTOR_BYTES / narrowest), 4 / narrowest);
}

bool kl_sums_floats(const kl_program *program, kl_family family)
{
    bool sums_floats = false;
    for (int32_t i = 0; family == KL_FAMILY_SUM && i < program->result_count; i++)
        sums_floats |= kl_is_floating(program->results[i].declared);
    return sums_floats;
}

/* A selection packs a whole tile's values, or their places in the tile, into shared memory. */
static void make_room_for_picks(const kl_program *program, kl_geometry *geometry)
{
    int64_t pick_bytes = 0;
    for (int32_t i = 0; i < kl_value_count(program, KL_FAMILY_SELECT); i++)
        pick_bytes += kernlet_type_size(program->results[i].declared);
    while (geometry->width * geometry->unroll > MASK_BITS ||
           kl_tile_of(geometry) * kl_max(pick_bytes, sizeof(uint16_t)) > KL_SHARED_BYTES) {
        if (geometry->unroll > 1)
            geometry->unroll /= 2;
        else if (geometry->threads > KL_WARP)
            geometry->threads /= 2;
        else
            geometry->width /= 2;
    }
}

kl_geometry kl_geometry_for(const kl_program *program, kl_family family, kl_variant variant)
{
    if (!kl_has_variant(family, variant))
        return (kl_geometry){0};
    const variant_tuning *tuning = &variant_tunings[family][variant];
    int32_t width = variant == KL_VARIANT_GENERAL ? 1 : width_for(program, family);
    if (variant == KL_VARIANT_ACROSS) {
        const bool has_large_reducer = family == KL_FAMILY_GREATEST || program->result_count > 1;
        width = (int32_t)kl_min(width, has_large_reducer ? MAX_LINES / 2 : MAX_LINES);
    }

    int64_t chunk_bytes = 0;
    for (int32_t i = 0; i < program->input_count; i++)
        chunk_bytes += (int64_t)width * kernlet_type_size(program->inputs[i].type);
    int64_t chunk_cost = 0;
    for (int32_t i = 0; i < program->instruction_count; i++)
        chunk_cost += (int64_t)width * kl_opcodes[program->instructions[i].opcode].cost;

    int32_t unroll = tuning->max_unroll;
    /* Many reducers leave few registers for chunks, unless they only count. */
    if (variant == KL_VARIANT_ACROSS && width == MAX_LINES && family != KL_FAMILY_COUNT_MATCHES)
        unroll /= 2;
    while (unroll > 1 && (unroll * chunk_bytes > tuning->bytes_in_flight * 3 / 2 ||
                          unroll * chunk_cost > INLINED_COST))
        unroll /= 2;
    /* Staging takes a register for each element. */
    if (variant == KL_VARIANT_TILED)
        unroll = (int32_t)kl_min(unroll, kl_max(MAX_STAGED / width, 1));
    /* Capping the registers of a kernel that needs many would only move them to memory. */
    const bool is_light = chunk_bytes <= tuning->bytes_in_flight && chunk_cost <= INLINED_COST &&
                          program->result_count <= 4;
    kl_geometry geometry = {.threads = tuning->threads,
                            .min_blocks = is_light ? tuning->min_blocks : 1,
                            .width = width,
                            .unroll = unroll,
                            .is_inlined = chunk_cost <= INLINED_COST};
    if (family == KL_FAMILY_SELECT)
        make_room_for_picks(program, &geometry);
    return geometry;
}

const kl_tuning *kl_tuning_for(int32_t arch)
{
    const kl_tuning *tuning = tunings;
    while (tuning->arch != arch && tuning->arch != 0)
        tuning++;
    return tuning;
}
