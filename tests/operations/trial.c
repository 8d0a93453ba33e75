#include "trial.h"

#include "reference.h"

enum { MOST_ARRAYS = TRIAL_MOST_RESULTS + 1, GAP_BYTE = 0x7e };

typedef struct trial {
    const subject *of;
    test_random random;
    shape whole;
    int32_t axis; /* From the start. */
    int64_t tameness;
    int64_t lines, length, step; /* Without an axis, everything is one line. */
    kl_buffer what;
    layout layouts[MOST_ARRAYS];
    test_array arrays[MOST_ARRAYS];
    kernlet_arg args[MOST_ARRAYS];
    long double *values[MOST_ARRAYS]; /* By row-major position. */
    bool *is_kept;
    kernlet_call call;
    kernlet_arg outputs[TRIAL_MOST_RESULTS];
} trial;

subject make_subject(const test_backend *backend, kernlet_op op, const char *const *types,
                     bool has_filter)
{
    subject made = {.backend = backend, .op = op};
    kl_buffer parameters = {0}, expression = {0};
    for (int i = 0; types[i]; i++) {
        made.types[made.result_count++] = test_type(types[i]);
        kl_buffer_print(&parameters, "%s%s %c[]", i ? ", " : "", types[i], 'a' + i);
        kl_buffer_print(&expression, "%s%c%s", i ? ", " : "{", 'a' + i, types[i + 1] ? "" : "}");
    }
    kl_buffer_print(&parameters, "%s", has_filter ? ", u8 keep[]" : "");
    made.types[made.result_count] = KERNLET_U8;
    made.array_count = made.result_count + has_filter;
    made.kernel = test_compile_filtered(
        backend, &(test_source){.parameters = parameters.data, .expression = expression.data},
        has_filter ? "keep" : NULL);
    snprintf(made.name, sizeof made.name, "%s of (%s)", kernlet_op_name(op), parameters.data);
    kl_buffer_release(&expression);
    kl_buffer_release(&parameters);
    return made;
}

/* ---- Inputs ---------------------------------------------------------------------------------- */

typedef enum flavour { ANY_BITS, TIES, LOWEST, HIGHEST, WITH_NAN, FLAVOUR_COUNT } flavour;

/* Floating terms stay small and whole, so that their sum is exact in any order. */
static long double random_real(test_random *random, kernlet_type type, flavour kind, bool is_term,
                               int64_t length)
{
    static const long double specials[] = {NAN, NAN, -NAN, INFINITY, -INFINITY, -0.0L};
    const uint64_t bits = test_random_bits(random);
    if (kind == WITH_NAN && test_one_in(random, length + 1))
        return TEST_PICK(random, specials);
    if (!is_term && (kind == LOWEST || kind == HIGHEST))
        return kind == LOWEST ? -INFINITY : INFINITY;
    if (!is_term && kind == ANY_BITS && !isnan(test_get(type, &bits, 0)))
        return test_get(type, &bits, 0);
    return (int)(bits % 7) - 3;
}

static uint64_t random_whole(test_random *random, kernlet_type type, flavour kind)
{
    const kernlet_type storage = kernlet_type_storage(type);
    const bool is_signed = storage >= KERNLET_I8 && storage <= KERNLET_I64;
    const uint64_t lowest = (uint64_t)is_signed << (8 * kernlet_type_size(type) - 1);
    if (kind == LOWEST || kind == HIGHEST)
        return kind == LOWEST ? lowest : ~lowest;
    return kind == TIES ? test_random_bits(random) % 5 - 2 : test_random_bits(random);
}

/* The share of elements that are not zero: none, about one in a line, some, nearly all, or all. */
static double random_density(trial *t)
{
    const double rare = 1 / ((double)t->length + 1);
    const double densities[] = {0, rare, rare, 0.02, 0.5, 0.5, 1 - rare, 1};
    return TEST_PICK(&t->random, densities);
}

static line line_at(const trial *t, int result, int64_t index)
{
    const int64_t start = index / t->step * t->step * t->length + index % t->step;
    return (line){t->of->types[result], t->values[result], t->is_kept, start, t->step, t->length};
}

