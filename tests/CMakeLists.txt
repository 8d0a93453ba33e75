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

option(KERNLET_FUZZ "Link the libFuzzer targets, which takes Clang" OFF)

# kernlet_fuzzer(<name> SOURCES <file>... PRODUCT <pattern under src>... [LIBRARIES <target>...])
# Builds fuzz_<name> under KERNLET_FUZZ. Otherwise it only compiles the sources, to keep them sound.
function(kernlet_fuzzer name)
    cmake_parse_arguments(FUZZ "" "" "SOURCES;PRODUCT;LIBRARIES" ${ARGN})
    if(KERNLET_FUZZ)
        list(TRANSFORM FUZZ_PRODUCT PREPEND ${PROJECT_SOURCE_DIR}/src/)
        file(GLOB product ${FUZZ_PRODUCT} ${PROJECT_SOURCE_DIR}/src/base/*.c)
        add_executable(fuzz_${name} ${FUZZ_SOURCES} ${product})
        set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
        target_compile_options(fuzz_${name} PRIVATE ${sanitizers} -O1 -g)
        target_link_options(fuzz_${name} PRIVATE ${sanitizers})
    else()
        add_library(fuzz_${name} OBJECT ${FUZZ_SOURCES})
    endif()
    target_include_directories(fuzz_${name} PRIVATE
        $<TARGET_PROPERTY:kernlet_base,INTERFACE_INCLUDE_DIRECTORIES>)
    target_link_libraries(fuzz_${name} PRIVATE ${FUZZ_LIBRARIES} m)
endfunction()

foreach(folder support expr layout cpu cache operations language cuda reliability evaluator cli
               bindings examples package)
    add_subdirectory(${folder})
endforeach()
