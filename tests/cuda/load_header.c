/* load.cuh by itself, in a user's own kernel. */
#include "cuda/rig.h"
#include "embedded_templates.h"

enum { LENGTHS = 70, FILL = 7 };

static const struct {
    const char *type;
    int64_t size;
} elements[] = {{"unsigned char", 1}, {"short", 2}, {"unsigned", 4}, {"long long", 8}};

/* Block n copies the first n elements, from one before the start, into a row of its own. */
static kl_buffer source_for(const char *type, const char *qualifier)
{
    kl_buffer source = {0};
    kl_buffer_print(
        &source,
        "%s\ntypedef %s T;\n"
        "extern \"C\" __global__ void entry(%s T *in, int offsets, T *out) {\n"
        "  const int n = kernlet_vector<T>::LENGTH, first = (int)threadIdx.x * n - 1;\n"
        "  const int length = blockIdx.x / offsets, offset = blockIdx.x %% offsets;\n"
        "  const kernlet_vector<T> v = kernlet_load_vector(in + offset, length, first, T(%d));\n"
        "  for (int i = 0; i < n; i++) out[(blockIdx.x * 32 + threadIdx.x) * n + i] = v.at[i];\n"
        "}\n",
        kl_template_load, type, qualifier, FILL);
    return source;
}

static void test_loads_are_wide_through_const_and_plain_pointers(void **state)
{
    const test_backend *backend = *state;
    test_need_nvrtc(backend);
    for (size_t i = 0; i < 2 * KL_COUNT_OF(elements); i++) {
        kl_buffer source = source_for(elements[i / 2].type, i % 2 ? "const" : "");
        kl_buffer ptx = rig_compile(backend, source.data, "compute_90");
        const int wide = rig_occurrences(ptx.data, "ld.global.v4") +
                         rig_occurrences(ptx.data, "ld.global.v2.u64") +
                         rig_occurrences(ptx.data, "ld.global.v2.b64");
        TEST_CHECK(wide == 2, "%s: %d wide loads", elements[i / 2].type, wide);
        kl_buffer_release(&ptx);
        kl_buffer_release(&source);
    }
}

static void test_every_offset_and_length_is_read_right(void **state)
{
    const test_backend *backend = *state;
    rig_enter();
    for (size_t i = 0; i < KL_COUNT_OF(elements); i++) {
        const int64_t size = elements[i].size;
        int offsets = (int)(16 / size);
        const int64_t blocks = (int64_t)LENGTHS * offsets;
        const int64_t row = RIG_THREADS * 16 / size;
        char values[(LENGTHS + 16) * 8];
        test_random random = test_random_for(i);
        test_random_fill(&random, values, sizeof values);

        char *expected = test_allocate(blocks * row * size);
        for (int64_t k = 0; k < blocks * row; k++) {
            const int64_t index = k % row - 1;
            expected[k * size] = FILL;
            if (index >= 0 && index < k / row / offsets)
                memcpy(expected + k * size, values + (k / row % offsets + index) * size, size);
        }
        test_array input = test_input(backend, values, (LENGTHS + offsets - 2) * size, 0);
        test_array output = test_output(backend, blocks * row * size, 0);
        kl_buffer source = source_for(elements[i].type, "const");
        rig_launch(backend, source.data, blocks, (void *[]){&input.data, &offsets, &output.data},
                   NULL);
        test_holds(&output, expected, elements[i].type);
        kl_buffer_release(&source);
        test_release(&output);
        test_release(&input);
        free(expected);
    }
}

int main(void)
{
    const struct CMUnitTest compiled[] = {
        cmocka_unit_test(test_loads_are_wide_through_const_and_plain_pointers)};
    const struct CMUnitTest run[] = {cmocka_unit_test(test_every_offset_and_length_is_read_right)};
    const int compiling = TEST_RUN_ON("cpu", compiled);
    const int running = TEST_RUN_ON("cuda", run);
    return compiling == 1 || running == 1 ? 1 : compiling && running ? compiling : 0;
}
