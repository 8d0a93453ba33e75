pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# kernlet_test(<name> SOURCES <file>... [LIBRARIES <target>...] [LABELS <label>...])
# Builds test_<name> with cmocka and runs it with a kernel cache inside the build folder.
# Exit status 77 reports the whole test as skipped.
function(kernlet_test name)
    cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES;LABELS" ${ARGN})
    add_executable(test_${name} ${TEST_SOURCES})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(test_${name} PRIVATE
        ${TEST_LIBRARIES} PkgConfig::CMOCKA Threads::Threads ${CMAKE_DL_LIBS} m)
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${TEST_LABELS}"
        ENVIRONMENT KERNLET_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

foreach(folder support expr layout cpu cache operations language cuda reliability cli bindings package)
    add_subdirectory(${folder})
endforeach()
