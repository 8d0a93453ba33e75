find_package(Python COMPONENTS Interpreter)

foreach(name operations files explain precompile usage)
    add_test(NAME cli_${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(cli_${name} PROPERTIES LABELS cli
        SKIP_REGULAR_EXPRESSION "No module named '?(pytest|numpy)"
        ENVIRONMENT KERNLET_COMMAND=$<TARGET_FILE:kernlet_command>)
endforeach()

# Run it with -dict=tests/cli/fuzz_npy.dict.
kernlet_fuzzer(npy SOURCES fuzz_npy.c PRODUCT cli/array.c cli/npy.c LIBRARIES kernlet)
