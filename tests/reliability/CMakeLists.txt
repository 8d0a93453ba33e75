add_library(test_workload OBJECT workload.c)
target_link_libraries(test_workload PUBLIC test_support)

add_library(fake_driver SHARED fake_driver.c)
target_include_directories(fake_driver PRIVATE
    $<TARGET_PROPERTY:kernlet_base,INTERFACE_INCLUDE_DIRECTORIES> ${PROJECT_SOURCE_DIR}/tests)
# ThreadSanitizer takes it for a race when glibc frees the dynamic thread-locals of an ended thread.
target_compile_options(fake_driver PRIVATE -Wno-unused-parameter -ftls-model=initial-exec)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fake)
# An old-style run path comes before LD_LIBRARY_PATH, where a real driver may be.
target_link_options(fake_driver INTERFACE LINKER:--disable-new-dtags)

# These also run as <name>_fake, which takes the GPU's paths through the host code on any machine.
foreach(name host memory threads)
    kernlet_backend_test(${name} ${name}.c $<TARGET_OBJECTS:test_workload>)
    add_dependencies(test_${name} fake_driver fake_nvrtc)
    add_test(NAME ${name}_fake COMMAND test_${name})
    set_property(TEST ${name}_fake PROPERTY ENVIRONMENT
        LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_driver> KERNLET_NVRTC=$<TARGET_FILE:fake_nvrtc>
        KERNLET_CACHE_DIR= KERNLET_TEST_BACKEND=cuda KERNLET_REQUIRE_GPU=1)
endforeach()
# The driver only says how much memory the whole GPU has in use.
set_tests_properties(memory_cuda memory_evaluator PROPERTIES RUN_SERIAL ON)
target_sources(test_memory PRIVATE
    ${PROJECT_SOURCE_DIR}/src/cuda/driver.c ${PROJECT_SOURCE_DIR}/src/base/error.c)

kernlet_test(workers SOURCES workers.c LIBRARIES test_workload test_scratch fake_driver)

# The linker can only wrap the allocations of the static library.
kernlet_test(faults SOURCES faults.c allocations.c
    LIBRARIES kernlet_static test_workload test_scratch fake_driver)
foreach(call aligned_alloc calloc ffi_closure_alloc ffi_closure_free free freelocale malloc
             newlocale posix_memalign pthread_create realloc strdup)
    target_link_options(test_faults PRIVATE LINKER:--wrap=${call})
endforeach()

kernlet_fuzzer(entry SOURCES fuzz_entry.c PRODUCT cache/entry.c cache/hash.c compiler/target.c
    LIBRARIES PkgConfig::NETTLE)
