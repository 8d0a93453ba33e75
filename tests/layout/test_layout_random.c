/* Random small layouts, with every element's address and every shared byte worked out directly. */
#include "layout/planning.h"
#include "support/random.h"

#include <string.h>

enum { CASES = 20000, MAX_RANK = 4, MAX_EXTENT = 4, ARENA_BYTES = 1 << 14 };
enum { INPUT, OTHER_INPUT, INDEX, OUTPUT, OTHER_OUTPUT, MAX_OPERANDS };

typedef struct layout {
    int32_t rank;
    int32_t operand_count;
    int64_t count;
    bool may_reorder;
    int64_t extents[MAX_RANK];
    int64_t shapes[MAX_OPERANDS][MAX_RANK];
    int64_t strides[MAX_OPERANDS][MAX_RANK];
    kl_operand operands[MAX_OPERANDS];
} layout;

static void draw_array(test_random *random, layout *drawn, int32_t which)
{
    kl_operand *operand = &drawn->operands[which];
    int64_t *shape = drawn->shapes[which];
    int64_t *strides = drawn->strides[which];
    const bool may_broadcast = which == OTHER_INPUT;
    *operand = (kl_operand){
        .name = "x",
        .role = which >= OUTPUT ? KL_ROLE_OUTPUT : KL_ROLE_INPUT,
        .element_size = 1 << test_random_between(random, 0, 3),
        .rank = may_broadcast ? (int32_t)test_random_between(random, 0, drawn->rank) : drawn->rank,
        .data = (const void *)(BASE_ADDRESS + test_random_between(random, -100, 100)),
        .shape = shape,
        .strides = strides,
    };

    const bool is_tangled = test_one_in(random, 3);
    const int64_t innermost = test_random_between(random, 0, MAX_RANK);
    int64_t step = operand->element_size * test_random_between(random, 1, 2);
    for (int32_t turn = operand->rank - 1; turn >= 0; turn--) {
        const int64_t axis = (turn + innermost) % operand->rank;
        shape[axis] = drawn->extents[axis + drawn->rank - operand->rank];
        if (may_broadcast && test_one_in(random, 3))
            shape[axis] = 1;
        strides[axis] = test_one_in(random, 4) ? -step : step;
        if (is_tangled)
            strides[axis] = test_random_between(random, -60, 60);
        step *= shape[axis];
    }
}

static void draw_layout(test_random *random, layout *drawn)
{
    drawn->rank = (int32_t)test_random_between(random, 0, MAX_RANK);
    drawn->operand_count = (int32_t)test_random_between(random, OUTPUT, MAX_OPERANDS);
    drawn->may_reorder = test_one_in(random, 2);
    drawn->count = 1;
    for (int32_t axis = 0; axis < drawn->rank; axis++)
        drawn->count *= drawn->extents[axis] = test_random_between(random, 1, MAX_EXTENT);
    for (int32_t i = 0; i < MAX_OPERANDS; i++)
        draw_array(random, drawn, i);

    drawn->operands[INDEX] = (kl_operand){
        .role = KL_ROLE_INDEX,
        .element_size = 8,
        .axis = (int32_t)test_random_between(random, KL_FLAT_INDEX, drawn->rank - 1),
    };
    if (drawn->operand_count > OUTPUT && test_one_in(random, 4)) {
        drawn->operands[INPUT] = drawn->operands[OUTPUT];
        drawn->operands[INPUT].role = KL_ROLE_INPUT;
    }
}

/* The address, or an index's value, at a row-major position of the broadcast shape. */
static intptr_t expected_at(const layout *drawn, int32_t which, int64_t position)
{
    const kl_operand *operand = &drawn->operands[which];
    if (which == INDEX && operand->axis == KL_FLAT_INDEX)
        return position;
    intptr_t address = (intptr_t)operand->data;
    for (int32_t axis = drawn->rank - 1; axis >= 0; position /= drawn->extents[axis--]) {
        const int64_t coordinate = position % drawn->extents[axis];
        const int32_t own_axis = axis - (drawn->rank - operand->rank);
        if (which == INDEX && axis == operand->axis)
            return coordinate;
        if (own_axis >= 0 && operand->shape[own_axis] != 1)
            address += coordinate * operand->strides[own_axis];
    }
    return address;
}

static intptr_t planned_at(const kl_plan *plan, int32_t which, int64_t position)
{
    intptr_t address = plan->views[which].origin;
    for (int32_t axis = plan->rank - 1; axis >= 0; position /= plan->extents[axis--])
        address += position % plan->extents[axis] * plan->views[which].strides[axis];
    return address;
}

