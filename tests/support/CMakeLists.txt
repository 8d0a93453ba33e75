add_library(test_support STATIC arrays.c kernels.c random.c runner.c values.c
    ${PROJECT_SOURCE_DIR}/src/base/buffer.c)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC kernlet PkgConfig::CMOCKA Threads::Threads m)

# kernlet_backend_test(<name> <source>...) builds test_<name>, which runs on every back end.
# CTest runs it as <name> on the CPU, and as <name>_cuda and <name>_evaluator, which are skipped
# without a GPU. All start in the root of the source tree.
function(kernlet_backend_test name)
    kernlet_test(${name} SOURCES ${ARGN} LIBRARIES test_support)
    get_test_property(${name} ENVIRONMENT environment)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT KERNLET_TEST_BACKEND=cpu)
    set_tests_properties(${name} PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    foreach(backend cuda evaluator)
        add_test(NAME ${name}_${backend} COMMAND test_${name})
        set_tests_properties(${name}_${backend} PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu
            ENVIRONMENT "${environment};KERNLET_TEST_BACKEND=${backend}"
            WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    endforeach()
endfunction()
