/* Promises about the GPU's instructions, read from fresh PTX, so that a new NVRTC cannot undo one.
 */
#include "support/support.h"

#include <regex.h>

#define FP64 "\\.f64"
#define CALL "call"
#define FLOAT_ARITHMETIC "(add|sub|mul|fma|mad|div|rcp|sqrt|rsqrt)[.a-z]*\\.f32"

static char *show(const test_backend *backend, const test_source *source, int32_t what)
{
    kernlet_kernel *kernel = test_compile_source(backend, source);
    char *text = test_explain(kernel, KERNLET_OP_MAP, "flat", what);
    kernlet_kernel_destroy(kernel);
    return text;
}

/* How many instructions have a name in which `pattern` matches. */
static int count_instructions(const char *ptx, const char *pattern)
{
    char line[256];
    regex_t compiled;
    regmatch_t match;
    int count = 0;

    snprintf(line, sizeof line, "^\t(@!?%%p[0-9]+ )?[a-z0-9.]*(%s)", pattern);
    assert_int_equal(regcomp(&compiled, line, REG_EXTENDED | REG_NEWLINE), 0);
    for (const char *next = ptx; next && *next; next = strchr(next + 1, '\n')) {
        snprintf(line, sizeof line, "%.*s", (int)strcspn(next + 1, "\n"), next + 1);
        count += regexec(&compiled, line, 1, &match, 0) == 0;
    }
    regfree(&compiled);
    return count;
}

/* Patterns of instructions that must appear, and that must not. Either may be NULL. */
typedef struct promise {
    test_source source;
    const char *present, *absent;
} promise;

typedef struct promises {
    const test_backend *backend;
    const promise *list;
} promises;

static void check_promise(const void *user, int64_t index)
{
    const promises *all = user;
    const promise *one = &all->list[index];
    char *ptx = show(all->backend, &one->source, KERNLET_SHOW_PTX);
    if (!ptx)
        return;

    const test_source *source = &one->source;
    TEST_CHECK(count_instructions(ptx, "st\\.global") > 0, "%s: stores nothing",
               source->expression);
    TEST_CHECK(!one->present || count_instructions(ptx, one->present) > 0,
               "(%s) %s, math %d: lacks %s", source->parameters, source->expression, source->math,
               one->present);
    TEST_CHECK(!one->absent || count_instructions(ptx, one->absent) == 0,
               "(%s) %s, math %d: has %s", source->parameters, source->expression, source->math,
               one->absent);
    kernlet_text_free(ptx);
}

static void check_promises(const test_backend *backend, const promise *list, size_t count)
{
    test_need_nvrtc(backend);
    test_in_parallel((int64_t)count, check_promise, &(promises){backend, list});
}

static bool share_a_key(const test_backend *backend, const test_source *a, const test_source *b)
{
    char *first = show(backend, a, KERNLET_SHOW_KEY), *second = show(backend, b, KERNLET_SHOW_KEY);
    assert_true(first && second);
    bool same = strcmp(first, second) == 0;
    kernlet_text_free(second);
    kernlet_text_free(first);
    return same;
}

static void test_the_key_follows_meaning_and_not_spelling(void **state)
{
    static const test_source plain = {"float y[]", "0.2f * y", NULL, 0};
    static const struct {
        test_source source;
        bool is_same;
    } cases[] = {
        {{"float y[]", "2 // 10 * y", NULL, 0}, true},
        {{"float y[]", "0.2 * y", NULL, KERNLET_MATH_IEEE}, true},
        {{"int unused, const f32 *height", "auto k = 1//5; /* a fifth */ k*height", NULL, 0}, true},
        {{"float y[]", "3 // 10 * y", NULL, 0}, false},
        {{"double y[]", "0.2f * y", NULL, 0}, false},
        {{"float y[]", "0.2f * y", "f16", 0}, false},
        {{"float y[]", "0.2f * y", NULL, KERNLET_MATH_FTZ}, false},
        {{"float y[]", "0.2f * y", NULL, KERNLET_MATH_FAST}, false},
    };
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++)
        TEST_CHECK(share_a_key(*state, &plain, &cases[i].source) == cases[i].is_same,
                   "case %zu, %s: the key should be %s", i, cases[i].source.expression,
                   cases[i].is_same ? "the same" : "different");
    assert_false(share_a_key(*state, &(test_source){"q24f7 y[]", "y * y", NULL, 0},
                             &(test_source){"q15f16 y[]", "y * y", NULL, 0}));
    assert_false(share_a_key(*state, &(test_source){"float y[]", "y + 1", NULL, KERNLET_MATH_FTZ},
                             &(test_source){"float y[]", "y + 1", NULL, KERNLET_MATH_FAST}));
}

static void test_a_context_s_math_reaches_its_kernels(void **state)
{
    test_backend fast = *(test_backend *)*state;
    kernlet_context_options options = {.size = sizeof options, .math = KERNLET_MATH_FAST};
    assert_int_equal(kernlet_open("cpu", &options, &fast.context, NULL), KERNLET_OK);

    for (int32_t math = KERNLET_MATH_DEFAULT; math <= KERNLET_MATH_FAST; math++) {
        char *key = show(&fast, &(test_source){"float y[]", "y + 1", NULL, math}, KERNLET_SHOW_KEY);
        test_source explicit = {"float y[]", "y + 1", NULL, math ? math : KERNLET_MATH_FAST};
        char *expected = show(*state, &explicit, KERNLET_SHOW_KEY);
        TEST_CHECK(key && expected && strcmp(key, expected) == 0, "kernel math %d", math);
        kernlet_text_free(expected);
        kernlet_text_free(key);
    }
    kernlet_close(fast.context);
}

