/* Long and deep expressions compile to code of their own size, and run, on a small stack. */
#include "support/support.h"

#include <pthread.h>

enum { STACK_SIZE = 256 * 1024, VALUES = 256, TESTS = 2000, TERMS = 64, DEPTH = 250 };

typedef struct long_case {
    const char *name;
    void (*write)(kl_buffer *expression); /* Over "u8 x[], u8 y[]", giving a double. */
    double (*value)(int x, int y);
    double tolerance;
    int64_t most_ptx_lines; /* Between two and four times one copy; unrolling makes 16. */
} long_case;

static void write_chain(kl_buffer *expression)
{
    kl_buffer_print(expression, "int key = x + 256 * y; ");
    for (int i = 0; i < TESTS; i++)
        kl_buffer_print(expression, "%skey == %d", i ? " || " : "", 31 * i + 3);
}

static double chain_value(int x, int y)
{
    int key = x + 256 * y;
    return key % 31 == 3 && key / 31 < TESTS;
}

static void write_powers(kl_buffer *expression)
{
    for (int i = 0; i < TERMS; i++)
        kl_buffer_print(expression, "%spow(x, 1.%02d)", i ? " + " : "", i + 1);
}

static double powers_value(int x, int y)
{
    (void)y;
    double sum = 0;
    for (int i = 0; i < TERMS; i++)
        sum += pow(x, (101 + i) / 100.0);
    return sum;
}

static void write_nest(kl_buffer *expression)
{
    for (int i = 0; i < DEPTH; i++)
        kl_buffer_print(expression, "(");
    kl_buffer_print(expression, "x");
    for (int i = 0; i < DEPTH; i++)
        kl_buffer_print(expression, " * 3u ^ y)");
}

static double nest_value(int x, int y)
{
    unsigned value = (unsigned)x;
    for (int i = 0; i < DEPTH; i++)
        value = value * 3 ^ (unsigned)y;
    return value;
}

static const long_case cases[] = {
    {"a chain of 2,000 tests", write_chain, chain_value, 0, 16000},
    {"a sum of 64 powers", write_powers, powers_value, 1e-14, 16000},
    {"250 nested parentheses", write_nest, nest_value, 0, 4000},
};

typedef struct task {
    const test_backend *backend;
    const long_case *which;
    void (*check)(const struct task *self, kernlet_kernel *kernel);
} task;

static void check_values(const task *self, kernlet_kernel *kernel)
{
    uint8_t x[VALUES], y[VALUES];
    double results[VALUES];
    int64_t first = -1, last = -1;
    for (int i = 0; i < VALUES; i++) {
        x[i] = (uint8_t)i;
        y[i] = (uint8_t)(i * i / 7);
    }
    if (!test_map_host(self->backend, kernel, VALUES, (const void *[]){x, y}, (void *[]){results},
                       self->which->name))
        return;

    for (int i = 0; i < VALUES; i++) {
        double expected = self->which->value(x[i], y[i]);
        TEST_CHECK(fabs(results[i] - expected) <= expected * self->which->tolerance,
                   "%s at %d, %d is %.17g, expected %.17g", self->which->name, x[i], y[i],
                   results[i], expected);
        first = first < 0 && expected != 0 ? i : first;
        last = expected != 0 ? i : last;
    }
    test_array arrays[] = {test_input(self->backend, x, VALUES, 0),
                           test_input(self->backend, y, VALUES, 0)};
    kernlet_arg args[] = {test_vector(arrays[0].data, VALUES), test_vector(arrays[1].data, VALUES)};
    TEST_CHECK(first >= 0, "%s is zero everywhere", self->which->name);
    test_finds(kernel, args, first, last, self->which->name);
    test_release(&arrays[0]);
    test_release(&arrays[1]);
}

static void check_size(const task *self, kernlet_kernel *kernel)
{
    char *ptx = test_explain(kernel, KERNLET_OP_MAP, "flat", KERNLET_SHOW_PTX);
    int64_t lines = 0;
    for (const char *next = ptx; next && *next; next++)
        lines += *next == '\n';
    print_message("%s: %ld lines of PTX\n", self->which->name, lines);
    TEST_CHECK(lines > 0 && lines <= self->which->most_ptx_lines, "%s: more than %ld lines",
               self->which->name, self->which->most_ptx_lines);
    kernlet_text_free(ptx);
}

static void *run_task(void *argument)
{
    const task *self = argument;
    kl_buffer expression = {0};
    self->which->write(&expression);
    kernlet_kernel *kernel = test_compile_source(
        self->backend, &(test_source){"u8 x[], u8 y[]", expression.data, "f64", 0});
    if (kernel)
        self->check(self, kernel);
    kernlet_kernel_destroy(kernel);
    kl_buffer_release(&expression);
    return NULL;
}

static void check_on_small_stacks(const test_backend *backend,
                                  void (*check)(const task *, kernlet_kernel *))
{
    pthread_attr_t attributes;
    pthread_t threads[KL_COUNT_OF(cases)];
    task tasks[KL_COUNT_OF(cases)];

    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, STACK_SIZE), 0);
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++) {
        tasks[i] = (task){backend, &cases[i], check};
        assert_int_equal(pthread_create(&threads[i], &attributes, run_task, &tasks[i]), 0);
    }
    for (size_t i = 0; i < KL_COUNT_OF(cases); i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
}

/* None fits the evaluator, which must refuse them within the same stack. */
static void test_long_expressions_run(void **state)
{
    test_allow_excuses(KL_COUNT_OF(cases));
    check_on_small_stacks(*state, check_values);
}

static void test_a_long_expression_is_emitted_once(void **state)
{
    test_need_nvrtc(*state);
    check_on_small_stacks(*state, check_size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_long_expressions_run),
        cmocka_unit_test(test_a_long_expression_is_emitted_once),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
