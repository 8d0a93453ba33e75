/* Limits, stack use, growth and failed allocations. The linker routes allocations through here. */
#include "expr/harness.h"

#include <pthread.h>
#include <string.h>

static size_t allocated_bytes;
static int64_t allocations_until_failure = -1;

static bool may_allocate(size_t bytes)
{
    allocated_bytes += bytes;
    return allocations_until_failure-- != 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
char *__real_strdup(const char *text);

void *__wrap_malloc(size_t size) { return may_allocate(size) ? __real_malloc(size) : NULL; }

void *__wrap_calloc(size_t count, size_t size)
{
    return may_allocate(count * size) ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size)
{
    return may_allocate(size) ? __real_realloc(memory, size) : NULL;
}

char *__wrap_strdup(const char *text)
{
    return may_allocate(strlen(text)) ? __real_strdup(text) : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

/* A text is `before` repeated, then `middle`, then `after` repeated as often. */
typedef struct shape {
    const char *before, *middle, *after;
} shape;

static kl_buffer spell(shape pattern, int32_t count)
{
    kl_buffer text = {0};
    repeat(&text, pattern.before, count);
    repeat(&text, pattern.middle, 1);
    repeat(&text, pattern.after, count);
    return text;
}

static const char operands[] = "float x[], u8 a[], q15f16 q[], number k";

static void test_each_limit_is_exact_and_named(void **state)
{
    (void)state;
    static const struct {
        shape parameters, text;
        int32_t most;
        const char *message;
    } rows[] = {
        {{"", operands, ""}, {" ", "x", ""}, 65535, "64 KiB"},
        {{"", operands, ""}, {"(", "x", ")"}, 256, "256"},
        {{"", operands, ""}, {"sin(", "x", ")"}, 256, "256"},
        {{"", operands, ""}, {"x ? ", "x", " : 1"}, 256, "256"},
        {{"int p#, ", "int x", ""}, {"", "x", ""}, 1023, "1024 parameters"},
        {{"int p#[], ", "int x", ""}, {"p# + ", "x", ""}, 31, "32 arrays"},
        {{"int p#, ", "int x[]", ""}, {"p# + ", "x", ""}, 64, "64 scalars"},
        {{"int p#[], ", "int x", ""}, {"p# + index(#) + ", "index()", ""}, 17, "36"},
    };
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        for (int32_t excess = 0; excess <= 1; excess++) {
            kl_buffer parameters = spell(rows[i].parameters, rows[i].most + excess);
            kl_buffer text = spell(rows[i].text, rows[i].most + excess);
            const kernlet_error error = refusal(parameters.data, text.data, NULL);
            if (error.status != (excess ? KERNLET_ERROR_LIMIT : KERNLET_OK) ||
                (excess && !strstr(error.message, rows[i].message)))
                fail_msg("row %zu, %d past the limit: %s", i, excess, error.message);
            kl_buffer_release(&parameters);
            kl_buffer_release(&text);
        }
    }
}

static void test_results_count_as_arrays(void **state)
{
    (void)state;
    kl_buffer text = {0};
    repeat(&text, "{x", 1);
    repeat(&text, ", x + #", 31);
    repeat(&text, "}", 1);
    assert_int_equal(refusal("int x", text.data, NULL).status, KERNLET_OK);
    assert_int_equal(refusal("int x[]", text.data, NULL).status, KERNLET_ERROR_LIMIT);
    kl_buffer_release(&text);
}

typedef struct attempt {
    const char *text;
    kernlet_status status;
    int32_t instruction_count;
} attempt;

/* Parses, builds and binds. Asserts nothing, since it runs on other threads too. */
static void *make_attempt(void *argument)
{
    attempt *a = argument;
    const kl_scalar scalars[] = {{0}, {0}, {0}, {KERNLET_F64, kl_f64_to_bits(0.3)}};
    uint64_t uniforms[KL_MAX_UNIFORMS];
    kl_expression *expression;
    kl_program *program = NULL;
    a->status = kl_expression_parse(&(kl_texts){.parameters = operands, .expression = a->text},
                                    &expression, NULL);
    if (a->status == KERNLET_OK)
        a->status = kl_program_build(expression, KL_PURPOSE_STORE, 0, scalars, &program, NULL);
    if (program && kl_program_bind(program, scalars, uniforms))
        a->instruction_count = program->instruction_count;
    kl_program_destroy(program);
    kl_expression_destroy(expression);
    return NULL;
}

static attempt attempt_on_small_stack(const char *text)
{
    attempt a = {.text = text};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, (size_t)256 * 1024), 0);
    assert_int_equal(pthread_create(&thread, &attributes, make_attempt, &a), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return a;
}