static void fill(trial *t, int which, char *host, const int64_t *places)
{
    const kernlet_op op = t->of->op;
    const kernlet_type type = t->of->types[which];
    const bool is_filter = which == t->of->result_count;
    const bool is_condition = is_filter || op <= KERNLET_OP_WHERE || type == KERNLET_BOOL;
    const double density = is_condition ? random_density(t) : 1;
    const flavour kind = is_filter ? ANY_BITS : test_random_bits(&t->random) % FLAVOUR_COUNT;
    const int32_t size = kernlet_type_size(type);

    for (int64_t i = 0; i < t->whole.count; i++) {
        char *element = host + places[i];
        if (density < 1 && test_random_unit(&t->random) >= density)
            write_unsigned(element, size, 0);
        else if (test_is_floating(type))
            test_set(type, element, 0,
                     random_real(&t->random, type, kind, op == KERNLET_OP_SUM, t->length));
        else
            write_unsigned(element, size, random_whole(&t->random, type, kind) | is_condition);
    }
    /* Otherwise nearly every extreme of short lines would be refused. */
    if (is_filter && is_extreme(op) && t->length > 0 && !test_one_in(&t->random, 6)) {
        for (int64_t i = 0; i < t->lines; i++) {
            const int64_t kept = test_random_between(&t->random, 0, t->length - 1);
            host[places[line_at(t, 0, i).start + kept * t->step]] = 1;
        }
    }
}

static layout choose_layout(trial *t, const shape *whole, kernlet_type type, layout_kind kind,
                            const char *name)
{
    const int32_t size = kernlet_type_size(type);
    const layout chosen = t->tameness && whole->count > 0
                              ? random_layout(&t->random, whole, size, kind, t->tameness)
                              : dense_layout(whole, size);
    layout_describe(&chosen, name, &t->what);
    return chosen;
}

static void make_input(trial *t, int which)
{
    const kernlet_type type = t->of->types[which];
    layout *array = &t->layouts[which];
    *array = choose_layout(t, &t->whole, type, which == 0 ? LAYOUT_FULL : LAYOUT_ANY, "input");
    int64_t *places = layout_places(array);
    char *host = test_allocate(array->bytes);
    memset(host, GAP_BYTE, (size_t)array->bytes);
    fill(t, which, host, places);

    /* Elements may share bytes, so the values are known only now. */
    t->values[which] = test_allocate(t->whole.count * (int64_t)sizeof(long double));
    for (int64_t i = 0; i < t->whole.count; i++) {
        const long double value = test_get(type, host + places[i], 0);
        t->values[which][i] = type == KERNLET_BOOL ? value != 0 : value;
    }
    t->arrays[which] = test_input(t->of->backend, host, array->bytes, array->misalignment);
    t->args[which] = layout_arg(array, t->whole.count > 0 ? t->arrays[which].data : NULL);
    free(host);
    free(places);
}

/* ---- Outputs --------------------------------------------------------------------------------- */

static kernlet_type output_type(const trial *t, int result)
{
    return reference_type(t->of->op, t->of->types[result]);
}

static int64_t random_offset(trial *t)
{
    return t->tameness ? test_random_between(&t->random, 0, 17) : 0;
}

static void check_announcement(const trial *t, int32_t count, const shape *expected)
{
    kernlet_results results = {.size = sizeof results};
    kernlet_error error;
    if (!test_succeeded(kernlet_get_results(t->of->kernel, &t->call, &results, &error), &error,
                        t->what.data))
        return;
    bool agrees =
        results.count == count && results.rank == expected->rank &&
        memcmp(results.shape, expected->extents, (size_t)expected->rank * sizeof(int64_t)) == 0;
    for (int i = 0; i < count; i++)
        agrees &= results.types[i] == output_type(t, i);
    TEST_CHECK(agrees, "the wrong outputs were announced: %s", t->what.data);
}

static bool succeeds(const trial *t)
{
    kernlet_error error;
    return test_succeeded(test_call(t->of->backend, t->of->kernel, t->call, &error), &error,
                          t->what.data);
}

