add_library(test_layouts STATIC layouts.c reference.c trial.c)
target_link_libraries(test_layouts PUBLIC test_support)

foreach(name alignment errors filters large operands overlap pairs random_map random_reduce
    random_search reduce_errors shapes sums)
    kernlet_backend_test(operations_${name} ${name}.c)
    target_link_libraries(test_operations_${name} PRIVATE test_layouts)
endforeach()