static void test_long_texts_take_linear_memory_on_a_small_stack(void **state)
{
    (void)state;
    static const struct {
        shape text;
        int32_t count; /* About as many as the limits allow. */
    } rows[] = {
        {{"x == # || ", "x", ""}, 4800},
        {{"x+", "x", ""}, 32000},
        {{"- ", "x", ""}, 32000},
        {{"a == # ? x : ", "x", ""}, 4000},
        {{"u8 v# = a + #;", "v0", ""}, 3200},
        {{"", "a", "*a+a"}, 16000},
        {{"", "q", "*(k+#)"}, 7000},
        {{"a||a&&a|a^a&(a==a)<<a+a*-(", "a", ")"}, 255},
        {{"(u8)(a+a*", "a", ")"}, 255},
    };
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        size_t bytes[2];
        int32_t instructions[2];
        for (int32_t is_long = 0; is_long <= 1; is_long++) {
            kl_buffer text = spell(rows[i].text, is_long ? rows[i].count : rows[i].count / 8);
            allocated_bytes = 0;
            const attempt a = attempt_on_small_stack(text.data);
            bytes[is_long] = allocated_bytes;
            instructions[is_long] = a.instruction_count;
            kl_buffer_release(&text);
            if (a.status != KERNLET_OK || a.instruction_count == 0)
                fail_msg("row %zu: status %d", i, a.status);
        }
        /* Eight times the text; quadratic growth would give 64. */
        assert_in_range(bytes[1], 1, 16 * bytes[0]);
        assert_in_range(instructions[1], 1, 9 * instructions[0]);
    }
}

static void test_every_failed_allocation_is_reported(void **state)
{
    (void)state;
    kl_buffer text = spell((shape){"auto v# = x * (k + #) + (float)(q / k);", "{v0, v7}", ""}, 8);
    attempt a = {.text = text.data};
    int64_t successes = 0;
    for (;; successes++) {
        allocations_until_failure = successes;
        make_attempt(&a);
        if (allocations_until_failure >= 0)
            break;
        /* The second of the two trial builds can make up for the first. */
        if (a.status != KERNLET_OK)
            assert_int_equal(a.status, KERNLET_ERROR_MEMORY);
    }
    allocations_until_failure = -1;
    assert_int_equal(a.status, KERNLET_OK);
    assert_true(successes > 20);
    kl_buffer_release(&text);
}

static void test_a_call_allocates_nothing(void **state)
{
    (void)state;
    kl_expression *expression = parse("f16 t", "t * 2", NULL);
    kl_program *program = build("f16 t", "t * 2", NULL, 0);
    const double value = 0.25;
    kl_scalar scalar;
    uint64_t uniform;
    allocated_bytes = 0;
    assert_int_equal(kl_scalar_read(kl_expression_signature(expression)->parameters, KERNLET_F64,
                                    &value, &scalar, NULL),
                     KERNLET_OK);
    assert_true(kl_program_bind(program, &scalar, &uniform));
    assert_int_equal(allocated_bytes, 0);
    assert_int_equal(uniform, 0x3800);
    kl_program_destroy(program);
    kl_expression_destroy(expression);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_limit_is_exact_and_named),
        cmocka_unit_test(test_results_count_as_arrays),
        cmocka_unit_test(test_long_texts_take_linear_memory_on_a_small_stack),
        cmocka_unit_test(test_every_failed_allocation_is_reported),
        cmocka_unit_test(test_a_call_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
