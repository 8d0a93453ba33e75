# The worker loads or replaces these two, so like the worker they are never sanitized.
add_library(fake_nvrtc MODULE fake_nvrtc.c ${PROJECT_SOURCE_DIR}/src/base/buffer.c)
add_executable(fake_worker fake_worker.c)
foreach(fake fake_nvrtc fake_worker)
    target_include_directories(${fake} PRIVATE
        $<TARGET_PROPERTY:kernlet_worker,INCLUDE_DIRECTORIES>)
    target_compile_definitions(${fake} PRIVATE KL_VERSION="${PROJECT_VERSION}")
    target_compile_options(${fake} PRIVATE -fno-sanitize=all)
    target_link_options(${fake} PRIVATE -fno-sanitize=all)
    set_target_properties(${fake} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fake
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fake)
endforeach()
set_target_properties(fake_nvrtc PROPERTIES OUTPUT_NAME nvrtc SUFFIX .so.12)
add_custom_command(TARGET fake_nvrtc POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:fake_nvrtc>
            $<TARGET_FILE_DIR:fake_nvrtc>/libnvrtc-builtins.so.12.99)

add_library(test_scratch STATIC scratch.c ${PROJECT_SOURCE_DIR}/src/base/buffer.c)
target_include_directories(test_scratch PUBLIC ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_scratch PUBLIC PkgConfig::CMOCKA)
add_dependencies(test_scratch fake_nvrtc fake_worker)

add_library(cache_fixture OBJECT fixture.c)
target_link_libraries(cache_fixture PUBLIC kernlet_cache test_scratch)

set(parts cache_fixture kernlet_cache kernlet_compiler kernlet_base)
kernlet_test(compiler SOURCES test_compiler.c LIBRARIES ${parts})
kernlet_test(cache_lookup SOURCES test_lookup.c LIBRARIES ${parts})
kernlet_test(cache_upkeep SOURCES test_upkeep.c LIBRARIES ${parts})
kernlet_test(cache_errands SOURCES test_errands.c LIBRARIES ${parts})
kernlet_test(cache_faults SOURCES test_faults.c faults.c LIBRARIES ${parts})

add_library(errand_plugin MODULE errand_plugin.c)
target_link_libraries(errand_plugin PRIVATE kernlet_cache kernlet_compiler kernlet_base)
set_target_properties(errand_plugin PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fake)
add_dependencies(test_cache_errands errand_plugin)

foreach(call calloc chmod close fchmod fstat fstatat fsync ftruncate linkat mkdir mkdirat open openat
             read realloc renameat scandirat stat unlinkat utimensat write)
    target_link_options(test_cache_faults PRIVATE LINKER:--wrap=${call})
endforeach()

find_path(NVRTC_INCLUDE_DIR nvrtc.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(NVRTC_INCLUDE_DIR)
    target_sources(test_compiler PRIVATE check_nvrtc_api.c)
    target_include_directories(test_compiler SYSTEM PRIVATE ${NVRTC_INCLUDE_DIR})
endif()

kernlet_backend_test(precompiled test_precompiled.c)
