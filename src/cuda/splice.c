#include "cuda/splice.h"

#include "cuda/definitions.h"
#include "cuda/emit.h"
#include "embedded_templates.h"
#include "script.h"

typedef const char *const texts[10];

static const texts walks[KL_VARIANT_COUNT] = {
    [KL_VARIANT_FLAT] = {kl_template_walk_flat},
    [KL_VARIANT_ROWS] = {kl_template_place, kl_template_strided, kl_template_share,
                         kl_template_walk_rows},
    [KL_VARIANT_TILED] = {kl_template_place, kl_template_strided, kl_template_share,
                          kl_template_tiling, kl_template_walk_rows},
    [KL_VARIANT_GENERAL] = {kl_template_place, kl_template_strided, kl_template_share,
                            kl_template_walk_general},
    [KL_VARIANT_ALONG] = {"enum { KL_IS_ALONG = 1, KL_IS_ACROSS = 0 };\n", kl_template_place,
                          kl_template_strided, kl_template_bundles, kl_template_walk_lines},
    [KL_VARIANT_ACROSS] = {"enum { KL_IS_ALONG = 0, KL_IS_ACROSS = 1 };\n", kl_template_place,
                           kl_template_strided, kl_template_bundles, kl_template_walk_lines},
    [KL_VARIANT_PAIRS] = {"enum { KL_IS_ALONG = 0, KL_IS_ACROSS = 0 };\n", kl_template_place,
                          kl_template_strided, kl_template_bundles, kl_template_walk_pairs},
};

static const struct {
    const char *name;
    texts templates;
} entry_points[] = {
    [KL_ENTRY_MAP] = {"kernlet_map", {kl_template_map}},
    [KL_ENTRY_FIND] = {"kernlet_find", {kl_template_turns, kl_template_find}},
    [KL_ENTRY_SELECT] = {"kernlet_select",
                         {kl_template_receipt, kl_template_posts, kl_template_pack,
                          kl_template_select}},
    [KL_ENTRY_REDUCE] = {"kernlet_reduce",
                         {kl_template_receipt, kl_template_turns, kl_template_combine,
                          kl_template_reduce}},
    [KL_ENTRY_AXIS] = {"kernlet_axis",
                       {kl_template_receipt, kl_template_combine, kl_template_axis}},
};

static const texts reducers[KL_FAMILY_COUNT] = {
    [KL_FAMILY_SEARCH] = {kl_template_hits, kl_template_matches},
    [KL_FAMILY_COUNT_MATCHES] = {kl_template_hits, kl_template_matches},
    [KL_FAMILY_SELECT] = {kl_template_hits},
    [KL_FAMILY_SUM] = {kl_template_sums},
    [KL_FAMILY_GREATEST] = {kl_template_hits, kl_template_greatest},
};

kl_entry_point kl_entry_point_of(kl_family family, kl_variant variant)
{
    if (variant >= KL_VARIANT_ALONG)
        return KL_ENTRY_AXIS;
    if (family == KL_FAMILY_MAP || family == KL_FAMILY_SEARCH)
        return family == KL_FAMILY_MAP ? KL_ENTRY_MAP : KL_ENTRY_FIND;
    return family == KL_FAMILY_SELECT ? KL_ENTRY_SELECT : KL_ENTRY_REDUCE;
}

const char *kl_entry_point_name(kl_entry_point entry) { return entry_points[entry].name; }

static void put_all(kl_buffer *source, const char *const *list)
{
    for (; *list; list++)
        kl_put_text(source, *list);
}

static void put_geometry(kl_buffer *source, kl_variant variant, const kl_geometry *geometry)
{
    kl_buffer_print(source,
                    "#define KL_IS_TILED %d\n#define KL_MAX_THREADS %d\n#define KL_MIN_BLOCKS %d\n"
                    "#define KL_WIDTH %d\n#define KL_UNROLL %d\n",
                    variant == KL_VARIANT_TILED, geometry->threads, geometry->min_blocks,
                    geometry->width, geometry->unroll);
}

static bool uses_any(const bool *is_used, int first, int end)
{
    return memchr(is_used + first, true, (size_t)(end - first));
}

