/* Floating sums: their accuracy, and that their bits depend on nothing but the values. */
#include "support/support.h"

#include <float.h>

typedef struct matrix {
    int64_t rows, columns;
    int32_t axis; /* -1: over everything. */
} matrix;

static const matrix matrices[] = {{1, 1003, -1},  {1, 1 << 21, -1}, {3, 700001, 1},
                                  {700001, 3, 0}, {301, 1003, 1},   {5003, 130, 0}};
static const kernlet_type types[] = {KERNLET_F32, KERNLET_F64, KERNLET_F16};

typedef struct addition {
    const test_backend *backend;
    kernlet_kernel *kernel;
    matrix shape;
    kernlet_type type, sum_type;
    int64_t count, lines;
    void *values;
    char what[96];
} addition;

static addition begin(const test_backend *backend, int64_t index)
{
    addition a = {.backend = backend,
                  .shape = matrices[index / (int64_t)KL_COUNT_OF(types)],
                  .type = types[(size_t)index % KL_COUNT_OF(types)]};
    int64_t *longer = a.shape.rows > a.shape.columns ? &a.shape.rows : &a.shape.columns;
    *longer = test_scale(*longer, *longer / 16);
    a.sum_type = a.type == KERNLET_F64 ? KERNLET_F64 : KERNLET_F32;
    a.count = a.shape.rows * a.shape.columns;
    a.lines = a.shape.axis < 0 ? 1 : a.shape.axis ? a.shape.rows : a.shape.columns;
    a.values = test_allocate(a.count * kernlet_type_size(a.type));

    char name[KERNLET_TYPE_NAME_SIZE], parameters[32];
    snprintf(parameters, sizeof parameters, "%s x[]", kernlet_type_name(a.type, name));
    snprintf(a.what, sizeof a.what, "sum of %s (%ld, %ld), axis %d", name, a.shape.rows,
             a.shape.columns, a.shape.axis);
    a.kernel = test_compile(backend, parameters, NULL);
    return a;
}

static void end(addition *a)
{
    kernlet_kernel_destroy(a->kernel);
    free(a->values);
}

/* Release the sums with free(). */
static void *add_up(const addition *a, int64_t offset)
{
    test_array x = test_input(a->backend, a->values, a->count * kernlet_type_size(a->type), offset);
    test_array out = test_output(a->backend, a->lines * kernlet_type_size(a->sum_type), offset);
    const int64_t shape[] = {a->shape.rows, a->shape.columns};
    const kernlet_arg input = test_view(x.data, 2, shape, NULL);
    const kernlet_arg output = test_vector(out.data, a->lines);
    const kernlet_call call = {.op = KERNLET_OP_SUM,
                               .args = &input,
                               .outputs = &output,
                               .output_count = 1,
                               .has_axis = a->shape.axis >= 0,
                               .axis = a->shape.axis};
    kernlet_error error;
    void *sums = test_allocate(out.bytes);
    test_succeeded(test_call(a->backend, a->kernel, call, &error), &error, a->what);
    test_fetch(&out, sums, a->what);
    test_release(&out);
    test_release(&x);
    return sums;
}

/* One value over and over is the hard case for a running sum: its roundings all lean one way. */
static void check_accuracy(const void *user, int64_t index)
{
    addition a = begin(user, index);
    const int32_t size = kernlet_type_size(a.type);
    test_set(a.type, a.values, 0, 0.1L);
    for (int64_t i = 1; i < a.count; i++)
        memcpy((char *)a.values + i * size, a.values, (size_t)size);
    void *sums = add_up(&a, 0);

    /* Pairwise summation in blocks, as NumPy's: 16 additions in a row, then one for each level. */
    const int64_t length = a.count / a.lines;
    const long double exact = test_get(a.type, a.values, 0) * length;
    const long double rounding =
        exact * (a.sum_type == KERNLET_F32 ? FLT_EPSILON : DBL_EPSILON) / 2;
    const long double bound = 16 + log2l(length / 16.0L);
    long double worst = 0;
    for (int64_t i = 0; i < a.lines; i++) {
        const long double error = fabsl(test_get(a.sum_type, sums, i) - exact) / rounding;
        worst = error <= worst ? worst : error;
    }
    TEST_CHECK(worst <= bound, "%s: off by %.1Lf roundings, more than %.1Lf", a.what, worst, bound);
    free(sums);
    end(&a);
}

static void test_sums_are_as_accurate_as_pairwise_summation(void **state)
{
    test_in_parallel(KL_COUNT_OF(matrices) * KL_COUNT_OF(types), check_accuracy, *state);
}

