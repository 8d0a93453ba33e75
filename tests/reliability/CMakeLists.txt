add_library(test_workload OBJECT workload.c)
target_link_libraries(test_workload PUBLIC test_support)

foreach(name threads)
    kernlet_backend_test(${name} ${name}.c $<TARGET_OBJECTS:test_workload>)
endforeach()
set_property(TEST threads APPEND PROPERTY LABELS threads)

add_library(fake_driver SHARED fake_driver.c)
target_include_directories(fake_driver PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(fake_driver PRIVATE -Wno-unused-parameter)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fake)
# An old-style run path comes before LD_LIBRARY_PATH, where a real driver may be.
target_link_options(fake_driver INTERFACE LINKER:--disable-new-dtags)

# The linker can only wrap the allocations of the static library.
kernlet_test(faults SOURCES faults.c allocations.c
    LIBRARIES kernlet_static test_workload test_scratch fake_driver)
foreach(call aligned_alloc calloc ffi_closure_alloc ffi_closure_free free freelocale malloc
             newlocale posix_memalign pthread_create realloc strdup)
    target_link_options(test_faults PRIVATE LINKER:--wrap=${call})
endforeach()