/* ops.h itself, with the rows that go unused, would add a tenth to the time of a small compile. */
static void put_operations(const kl_program *program, kl_family family, kl_buffer *source)
{
    bool is_used[KL_OPCODE_COUNT] = {[KL_OP_f32_from_bits] = true,
                                     [KL_OP_f64_from_bits] = true,
                                     [KL_OP_f32_to_f16] = family == KL_FAMILY_GREATEST};
    for (int32_t i = 0; i < program->instruction_count; i++)
        is_used[program->instructions[i].opcode] = true;

    kl_put_text(source, kl_template_ops_base);
    if (uses_any(is_used, KL_FIRST_HALF_ROW, KL_FIRST_FIXED_ROW))
        kl_put_text(source, kl_template_ops_halves);
    if (uses_any(is_used, KL_FIRST_FIXED_ROW, KL_FIRST_MATH_ROW))
        kl_put_text(source, kl_template_ops_fixed);
    for (int32_t opcode = KL_INPUT + 1; opcode < KL_OPCODE_COUNT; opcode++) {
        if (!is_used[opcode])
            continue;
        kl_put_text(source, kl_row_definitions[opcode]);
        kl_put_text(source, "\n");
    }
}

void kl_splice_kernel(const kl_program *program, kl_family family, kl_variant variant,
                      kl_buffer *source)
{
    const kl_geometry geometry = kl_geometry_for(program, family, variant);
    const kl_entry_point entry = kl_entry_point_of(family, variant);
    put_geometry(source, variant, &geometry);
    kl_buffer_print(source,
                    "#define KL_THREADS KL_MAX_THREADS\n#define KL_BODY static __device__ %s\n",
                    geometry.is_inlined ? "__forceinline__" : "__noinline__");
    kl_emit_lists(program, family, source);
    put_operations(program, family, source);
    kl_emit_body(program, source);
    put_all(source,
            (texts){kl_template_answer, kl_template_launch, kl_template_load, kl_template_chunk});
    put_all(source, walks[variant]);
    kl_put_text(source, kl_template_body);
    put_all(source, entry == KL_ENTRY_FIND ? (texts){kl_template_hits} : reducers[family]);
    put_all(source, entry_points[entry].templates);
}

static void open_evaluator_part(kl_buffer *source, kl_variant variant, const char *inputs)
{
    kl_buffer_print(source, "namespace %s {\n", kl_variant_names[variant]);
    put_all(source, walks[variant]);
    put_all(source, (texts){inputs, kl_template_script_body, kl_template_hits, kl_template_matches,
                            kl_template_sums, kl_template_greatest, kl_template_script_reducer});
}

void kl_splice_evaluator(kl_buffer *source)
{
    const kl_geometry geometry = {.threads = KL_SCRIPT_MAX_THREADS,
                                  .min_blocks = KL_SCRIPT_MIN_BLOCKS,
                                  .width = KL_SCRIPT_WIDTH,
                                  .unroll = KL_SCRIPT_UNROLL};
    put_geometry(source, KL_VARIANT_ROWS, &geometry);
    put_all(source, (texts){kl_template_ops_base, kl_template_ops_halves, kl_template_ops_fixed,
                            kl_template_ops});
    put_all(source, (texts){kl_template_answer, kl_template_launch, kl_template_script,
                            "#define KL_THREADS (int)blockDim.x\n"
                            "#define KL_ARRAY_COUNT KL_SCRIPT_ARRAYS\n"
                            "typedef kl_script kl_uniforms;\n",
                            kl_template_load, kl_template_chunk, kl_template_interpreter,
                            kl_template_script_lists});

    open_evaluator_part(source, KL_VARIANT_ROWS, kl_template_script_rows);
    put_all(source, entry_points[KL_ENTRY_REDUCE].templates);
    put_all(source, (texts){kl_template_find, kl_template_posts, kl_template_pack,
                            kl_template_select, kl_template_script_map, "}\n"});

    open_evaluator_part(source, KL_VARIANT_ALONG, kl_template_script_lines);
    put_all(source, entry_points[KL_ENTRY_AXIS].templates);
    put_all(source, (texts){"}\n", kl_template_evaluator});
}
