cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

if(KERNLET_URL)
    include(FetchContent)
    FetchContent_Declare(kernlet GIT_REPOSITORY ${KERNLET_URL} GIT_TAG main)
    FetchContent_MakeAvailable(kernlet)
else()
    find_package(kernlet 0.1 REQUIRED)
endif()

add_executable(with_shared consumer.c)
target_link_libraries(with_shared PRIVATE kernlet::kernlet)

add_executable(with_static consumer.c)
target_link_libraries(with_static PRIVATE kernlet::static)
install(TARGETS with_static)
kernlet_install_worker(with_static)

if(PRECOMPILE)
    kernlet_precompile(MANIFEST ${PRECOMPILE} ARCHITECTURES sm_90 DESTINATION kernels)
endif()
