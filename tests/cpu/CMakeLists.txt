kernlet_test(cpu_pool SOURCES test_pool.c ${PROJECT_SOURCE_DIR}/src/cpu/pool.c
    LIBRARIES kernlet_base m)
target_link_options(test_cpu_pool PRIVATE LINKER:--wrap=pthread_create)

kernlet_test(cpu_loops SOURCES test_loops.c ../support/random.c
    LIBRARIES kernlet_cpu kernlet_expr kernlet_base)
kernlet_test(cpu_folds SOURCES test_folds.c ../support/random.c
    LIBRARIES kernlet_cpu kernlet_expr kernlet_base)

kernlet_test(cpu_calls SOURCES test_calls.c LIBRARIES test_support)
kernlet_test(cpu_blocks SOURCES test_blocks.c LIBRARIES test_support)
