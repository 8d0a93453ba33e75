/* Every operation but map, over types, shapes, axes and layouts, answers as a scalar loop does. */
#include "trial.h"

typedef struct variety {
    kernlet_op op;
    bool has_filter;
    const char *types[TRIAL_MOST_RESULTS + 1];
} variety;

enum { PLAIN, FILTERED };

/* Each costs a compile for every variant, so the element sizes are shared out among them. */
static const variety varieties[] = {
    {KERNLET_OP_FIND, PLAIN, {"f32"}},
    {KERNLET_OP_FIND, FILTERED, {"i16"}},
    {KERNLET_OP_FIND_LAST, PLAIN, {"u8"}},
    {KERNLET_OP_FIND_LAST, FILTERED, {"f64"}},
    {KERNLET_OP_ANY, FILTERED, {"i16"}},
    {KERNLET_OP_ALL, PLAIN, {"u8"}},
    {KERNLET_OP_ALL, FILTERED, {"f32"}},
    {KERNLET_OP_COUNT, PLAIN, {"u8"}},
    {KERNLET_OP_COUNT, PLAIN, {"f64"}},
    {KERNLET_OP_COUNT, FILTERED, {"f32"}},
    {KERNLET_OP_WHERE, PLAIN, {"bool"}},
    {KERNLET_OP_WHERE, PLAIN, {"f32"}},
    {KERNLET_OP_WHERE, FILTERED, {"i64"}},
    {KERNLET_OP_SELECT, FILTERED, {"u8"}},
    {KERNLET_OP_SELECT, FILTERED, {"f32"}},
    {KERNLET_OP_SELECT, FILTERED, {"f16", "i64", "i8"}},
    {KERNLET_OP_SUM, PLAIN, {"u8"}},
    {KERNLET_OP_SUM, PLAIN, {"f32"}},
    {KERNLET_OP_SUM, PLAIN, {"f32", "f32", "f32"}},
    {KERNLET_OP_SUM, FILTERED, {"f64"}},
    {KERNLET_OP_SUM, FILTERED, {"f16", "i32", "q31f32"}},
    {KERNLET_OP_MIN, PLAIN, {"f32"}},
    {KERNLET_OP_MIN, FILTERED, {"i64"}},
    {KERNLET_OP_MAX, PLAIN, {"i8"}},
    {KERNLET_OP_MAX, FILTERED, {"bf16"}},
    {KERNLET_OP_ARGMIN, PLAIN, {"f32"}},
    {KERNLET_OP_ARGMIN, FILTERED, {"i64"}},
    {KERNLET_OP_ARGMAX, PLAIN, {"i8"}},
    {KERNLET_OP_ARGMAX, PLAIN, {"f64"}},
    {KERNLET_OP_ARGMAX, FILTERED, {"bf16"}},
};

static bool allows_axis(kernlet_op op) { return op != KERNLET_OP_WHERE && op != KERNLET_OP_SELECT; }

static subject subject_of(const test_backend *backend, int64_t index)
{
    const variety *chosen = &varieties[index];
    return make_subject(backend, chosen->op, chosen->types, chosen->has_filter);
}

/* Over everything, and along each axis. */
static void try_dense(const subject *tried, uint64_t number, shape whole)
{
    whole.count = 1;
    for (int32_t axis = 0; axis < whole.rank; axis++)
        whole.count *= whole.extents[axis];
    run_trial(tried, number * 10, &whole, NO_AXIS, 0);
    for (int32_t axis = 0; allows_axis(tried->op) && axis < whole.rank; axis++)
        run_trial(tried, number * 10 + 1 + (uint64_t)axis, &whole, axis, 0);
}

