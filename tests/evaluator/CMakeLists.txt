kernlet_test(evaluator_policy SOURCES policy.c LIBRARIES test_support test_scratch fake_driver)

kernlet_test(evaluator_scripts SOURCES scripts.c ${PROJECT_SOURCE_DIR}/src/cuda/translate.c
    LIBRARIES expr_harness kernlet_expr kernlet_base)

kernlet_test(evaluator_switch SOURCES switch.c ../language/generator.c
    LIBRARIES test_language_support LABELS gpu)

kernlet_test(evaluator_conjunctions SOURCES conjunctions.c LIBRARIES test_support LABELS gpu)

# It takes as long as all the others, so it is left out under the sanitizers, as packages are.
kernlet_test(evaluator_source SOURCES source.c LIBRARIES test_support LABELS package)
