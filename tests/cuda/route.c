/* Which variant serves a layout. A wrong choice would still be right, but slow. */
#include "cuda/route.h"
#include "base/util.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { BASE = 1 << 20, APART = 1 << 28 };

static void test_layouts_get_their_variant(void **state)
{
    static const struct {
        const char *name;
        int64_t shape[2], strides[2], offset;
        kl_variant variant;
        int access;
    } rows[] = {
        {"dense", {500, 300}, {1200, 4}, 0, KL_VARIANT_FLAT, KL_ACCESS_FORWARD},
        {"offset", {500, 300}, {1200, 4}, 4, KL_VARIANT_FLAT, KL_ACCESS_FORWARD},
        {"padded", {500, 300}, {1204, 4}, 0, KL_VARIANT_ROWS, KL_ACCESS_FORWARD},
        {"one row", {500, 300}, {0, 4}, 0, KL_VARIANT_ROWS, KL_ACCESS_ALIGNED},
        {"one column", {500, 300}, {4, 0}, 0, KL_VARIANT_ROWS, KL_ACCESS_REPEATED},
        {"reversed", {500, 300}, {-1200, -4}, 0, KL_VARIANT_ROWS, KL_ACCESS_REVERSED},
        {"channels", {500, 3}, {0, 4}, 0, KL_VARIANT_ROWS, KL_ACCESS_CYCLIC},
        {"transposed", {500, 300}, {4, 2000}, 0, KL_VARIANT_TILED, KL_ACCESS_STAGED},
        {"packed records", {500, 300}, {6600, 22}, 18, KL_VARIANT_GENERAL, KL_ACCESS_UNALIGNED},
    };
    const kl_program copy = {.input_count = 1,
                             .result_count = 1,
                             .inputs = {{.type = KERNLET_F32}},
                             .results = {{.declared = KERNLET_F32}}};
    kl_geometry geometries[KL_VARIANT_COUNT];
    for (kl_variant variant = 0; variant < KL_VARIANT_COUNT; variant++)
        geometries[variant] = kl_geometry_for(&copy, KL_FAMILY_MAP, variant);

    (void)state;
    int failures = 0;
    for (size_t i = 0; i < KL_COUNT_OF(rows); i++) {
        const kl_shape shape = {2, {rows[i].shape[0], rows[i].shape[1]}};
        const kl_operand operands[] = {
            {"x", KL_ROLE_INPUT, 0, 4, 2, (void *)(BASE + rows[i].offset), rows[i].shape,
             rows[i].strides},
            {"output", KL_ROLE_OUTPUT, 0, 4, 2, (void *)APART, rows[i].shape, NULL}};
        kl_plan plan;
        kl_route route;
        assert_int_equal(kl_plan_build(&shape, operands, 2, true, &plan, NULL), KERNLET_OK);
        kl_route_choose(&plan, KL_FAMILY_MAP, geometries, kl_tuning_for(90), &route);
        if (route.variant != rows[i].variant || route.arrays[0].access != rows[i].access) {
            print_error("%s: variant %d, access %d\n", rows[i].name, route.variant,
                        route.arrays[0].access);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_layouts_get_their_variant)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