static void try_shapes(const void *user, int64_t index)
{
    static const shape shapes[] = {{0, {0}, 0},       {1, {0}, 0},        {2, {0, 5}, 0},
                                   {2, {0, 0}, 0},    {3, {70, 0, 9}, 0}, {1, {1}, 0},
                                   {2, {1, 1}, 0},    {1, {1031}, 0},     {2, {1, 3000}, 0},
                                   {2, {3000, 1}, 0}, {2, {2, 4099}, 0},  {2, {4099, 3}, 0},
                                   {2, {300, 32}, 0}, {2, {33, 257}, 0},  {3, {7, 33, 20}, 0}};
    /* These are shared among many blocks or threads. */
    static const shape large[] = {{1, {1500007}, 0},    {2, {3, 400001}, 0}, {2, {400001, 3}, 0},
                                  {2, {1024, 1024}, 0}, {2, {16384, 64}, 0}, {2, {37, 30001}, 0},
                                  {3, {5, 50001, 4}, 0}};
    const subject tried = subject_of(user, index);
    const uint64_t first = (uint64_t)index * 100;
    for (size_t i = 0; i < KL_COUNT_OF(shapes); i++)
        try_dense(&tried, first + i, shapes[i]);
    for (size_t i = 0; i < KL_COUNT_OF(large) && !test_is_quick(); i++) {
        shape whole = large[i];
        const bool is_gpu = tried.backend->is_gpu;
        if (!is_gpu)
            whole.extents[whole.rank > 1 && whole.extents[1] > whole.extents[0]] /= 4;
        if ((i + (size_t)index) % (is_gpu ? 2 : KL_COUNT_OF(large)) == 0)
            try_dense(&tried, first + 50 + i, whole);
    }
    kernlet_kernel_destroy(tried.kernel);
}

static void test_long_short_and_empty_axes(void **state)
{
    test_in_parallel(KL_COUNT_OF(varieties), try_shapes, *state);
}

static void try_layouts(const void *user, int64_t index)
{
    const subject tried = subject_of(user, index);
    for (int64_t i = 0; i < test_scale(80, 10); i++) {
        const uint64_t number = (uint64_t)(1000000 + index * 10000 + 2 * i);
        test_random random = test_random_for(number + 1);
        const shape whole =
            random_shape(&random, random_count(&random, tried.backend->is_gpu ? 20 : 200));
        const bool has_axis = allows_axis(tried.op) && whole.rank > 0 && !test_one_in(&random, 3);
        const int32_t axis =
            has_axis ? (int32_t)test_random_between(&random, -whole.rank, whole.rank - 1) : NO_AXIS;
        run_trial(&tried, number, &whole, axis, random_tameness(&random));
    }
    kernlet_kernel_destroy(tried.kernel);
}

static void test_random_layouts(void **state)
{
    test_in_parallel(KL_COUNT_OF(varieties), try_layouts, *state);
}

static const char *const types[] = {"bool", "i8",   "i16",   "i32",   "i64",    "u8",
                                    "u16",  "u32",  "u64",   "f16",   "bf16",   "f32",
                                    "f64",  "q3f4", "uq8f8", "q24f7", "uq0f32", "q31f32"};
static const kernlet_op typed_ops[] = {KERNLET_OP_SELECT, KERNLET_OP_SUM,    KERNLET_OP_MIN,
                                       KERNLET_OP_MAX,    KERNLET_OP_ARGMIN, KERNLET_OP_ARGMAX};

static void try_type(const void *user, int64_t index)
{
    const kernlet_op op = typed_ops[index / (int64_t)KL_COUNT_OF(types)];
    const char *const one_type[] = {types[(size_t)index % KL_COUNT_OF(types)], NULL};
    const subject tried = make_subject(user, op, one_type, op == KERNLET_OP_SELECT);
    for (int64_t i = 0; i < test_scale(10, 2); i++)
        try_dense(&tried, (uint64_t)(500000 + index * 100 + i), (shape){2, {37 + i, 131}, 0});
    kernlet_kernel_destroy(tried.kernel);
}

static void test_every_type(void **state)
{
    test_in_parallel(KL_COUNT_OF(types) * KL_COUNT_OF(typed_ops), try_type, *state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_long_short_and_empty_axes),
        cmocka_unit_test(test_random_layouts),
        cmocka_unit_test(test_every_type),
    };
    return TEST_RUN_ON_BACKENDS(tests);
}
