set(cache KERNLET_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

foreach(name demo nbody radar records)
    add_executable(kernlet_${name} ${name}.c)
    target_link_libraries(kernlet_${name} PRIVATE kernlet m)
endforeach()

# These check their own answers. tests/examples runs the ones that take input.
add_test(NAME demo COMMAND kernlet_demo 100000)
add_test(NAME nbody COMMAND kernlet_nbody 1001)
add_test(NAME radar COMMAND kernlet_radar)
set_tests_properties(demo nbody radar PROPERTIES ENVIRONMENT ${cache})

# A test builds this one, so that building kernlet never depends on a CUDA toolkit.
find_program(KERNLET_NVCC nvcc HINTS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin)
if(KERNLET_NVCC)
    set(pitch ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kernlet_pitch)
    add_test(NAME pitch_builds COMMAND ${KERNLET_NVCC} -I${PROJECT_BINARY_DIR}/include
        ${CMAKE_CURRENT_SOURCE_DIR}/pitch.cu -o ${pitch})
    add_test(NAME pitch COMMAND ${pitch})
    set_tests_properties(pitch_builds PROPERTIES FIXTURES_SETUP pitch)
    set_tests_properties(pitch PROPERTIES FIXTURES_REQUIRED pitch SKIP_RETURN_CODE 77 LABELS gpu)
endif()