/* Sets the operand's bit in each of its bytes. Returns the bits that were there. */
static unsigned mark_bytes(const layout *drawn, int32_t which, uint8_t *arena)
{
    unsigned met = 0;
    for (int64_t position = 0; position < drawn->count; position++) {
        uint8_t *bytes =
            arena + (expected_at(drawn, which, position) - BASE_ADDRESS + ARENA_BYTES / 2);
        for (int32_t i = 0; i < drawn->operands[which].element_size; i++) {
            met |= bytes[i];
            bytes[i] |= 1U << which;
        }
    }
    return met;
}

static bool is_same_view(const layout *drawn, int32_t a, int32_t b)
{
    for (int64_t position = 0; position < drawn->count; position++)
        if (expected_at(drawn, a, position) != expected_at(drawn, b, position))
            return false;
    return drawn->operands[a].element_size == drawn->operands[b].element_size;
}

static bool has_right_bounds(const layout *drawn, const kl_view *view, int32_t which)
{
    intptr_t low = INTPTR_MAX;
    intptr_t high = 0;
    bool is_aligned = true;
    for (int64_t position = 0; position < drawn->count; position++) {
        const intptr_t address = expected_at(drawn, which, position);
        low = kl_min(low, address);
        high = kl_max(high, address + view->element_size);
        is_aligned &= address % view->element_size == 0;
    }
    return view->low == low && view->high == high && view->is_aligned == is_aligned;
}

static bool is_match(const layout *drawn, const kl_plan *plan, int64_t planned, int64_t position)
{
    for (int32_t i = 0; i < drawn->operand_count; i++)
        if (planned_at(plan, i, planned) != expected_at(drawn, i, position))
            return false;
    return true;
}

static bool visits_each_element_once(const layout *drawn, const kl_plan *plan)
{
    bool is_visited[MAX_EXTENT * MAX_EXTENT * MAX_EXTENT * MAX_EXTENT] = {0};
    for (int64_t planned = 0; planned < drawn->count; planned++) {
        int64_t position = 0;
        while (position < drawn->count &&
               (is_visited[position] || !is_match(drawn, plan, planned, position)))
            position++;
        if (position == drawn->count || (!drawn->may_reorder && position != planned))
            return false;
        is_visited[position] = true;
    }
    return plan->count == drawn->count;
}

static bool output_runs_upward(const kl_plan *plan)
{
    const int64_t *strides = plan->views[OUTPUT].strides;
    for (int32_t axis = 0; axis < plan->rank; axis++)
        if (strides[axis] <= (axis + 1 < plan->rank ? strides[axis + 1] : 0))
            return false;
    return true;
}

/* Returns what is wrong with the plan, or NULL. */
static const char *find_fault(const layout *drawn)
{
    uint8_t arena[ARENA_BYTES] = {0};
    bool outputs_clash = false;
    for (int32_t i = OUTPUT; i < drawn->operand_count; i++)
        outputs_clash |= mark_bytes(drawn, i, arena) != 0;

    kl_plan plan;
    const kernlet_status status =
        plan_operands(drawn->operands, drawn->operand_count, drawn->may_reorder, &plan, NULL);
    if (status != (outputs_clash ? KERNLET_ERROR_SHAPE : KERNLET_OK))
        return "status";
    if (status != KERNLET_OK)
        return NULL;

    if (!visits_each_element_once(drawn, &plan))
        return "traversal";
    if (drawn->may_reorder && drawn->operand_count > OUTPUT && !output_runs_upward(&plan))
        return "order";
    for (int32_t i = 0; i < drawn->operand_count; i++)
        if (i != INDEX && !has_right_bounds(drawn, &plan.views[i], i))
            return "bounds or alignment";

    for (int32_t input = INPUT; input <= OTHER_INPUT; input++) {
        const unsigned met = mark_bytes(drawn, input, arena);
        bool is_endangered = false;
        for (int32_t output = OUTPUT; output < drawn->operand_count; output++)
            is_endangered |= (met >> output & 1) && !is_same_view(drawn, input, output);
        if (plan.views[input].needs_snapshot != is_endangered)
            return "snapshot";
    }
    return NULL;
}

static void test_plans_agree_with_brute_force(void **state)
{
    (void)state;
    for (int number = 0; number < CASES; number++) {
        test_random random = test_random_for((uint64_t)number);
        layout drawn;
        draw_layout(&random, &drawn);
        const char *fault = find_fault(&drawn);
        if (fault)
            fail_msg("seed %lu, case %d: wrong %s", test_seed(), number, fault);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_plans_agree_with_brute_force)};
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
