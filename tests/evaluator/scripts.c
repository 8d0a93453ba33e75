/* What fits a script, and how few steps and cells it takes. Needs no GPU. */
#include "cuda/translate.h"
#include "expr/harness.h"

static kl_script script;

static bool fits(const char *parameters, const char *text, const char *results)
{
    kl_program *program = build(parameters, text, results, KERNLET_MATH_IEEE);
    const bool is_written = kl_script_write(program, KL_FAMILY_MAP, NULL, &script);
    kl_program_destroy(program);
    return is_written;
}

static int cells(void) { return script.thread_bytes / KL_CELL_BYTES; }

/* Each text has its middle part repeated, with its number in place of `#`. */
typedef struct growing {
    const char *start, *middle, *end;
} growing;

static kl_buffer grow(growing text, int32_t count)
{
    kl_buffer grown = {0};
    repeat(&grown, text.start, 1);
    repeat(&grown, text.middle, count);
    repeat(&grown, text.end, 1);
    return grown;
}

static bool fits_grown(growing parameters, growing text, int32_t count)
{
    kl_buffer declared = grow(parameters, count);
    kl_buffer written = grow(text, count);
    const bool is_written = fits(declared.data, written.data, NULL);
    kl_buffer_release(&declared);
    kl_buffer_release(&written);
    return is_written;
}

static void test_each_limit_is_exact(void **state)
{
    /* Besides the operations, there is a step to load x. */
    static const struct {
        growing parameters, text;
        int32_t most;
    } rows[] = {
        {{"float x[]", ", float a#[]", ""}, {"x", " + a#", ""}, KL_SCRIPT_ARRAYS - 2},
        {{"float x[]", "", ""}, {"{x", ", x + 1#", "}"}, KL_SCRIPT_ARRAYS - 2},
        {{"float x[]", "", ""}, {"x", " * x", ""}, KL_SCRIPT_STEPS - 1},
        {{"double x[]", "", ""}, {"x", " / x", ""}, KL_SCRIPT_STEPS - 1},
        {{"float x[]", "", ""}, {"x", " + 1#.5", ""}, KL_SCRIPT_CONSTANTS},
        {{"double x[]", "", ""}, {"x", " + 1#.5", ""}, KL_SCRIPT_CONSTANTS / 2},
    };
    (void)state;
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        if (!fits_grown(rows[i].parameters, rows[i].text, rows[i].most) ||
            fits_grown(rows[i].parameters, rows[i].text, rows[i].most + 1))
            fail_msg("the limit of '%s' is not %d", rows[i].text.middle, rows[i].most);
    }
    assert_false(fits_grown(rows[2].parameters, rows[2].text, 3 * KL_SCRIPT_STEPS));
}

/* Each term lives from the product until the sum. */
static bool fits_shared(int32_t terms)
{
    kl_buffer text = grow((growing){"{x", " * (x + 1#.5)", ", x"}, terms);
    repeat(&text, " + (x + 1#.5)", terms);
    repeat(&text, "}", 1);
    const bool is_written = fits("float x[]", text.data, NULL);
    kl_buffer_release(&text);
    return is_written;
}

static void test_too_many_live_values_do_not_fit(void **state)
{
    (void)state;
    assert_true(fits_shared(10));
    assert_in_range(cells(), 10, 12);
    assert_false(fits_shared(40));
}

static void test_common_expressions_take_few_steps_and_cells(void **state)
{
    static const struct {
        const char *parameters, *text, *results;
        int steps, cells;
    } rows[] = {
        {"float a[], float b[]", "a + b", NULL, 3, 2},
        {"float x[]", "((x * 2 + 3) * x + 4) * x + 5", NULL, 7, 1},
        {"i8 x[]", "x + 1000", NULL, 2, 1},
        {"u8 a[], u8 b[]", "a + b", "u8", 4, 2},
        {"double a[], double b[]", "sqrt(a * a + b * b)", NULL, 6, 4},
    };
    (void)state;
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        assert_true(fits(rows[i].parameters, rows[i].text, rows[i].results));
        if (script.step_count != rows[i].steps || cells() != rows[i].cells)
            fail_msg("%s takes %d steps and %d cells", rows[i].text, script.step_count, cells());
    }
}

static void test_a_comparison_is_a_direct_test_unless_it_is_used(void **state)
{
    static const struct {
        const char *text;
        int direct_tests;
    } rows[] = {
        {"x > 0", 1},
        {"x > 0 && 9 > x && x != x * x", 3},
        {"x > 0 && (x > 0) != (x < 9)", 1},
        {"x > 0 || x < -9", 0},
    };
    (void)state;
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        kl_program *program = build("float x[]", rows[i].text, NULL, KERNLET_MATH_IEEE);
        assert_true(kl_script_write(program, KL_FAMILY_SEARCH, NULL, &script));
        kl_program_destroy(program);
        int count = 0;
        for (int k = 0; k < script.step_count; k++)
            count += script.steps[k].action >= KL_FIRST_TEST && script.steps[k].action < KL_SLOW;
        if (count != rows[i].direct_tests)
            fail_msg("%s has %d direct tests", rows[i].text, count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_limit_is_exact),
        cmocka_unit_test(test_too_many_live_values_do_not_fit),
        cmocka_unit_test(test_common_expressions_take_few_steps_and_cells),
        cmocka_unit_test(test_a_comparison_is_a_direct_test_unless_it_is_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