/* Takes the answer on the host or in the back end's own memory. */
static void check_answer(trial *t, int64_t expected)
{
    test_array placed = test_output(t->of->backend, sizeof(int64_t), 0);
    int64_t answer = TEST_NO_ANSWER;
    const bool is_placed = test_one_in(&t->random, 2);
    t->call.answer = is_placed ? (int64_t *)placed.data : &answer;
    t->call.answer_place = is_placed ? KERNLET_ANSWER_DEVICE : KERNLET_ANSWER_HOST;
    if (succeeds(t) && (!is_placed || test_fetch(&placed, &answer, t->what.data)))
        TEST_CHECK(answer == expected, "the answer (place %d) is %ld, expected %ld: %s", is_placed,
                   answer, expected, t->what.data);
    t->call.answer = NULL;
    test_release(&placed);
}

/* Reports a wrong element, or a change to any other byte. */
static void check_output(const trial *t, int result, const test_array *output,
                         const int64_t *places, const long double *expected, int64_t count)
{
    const kernlet_type type = output_type(t, result);
    unsigned char *found = test_allocate(output->bytes);
    bool is_right = test_fetch(output, found, t->what.data);
    for (int64_t i = 0; i < count && is_right; i++) {
        const long double value = test_get(type, found + places[i], 0);
        const bool ignores_sign = t->of->op != KERNLET_OP_SELECT && value == expected[i];
        is_right = TEST_CHECK(ignores_sign || test_is_same(value, expected[i]),
                              "output %d, element %ld is %.21Lg, expected %.21Lg: %s", result, i,
                              value, expected[i], t->what.data);
        memset(found + places[i], TEST_GUARD_BYTE, (size_t)kernlet_type_size(type));
    }
    for (int64_t i = 0; i < output->bytes && is_right; i++)
        is_right = TEST_CHECK(found[i] == TEST_GUARD_BYTE, "output %d, stray byte %ld: %s", result,
                              i, t->what.data);
    free(found);
}

static void try_answer(trial *t)
{
    const line all = line_at(t, 0, 0);
    long double expected = 0;
    reference_reduce(t->of->op, &all, &expected);
    check_announcement(t, 0, &t->whole);
    check_answer(t, (int64_t)expected);
}

static void try_selection(trial *t)
{
    const bool is_where = t->of->op == KERNLET_OP_WHERE;
    long double *expected[TRIAL_MOST_RESULTS] = {0};
    test_array vectors[TRIAL_MOST_RESULTS] = {0};
    int64_t count = 0;
    for (int k = 0; k < t->of->result_count; k++) {
        expected[k] = test_allocate(t->whole.count * (int64_t)sizeof **expected);
        count = 0;
        for (int64_t i = 0; i < t->whole.count; i++) {
            if (t->is_kept[i] && (!is_where || t->values[k][i] != 0))
                expected[k][count++] = is_where ? i : t->values[k][i];
        }
    }
    const int64_t capacities[] = {0,
                                  kl_max(count - 1, 0),
                                  count,
                                  count,
                                  count + 1,
                                  t->whole.count,
                                  test_random_between(&t->random, 0, count)};
    const shape room = {1, {TEST_PICK(&t->random, capacities)}, 0};
    kl_buffer_print(&t->what, "\n  capacity %ld", room.extents[0]);
    for (int k = 0; k < t->of->result_count; k++) {
        const int64_t bytes = room.extents[0] * kernlet_type_size(output_type(t, k));
        vectors[k] = test_output(t->of->backend, bytes, random_offset(t));
        t->outputs[k] = test_vector(bytes ? vectors[k].data : NULL, room.extents[0]);
    }
    t->call.output_count = t->of->result_count;
    check_announcement(t, t->of->result_count, &(shape){1, {t->whole.count}, 0});
    check_answer(t, count);

    const int64_t stored = kl_min(count, room.extents[0]);
    for (int k = 0; k < t->of->result_count; k++) {
        const layout dense =
            dense_layout(&(shape){1, {stored}, stored}, kernlet_type_size(output_type(t, k)));
        int64_t *places = layout_places(&dense);
        check_output(t, k, &vectors[k], places, expected[k], stored);
        test_release(&vectors[k]);
        free(places);
        free(expected[k]);
    }
}

static shape output_shape(const trial *t)
{
    shape rest = {.count = t->lines};
    for (int32_t axis = 0; t->call.has_axis && axis < t->whole.rank; axis++) {
        if (axis != t->axis)
            rest.extents[rest.rank++] = t->whole.extents[axis];
    }
    return rest;
}

