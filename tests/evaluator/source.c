/* The real NVRTC accepts the evaluator. Needs no GPU. */
#include "support/support.h"

/* The oldest architecture lacks the most instructions. The Python package's test takes a late one.
 */
static void test_the_evaluator_compiles_for_the_oldest_architecture(void **state)
{
    const test_backend *backend = *state;
    test_need_nvrtc(backend);
    char *folder = NULL;
    kernlet_error error;
    assert_int_equal(kernlet_info(backend->context, KERNLET_INFO_CACHE_DIR, &folder, NULL), 0);
    test_succeeded(kernlet_precompile_evaluator(backend->context, "sm_75", folder, NULL, &error),
                   &error, "the evaluator");
    kernlet_text_free(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_evaluator_compiles_for_the_oldest_architecture)};
    return TEST_RUN_ON("cpu", tests);
}
