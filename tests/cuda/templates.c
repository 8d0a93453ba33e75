/* What NVRTC makes of the templates. Needs no GPU. */
#include "cuda/rig.h"

static const kernlet_op families[] = {KERNLET_OP_FIND, KERNLET_OP_MAP};

static void test_every_variant_compiles_for_every_generation(void **state)
{
    static const kernlet_op ops[] = {KERNLET_OP_FIND,  KERNLET_OP_MAP, KERNLET_OP_SELECT,
                                     KERNLET_OP_COUNT, KERNLET_OP_SUM, KERNLET_OP_MAX};
    const test_backend *backend = *state;
    test_need_nvrtc(backend);
    char *known = NULL;
    assert_int_equal(kernlet_info(backend->context, KERNLET_INFO_ARCHITECTURES, &known, NULL), 0);
    const char *newest = strrchr(known, ',') + 1;
    /* Between them the kernels have every element size, an index and a function call. */
    const struct {
        const char *arch, *parameters, *expression;
    } rows[] = {
        {"sm_75", "f16 x[], bf16 y[]", "x + y"},
        {"sm_80", "u8 x[], double y[]", "x * y"},
        {"sm_90", "i8 x[], number k", "x + index(0) * k"},
        {newest, "float x[], float a", "pow(x, a) + pow(a, x) + sin(x)"},
    };
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        for (size_t f = 0; f < KL_COUNT_OF(ops); f++) {
            const bool is_filtered = ops[f] == KERNLET_OP_SELECT || ops[f] == KERNLET_OP_MAX;
            const test_source text = {rows[i].parameters, rows[i].expression, NULL, 0};
            kernlet_kernel *kernel =
                test_compile_filtered(backend, &text, is_filtered ? "x > 0" : NULL);
            const kernlet_arg args[] = {{0}, KERNLET_SCALAR(&(int){3})};
            kernlet_target target = {sizeof target, ops[f], NULL, rows[i].arch, args, 2, 0};
            for (int32_t v = 0; (target.variant = kernlet_variant_name(target.op, v)); v++) {
                char *source = NULL;
                assert_int_equal(
                    kernlet_explain(kernel, &target, KERNLET_SHOW_SOURCE, &source, NULL),
                    KERNLET_OK);
                kl_buffer image = rig_compile(backend, source, rows[i].arch);
                assert_memory_equal(image.data, "\177ELF", 4);
                kl_buffer_release(&image);
                kernlet_text_free(source);
            }
            kernlet_kernel_destroy(kernel);
        }
    }
    kernlet_text_free(known);
}

static int wide_accesses(const char *ptx, const char *instruction)
{
    static const char *const forms[] = {".v4.u32", ".v4.b32", ".v4.f32", ".v2.u64", ".v2.b64"};
    int count = 0;
    for (const char *line = ptx; (line = strstr(line, instruction)); line++)
        for (size_t i = 0; i < KL_COUNT_OF(forms); i++)
            count += memmem(line, strcspn(line, "\n"), forms[i], strlen(forms[i])) != NULL;
    return count;
}

static void test_contiguous_arrays_move_16_bytes_at_a_time(void **state)
{
    static const char *const parameters[] = {"const float *x, const float *y",
                                             "float x[], float y[]", "const u8 x[], u8 y[]",
                                             "f16 *x, const f16 *y", "double x[], double y[]"};
    const test_backend *backend = *state;
    test_need_nvrtc(backend);
    for (size_t i = 0; i < KL_COUNT_OF(parameters); i++) {
        const test_source source = {parameters[i], "max(x, y)", i == 2 ? "u8" : NULL, 0};
        kernlet_kernel *kernel = test_compile_source(backend, &source);
        for (size_t f = 0; f < KL_COUNT_OF(families); f++) {
            char *ptx = test_explain(kernel, families[f], "flat", KERNLET_SHOW_PTX);
            const int wide = wide_accesses(ptx, "ld.global");
            const int narrow = rig_occurrences(ptx, "ld.global") - wide;
            /* An offset pointer takes a second wide load. Only the edges take a narrow one. */
            TEST_CHECK(wide >= 3 && narrow <= 2, "%s, %s: %d wide loads and %d narrow ones",
                       kernlet_op_name(families[f]), parameters[i], wide, narrow);
            TEST_CHECK(families[f] != KERNLET_OP_MAP || wide_accesses(ptx, "st.global") > 0,
                       "%s: no wide store", parameters[i]);
            kernlet_text_free(ptx);
        }
        kernlet_kernel_destroy(kernel);
    }
}

static void test_strided_variants_load_wide_and_never_divide(void **state)
{
    const test_backend *backend = *state;
    test_need_nvrtc(backend);
    kernlet_kernel *kernel = test_compile(backend, "f16 x[], f16 y[]", "x + y");
    for (size_t f = 0; f < KL_COUNT_OF(families); f++) {
        const char *variant = NULL;
        for (int32_t v = 0; (variant = kernlet_variant_name(families[f], v)); v++) {
            char *ptx = test_explain(kernel, families[f], variant, KERNLET_SHOW_PTX);
            /* The pairs variant reads an element once, and then many times from shared memory. */
            const char *load = strcmp(variant, "pairs") == 0 ? "ld.shared" : "ld.global";
            TEST_CHECK(strcmp(variant, "general") == 0 || wide_accesses(ptx, load) >= 2,
                       "%s has no wide loads", variant);
            TEST_CHECK(!strstr(ptx, "div.") && !strstr(ptx, "rem."), "%s divides", variant);
            TEST_CHECK(!strstr(ptx, ".local"), "%s keeps data in local memory", variant);
            kernlet_text_free(ptx);
        }
    }
    kernlet_kernel_destroy(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_variant_compiles_for_every_generation),
        cmocka_unit_test(test_contiguous_arrays_move_16_bytes_at_a_time),
        cmocka_unit_test(test_strided_variants_load_wide_and_never_divide),
    };
    return TEST_RUN_ON("cpu", tests);
}
