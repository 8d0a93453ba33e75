find_package(Python COMPONENTS Interpreter)

foreach(name records white_balance benchmark)
    add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_property(TEST ${name} PROPERTY ENVIRONMENT
        KERNLET_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_BINARY_DIR}/python
        KERNLET_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endforeach()
# These load the library into Python.
set_tests_properties(white_balance benchmark PROPERTIES LABELS bindings)
