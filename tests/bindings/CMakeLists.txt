kernlet_backend_test(closure test_closure.c)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

# kernlet_pytest(<name> <marker expression> <labels>) runs a part of the Python tests.
function(kernlet_pytest name markers labels)
    add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        COMMAND Python::Interpreter -m pytest -q -ra -p no:cacheprovider -m ${markers})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${labels}" ENVIRONMENT
        "PYTHONPATH=${PROJECT_BINARY_DIR}/python;KERNLET_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
endfunction()

kernlet_pytest(python "not gpu and not package" bindings)
kernlet_pytest(python_cuda gpu "bindings;gpu")
kernlet_pytest(python_package package package)
set_property(TEST python_package APPEND PROPERTY ENVIRONMENT KERNLET_EVALUATOR_ARCHS=none)
