find_package(Python COMPONENTS Interpreter)

foreach(name operations files explain precompile usage)
    add_test(NAME cli_${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(cli_${name} PROPERTIES LABELS cli
        SKIP_REGULAR_EXPRESSION "No module named '?(pytest|numpy)"
        ENVIRONMENT KERNLET_COMMAND=$<TARGET_FILE:kernlet_command>)
endforeach()

# With Clang: build fuzz_npy, then run it with -dict=tests/cli/fuzz_npy.dict.
if(KERNLET_FUZZ)
    set(reader ${PROJECT_SOURCE_DIR}/src/cli)
    add_executable(fuzz_npy fuzz_npy.c ${reader}/array.c ${reader}/npy.c)
    target_include_directories(fuzz_npy PRIVATE ${reader})
    set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_compile_options(fuzz_npy PRIVATE ${sanitizers} -O1 -g)
    target_link_options(fuzz_npy PRIVATE ${sanitizers})
    target_link_libraries(fuzz_npy PRIVATE kernlet)
endif()