static void check_bits(const void *user, int64_t index)
{
    static const int64_t offsets[] = {0, 1, 2, 4, 8, 12, 16, 24, 48, 67};
    enum { PERIOD = 10007 };
    addition a = begin(user, index);
    const int32_t size = kernlet_type_size(a.type);
    test_random random = test_random_for((uint64_t)index);
    for (int64_t i = 0; i < kl_min(a.count, PERIOD); i++)
        test_set(a.type, a.values, i, ldexp(test_random_unit(&random) - 0.5, (int)(i % 24) - 12));
    for (int64_t i = PERIOD * size; i < a.count * size; i++)
        ((char *)a.values)[i] = ((char *)a.values)[i - PERIOD * size];

    void *first = add_up(&a, 0);
    for (size_t i = 0; i < KL_COUNT_OF(offsets); i += (size_t)test_scale(1, 3)) {
        void *again = add_up(&a, offsets[i]);
        TEST_CHECK(memcmp(first, again, (size_t)(a.lines * kernlet_type_size(a.sum_type))) == 0,
                   "%s: other bits at offset %ld", a.what, offsets[i]);
        free(again);
    }
    free(first);
    end(&a);
}

static void test_sums_have_the_same_bits_at_every_alignment(void **state)
{
    test_in_parallel(KL_COUNT_OF(matrices) * KL_COUNT_OF(types), check_bits, *state);
}

/* Three results of one broadcast expression, with a local, a scalar and a filter on index(). */
static void test_forces_between_bodies_are_one_sum(void **state)
{
    enum { BODIES = 301, AXES = 2 };
    static float at[BODIES][AXES], found[BODIES][AXES + 1];
    const float softening = 0.01f;
    test_random random = test_random_for(0);
    for (int i = 0; i < BODIES * AXES; i++)
        at[i / AXES][i % AXES] = (float)test_random_unit(&random);

    kernlet_kernel *kernel = test_compile_filtered(
        *state,
        &(test_source){.parameters = "float x[], float y[], float u[], float v[], float soft",
                       .expression = "float dx = u - x, dy = v - y;"
                                     "float r = 1 / sqrt(dx*dx + dy*dy + soft);"
                                     "{dx * r*r*r, dy * r*r*r, r}"},
        "index(0) != index(1)");
    test_array bodies = test_input(*state, at, sizeof at, 0);
    test_array sums = test_output(*state, sizeof found, 0);
    const int64_t column[] = {BODIES, 1}, steps[] = {sizeof *at, 0}, sum_step = sizeof *found;
    const kernlet_arg args[] = {
        test_view(bodies.data, 2, column, steps), test_view(bodies.data + 4, 2, column, steps),
        test_view(bodies.data, 1, column, steps), test_view(bodies.data + 4, 1, column, steps),
        KERNLET_SCALAR(&softening)};
    kernlet_arg outputs[AXES + 1];
    for (int k = 0; k <= AXES; k++)
        outputs[k] = test_view(sums.data + 4 * k, 1, column, &sum_step);
    const kernlet_call call = {.op = KERNLET_OP_SUM,
                               .args = args,
                               .outputs = outputs,
                               .output_count = AXES + 1,
                               .has_axis = true,
                               .axis = -1};
    kernlet_error error;
    test_succeeded(test_call(*state, kernel, call, &error), &error, "forces");
    test_fetch(&sums, found, "forces");

    for (int i = 0; i < BODIES * (AXES + 1); i++) {
        const int body = i / (AXES + 1), k = i % (AXES + 1);
        double exact = 0, magnitude = 0;
        for (int other = 0; other < BODIES; other++) {
            const double d[] = {at[other][0] - at[body][0], at[other][1] - at[body][1]};
            const double r = 1 / sqrt(d[0] * d[0] + d[1] * d[1] + softening);
            const double term = other == body ? 0 : k < AXES ? d[k] * r * r * r : r;
            exact += term;
            magnitude += fabs(term);
        }
        TEST_CHECK(fabs(found[body][k] - exact) <= 16 * FLT_EPSILON * magnitude,
                   "result %d of body %d is %.9g, expected %.9g", k, body, found[body][k], exact);
    }
    test_release(&sums);
    test_release(&bodies);
    kernlet_kernel_destroy(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sums_are_as_accurate_as_pairwise_summation),
        cmocka_unit_test(test_sums_have_the_same_bits_at_every_alignment),
        cmocka_unit_test(test_forces_between_bodies_are_one_sum),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
