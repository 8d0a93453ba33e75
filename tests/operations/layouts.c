#include "layouts.h"

/* Steps and padding stop once an array is this many times its dense size. */
enum { MOST_SPARSENESS = 4 };

int64_t random_count(test_random *random, int64_t large_odds)
{
    bool is_large = test_one_in(random, large_odds);
    return (int64_t)exp2(is_large ? 15 + 5 * test_random_unit(random)
                                  : 15 * test_random_unit(random));
}

static int64_t random_extent(test_random *random, int64_t most)
{
    int64_t extent = (int64_t)pow((double)most, test_random_unit(random));
    switch (test_random_between(random, 0, 3)) {
    case 0:
        return test_random_between(random, 1, kl_min(most, 17));
    case 1:
        return INT64_C(1) << ilogb((double)extent);
    case 2:
        return extent | 1;
    default:
        return extent > 16 ? extent / 16 * 16 : extent;
    }
}

shape random_shape(test_random *random, int64_t count)
{
    static const int32_t ranks[] = {1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6};
    if (count == 1 && test_one_in(random, 2))
        return (shape){.rank = 0, .count = 1};

    shape whole = {.rank = TEST_PICK(random, ranks), .count = 1};
    int64_t longest = test_random_between(random, 0, whole.rank - 1);
    for (int32_t axis = whole.rank - 1; axis >= 0; axis--) {
        if (axis != longest) {
            whole.extents[axis] = random_extent(random, kl_max(count / whole.count, 1));
            whole.count *= whole.extents[axis];
        }
    }
    int64_t rest = kl_divide_up(count, whole.count);
    whole.extents[longest] = rest > 16 && test_one_in(random, 3) ? rest / 16 * 16 : rest;
    whole.count *= whole.extents[longest];
    return whole;
}

int64_t random_tameness(test_random *random)
{
    static const int64_t odds[] = {2, 3, 3, 5, 5, 10};
    return TEST_PICK(random, odds);
}

static void broadcast_some_axes(test_random *random, layout *array)
{
    for (int32_t axis = 0; axis < array->whole.rank; axis++) {
        if (test_one_in(random, 2))
            array->extents[axis] = 1;
    }
    while (array->first_axis < array->whole.rank && array->extents[array->first_axis] == 1 &&
           !test_one_in(random, 3))
        array->first_axis++;
}

/* From the axis that lies innermost in memory, outward. */
static void choose_order(test_random *random, int32_t rank, int64_t tameness, int32_t *order)
{
    for (int32_t i = 0; i < rank; i++)
        order[i] = rank - 1 - i;
    if (rank < 2 || !test_one_in(random, tameness))
        return;

    int32_t swaps = test_one_in(random, 2) ? 1 : rank - 1;
    for (int32_t i = 0; i < swaps; i++) {
        int64_t other = test_random_between(random, i + (swaps == 1), rank - 1);
        int32_t axis = order[other];
        order[other] = order[i];
        order[i] = axis;
    }
}

static void choose_strides(test_random *random, layout *array, layout_kind kind, int64_t tameness)
{
    int32_t order[LAYOUT_MAX_RANK];
    choose_order(random, array->whole.rank, tameness, order);

    int64_t size = array->element_size, dense = size, stride = size;
    if (test_one_in(random, 4 * tameness))
        stride += test_random_between(random, 1, 3 * size); /* A field of packed records. */

    for (int32_t i = 0; i < array->whole.rank; i++) {
        int32_t axis = order[i];
        if (array->extents[axis] == 1 ||
            (kind != LAYOUT_DISTINCT && test_one_in(random, 8 * tameness)))
            continue;
        if (stride < MOST_SPARSENESS * dense) {
            if (test_one_in(random, 3 * tameness))
                stride *= test_random_between(random, 2, 3);
            else if (i > 0 && test_one_in(random, tameness))
                stride += test_random_between(random, 1, 17) * (test_one_in(random, 6) ? 1 : size);
        }
        if (kind != LAYOUT_DISTINCT && i > 0 && test_one_in(random, 10 * tameness))
            stride = size; /* A sliding window. */

        array->strides[axis] = test_one_in(random, 2 * tameness) ? -stride : stride;
        stride *= array->extents[axis];
        dense *= array->extents[axis];
    }
}

static layout begin_layout(const shape *whole, int32_t element_size)
{
    layout array = {.whole = *whole, .element_size = element_size, .bytes = element_size};
    memcpy(array.extents, whole->extents, sizeof array.extents);
    return array;
}

layout random_layout(test_random *random, const shape *whole, int32_t element_size,
                     layout_kind kind, int64_t tameness)
{
    layout array = begin_layout(whole, element_size);
    if (kind == LAYOUT_ANY && test_one_in(random, 2))
        broadcast_some_axes(random, &array);
    choose_strides(random, &array, kind, tameness);

    for (int32_t axis = 0; axis < whole->rank; axis++) {
        int64_t reach = array.strides[axis] * (array.extents[axis] - 1);
        array.origin += kl_max(-reach, 0);
        array.bytes += labs(reach);
    }
    if (test_one_in(random, 2))
        array.misalignment = test_random_between(random, 1, 17) *
                             (test_one_in(random, 2 * tameness) ? 1 : element_size);
    return array;
}

layout dense_layout(const shape *whole, int32_t element_size)
{
    layout array = begin_layout(whole, element_size);
    for (int32_t axis = whole->rank - 1; axis >= 0; axis--) {
        array.strides[axis] = array.bytes;
        array.bytes *= whole->extents[axis];
    }
    return array;
}

int64_t layout_place(const layout *array, int64_t position)
{
    int64_t place = array->origin;
    for (int32_t axis = array->whole.rank - 1; axis >= 0; axis--) {
        place += position % array->whole.extents[axis] * array->strides[axis];
        position /= array->whole.extents[axis];
    }
    return place;
}

int64_t *layout_places(const layout *array)
{
    int64_t *places = test_allocate(array->whole.count * (int64_t)sizeof *places);
    int64_t known = 1;
    if (array->whole.count == 0)
        return places;

    places[0] = array->origin;
    for (int32_t axis = array->whole.rank - 1; axis >= 0; axis--) {
        for (int64_t i = known; i < known * array->whole.extents[axis]; i++)
            places[i] = places[i - known] + array->strides[axis];
        known *= array->whole.extents[axis];
    }
    return places;
}

kernlet_arg layout_arg(const layout *array, const char *lowest_byte)
{
    return test_view(lowest_byte + array->origin, array->whole.rank - array->first_axis,
                     array->extents + array->first_axis, array->strides + array->first_axis);
}

static void describe_axes(const layout *array, const int64_t *values, kl_buffer *text)
{
    for (int32_t axis = array->first_axis; axis < array->whole.rank; axis++)
        kl_buffer_print(text, "%s%ld", axis > array->first_axis ? "," : "", values[axis]);
}

void layout_describe(const layout *array, const char *name, kl_buffer *text)
{
    kl_buffer_print(text, "\n  %s: u%d shape (", name, 8 * array->element_size);
    describe_axes(array, array->extents, text);
    kl_buffer_print(text, ") strides (");
    describe_axes(array, array->strides, text);
    kl_buffer_print(text, ") offset %ld+%ld", array->misalignment, array->origin);
}
