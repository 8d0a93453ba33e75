add_library(expr_harness OBJECT harness.c)
target_include_directories(expr_harness PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(expr_harness PUBLIC kernlet_expr PkgConfig::CMOCKA)

foreach(name refusals programs scalars limits wide_ops)
    kernlet_test(expr_${name} SOURCES test_${name}.c LIBRARIES expr_harness kernlet_expr kernlet_base)
endforeach()
target_link_options(test_expr_limits PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup)

# A locale with a decimal comma. localedef complains of the categories left out, and writes it.
execute_process(OUTPUT_QUIET ERROR_QUIET COMMAND localedef --force
    -i ${CMAKE_CURRENT_SOURCE_DIR}/comma.locale ${CMAKE_CURRENT_BINARY_DIR}/comma)
set_property(TEST expr_scalars APPEND PROPERTY ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})

# Run it with -dict=tests/expr/fuzz_parser.dict.
kernlet_fuzzer(parser SOURCES fuzz_parser.c PRODUCT expr/*.c)