/* Totals, or arrays along an axis. Totals go to the host as often as to the back end. */
static void try_reduction(trial *t)
{
    const shape rest = output_shape(t);
    const bool is_to_host = !t->call.has_axis && test_one_in(&t->random, 2);
    const test_backend home = is_to_host ? test_open("cpu") : *t->of->backend;
    long double *expected[TRIAL_MOST_RESULTS];
    layout layouts[TRIAL_MOST_RESULTS];
    test_array arrays[TRIAL_MOST_RESULTS];
    bool is_empty = is_extreme(t->of->op) && t->length == 0;
    for (int k = 0; k < t->of->result_count; k++) {
        expected[k] = test_allocate(t->lines * (int64_t)sizeof **expected);
        for (int64_t i = 0; i < t->lines; i++) {
            const line one = line_at(t, k, i);
            is_empty |= !reference_reduce(t->of->op, &one, &expected[k][i]);
        }
        layouts[k] = choose_layout(t, &rest, output_type(t, k), LAYOUT_DISTINCT, home.name);
        arrays[k] = test_output(&home, layouts[k].bytes, layouts[k].misalignment);
        t->outputs[k] = layout_arg(&layouts[k], arrays[k].data);
    }
    t->call.output_count = t->of->result_count;
    check_announcement(t, t->of->result_count, &rest);

    const bool has_run = !is_empty && succeeds(t);
    if (is_empty) {
        const kernlet_status status = test_call(t->of->backend, t->of->kernel, t->call, NULL);
        TEST_CHECK(status == KERNLET_ERROR_EMPTY, "status %d for the extreme of nothing: %s",
                   status, t->what.data);
    }
    for (int k = 0; k < t->of->result_count; k++) {
        int64_t *places = layout_places(&layouts[k]);
        if (has_run)
            check_output(t, k, &arrays[k], places, expected[k], t->lines);
        else if (is_empty && !t->call.has_axis)
            test_is_untouched(&arrays[k], t->what.data);
        test_release(&arrays[k]);
        free(places);
        free(expected[k]);
    }
    if (is_to_host)
        kernlet_close(home.context);
}

static void measure_lines(trial *t)
{
    t->lines = t->step = 1;
    t->length = t->call.has_axis ? t->whole.extents[t->axis] : t->whole.count;
    for (int32_t axis = 0; t->call.has_axis && axis < t->whole.rank; axis++) {
        t->lines *= axis == t->axis ? 1 : t->whole.extents[axis];
        t->step *= axis > t->axis ? t->whole.extents[axis] : 1;
    }
}

void run_trial(const subject *tried, uint64_t number, const shape *whole, int32_t axis,
               int64_t tameness)
{
    trial t = {.of = tried,
               .random = test_random_for(number),
               .whole = *whole,
               .axis = axis < 0 ? axis + whole->rank : axis,
               .tameness = tameness};
    t.call = (kernlet_call){.size = sizeof t.call,
                            .op = tried->op,
                            .args = t.args,
                            .arg_count = tried->array_count,
                            .outputs = t.outputs,
                            .has_axis = axis != NO_AXIS,
                            .axis = axis};
    measure_lines(&t);
    kl_buffer_print(&t.what, "%s, seed %lu, case %lu", tried->name, test_seed(), number);
    if (t.call.has_axis)
        kl_buffer_print(&t.what, ", axis %d", axis);

    for (int i = 0; i < tried->array_count; i++)
        make_input(&t, i);
    t.is_kept = test_allocate(whole->count);
    for (int64_t i = 0; i < whole->count; i++)
        t.is_kept[i] =
            tried->array_count == tried->result_count || t.values[tried->result_count][i] != 0;

    if (tried->op == KERNLET_OP_WHERE || tried->op == KERNLET_OP_SELECT)
        try_selection(&t);
    else if (t.call.has_axis || tried->op >= KERNLET_OP_SUM)
        try_reduction(&t);
    else
        try_answer(&t);

    for (int i = 0; i < tried->array_count; i++) {
        test_release(&t.arrays[i]);
        free(t.values[i]);
    }
    free(t.is_kept);
    kl_buffer_release(&t.what);
}
