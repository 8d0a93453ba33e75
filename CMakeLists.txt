cmake_minimum_required(VERSION 3.22)
project(kernlet VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Runs C expressions over arrays on a GPU or the CPU")

option(KERNLET_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KERNLET_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Settings.cmake)

add_subdirectory(src)

if(KERNLET_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