static void test_a_rational_costs_one_multiply(void **state)
{
    test_need_nvrtc(*state);
    char *sum = show(*state, &(test_source){"float y[]", "y + 1", NULL, 0}, KERNLET_SHOW_PTX);
    char *product =
        show(*state, &(test_source){"float y[]", "2 // 10 * y", NULL, 0}, KERNLET_SHOW_PTX);
    int elements = count_instructions(sum, FLOAT_ARITHMETIC);

    assert_true(elements > 0);
    assert_int_equal(count_instructions(product, "mul[.a-z]*\\.f32"), elements);
    assert_int_equal(count_instructions(product, FLOAT_ARITHMETIC), elements);
    assert_int_equal(count_instructions(product, "div|rem\\.|" CALL "|" FP64), 0);
    kernlet_text_free(product);
    kernlet_text_free(sum);
}

static void test_fp64_appears_only_beside_a_double(void **state)
{
    static const promise list[] = {
        {{"f32 x[]", "x * (double)0.1", NULL, 0}, FP64, NULL},
        {{"f32 x[]", "{x * 0.1, pow(x, 1.5), x == 0.1, x * M_PI, x / 3, exp(-x * 0.5)}", NULL, 0},
         NULL,
         FP64},
        {{"f16 x[], bf16 y[], i64 i[]", "{x * 0.1, x + y, (bf16)i, (f16)i, (f16)y}", NULL, 0},
         NULL,
         FP64},
        {{"f32 x[]", "{(q24f7)x, (q0f31)x, (uq16f16)x, (q31f32)x, (q3f4)x, fits(q24f7, x)}", NULL,
          0},
         NULL,
         FP64},
        {{"q24f7 x[]", "{(q15f16)x, (q31f32)x, (uq8f8)x, (f32)x, (f16)x, (i16)x, fits(q7f8, x)}",
          NULL, 0},
         NULL,
         FP64},
        {{"q31f32 x[], u64 i[]", "{(q24f7)x, (f32)x, (bf16)x, (q31f32)i}", NULL, 0}, NULL, FP64},
        {{"q7f8 a[], q7f8 b[]", "{a*b + a, a / b, sqrt(a), hypot(a, b), exp(a), a * 0.1}", NULL, 0},
         NULL,
         FP64},
        {{"q24f7 a[], q24f7 b[]", "{sqrt(a*a + b*b), a / b, hypot(a, b), a * M_PI, a / 0.3 + 0.1}",
          NULL, 0},
         NULL,
         FP64},
        {{"q31f32 a[], q31f32 b[]",
          "{a * b - b, a / b, sqrt(a), hypot(a, b), frac(a * 0.1), a < 0.5}", NULL, 0},
         NULL,
         FP64},
    };
    check_promises(*state, list, KL_COUNT_OF(list));
}

static void test_math_flags_reach_the_instructions(void **state)
{
    enum { FTZ = KERNLET_MATH_FTZ, FAST = KERNLET_MATH_FAST };
    static const char *const floats = "f32 a[], f32 x[]", *const doubles = "f64 a[], f64 x[]";
    const promise list[] = {
        {{floats, "a * x + a", NULL, 0}, "mul\\.rn\\.f32", "fma|\\.ftz"},
        {{doubles, "a * x + a", NULL, 0}, "mul\\.rn\\.f64", "fma"},
        {{floats, "fma(a, x, a)", NULL, 0}, "fma\\.rn\\.f32", NULL},
        {{floats, "a * x + a", NULL, FTZ}, "mul\\.rn\\.ftz\\.f32", "fma"},
        {{floats, "a * x + a", NULL, FAST}, "fma\\.rn\\.ftz\\.f32", NULL},
        {{floats, "x > a", NULL, FTZ}, "setp\\.[a-z]+\\.ftz\\.f32", NULL},
        {{floats, "a / sqrt(x)", NULL, 0}, "div\\.rn\\.f32", "approx|\\.ftz"},
        {{floats, "a / sqrt(x)", NULL, FTZ}, "sqrt\\.rn\\.ftz\\.f32", "approx"},
        {{floats, "a / sqrt(x)", NULL, FAST}, "rsqrt\\.approx\\.ftz\\.f32", "\\<(sqrt|div|rcp)\\."},
        {{floats, "auto r = sqrt(x*x + 1); a / r", NULL, FAST},
         "rsqrt\\.approx\\.ftz\\.f32",
         "\\<(sqrt|div|rcp)\\."},
        {{floats, "a * rsqrt(x)", NULL, FAST},
         "rsqrt\\.approx\\.ftz\\.f32",
         "\\<(sqrt|div|rcp)\\."},
        {{floats, "a / x", NULL, FAST}, "div\\.approx\\.ftz\\.f32", "div\\.rn"},
        {{floats, "sin(x)", NULL, FAST}, "sin\\.approx\\.ftz\\.f32", FP64},
        {{doubles, "a / sqrt(x)", NULL, FAST}, "sqrt\\.rn\\.f64", "approx"},
    };
    check_promises(*state, list, KL_COUNT_OF(list));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_key_follows_meaning_and_not_spelling),
        cmocka_unit_test(test_a_context_s_math_reaches_its_kernels),
        cmocka_unit_test(test_a_rational_costs_one_multiply),
        cmocka_unit_test(test_fp64_appears_only_beside_a_double),
        cmocka_unit_test(test_math_flags_reach_the_instructions),
    };
    return TEST_RUN_ON("cpu", tests);
}
