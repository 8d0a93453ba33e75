# The rig has its own copy of the driver table and the compiler, to act as the host application.
add_library(test_rig STATIC rig.c ${PROJECT_SOURCE_DIR}/src/cuda/driver.c
    ${PROJECT_SOURCE_DIR}/src/base/error.c ${PROJECT_SOURCE_DIR}/src/base/thread.c)
target_link_libraries(test_rig PUBLIC test_support PRIVATE kernlet_compiler)

kernlet_test(templates SOURCES templates.c LIBRARIES test_rig)
kernlet_test(load_header SOURCES load_header.c LIBRARIES test_rig)
target_include_directories(test_load_header PRIVATE ${PROJECT_BINARY_DIR}/src/cuda)
add_dependencies(test_load_header kernlet_cuda)

foreach(name streams graphs leases contexts selections)
    kernlet_test(${name} SOURCES ${name}.c LIBRARIES test_rig LABELS gpu)
endforeach()

kernlet_test(route SOURCES route.c ${PROJECT_SOURCE_DIR}/src/cuda/route.c
    ${PROJECT_SOURCE_DIR}/src/cuda/route_lines.c ${PROJECT_SOURCE_DIR}/src/cuda/describe.c
    ${PROJECT_SOURCE_DIR}/src/cuda/tuning.c LIBRARIES kernlet_base kernlet_expr kernlet_layout)

kernlet_test(driver_declarations SOURCES driver_declarations.c LIBRARIES kernlet_base)
find_path(KERNLET_CUDA_HEADERS cudaTypedefs.h HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include)
if(KERNLET_CUDA_HEADERS)
    target_include_directories(test_driver_declarations SYSTEM PRIVATE ${KERNLET_CUDA_HEADERS})
endif()
