cmake_minimum_required(VERSION 3.22)
project(kernlet VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Runs C expressions over arrays on a GPU or the CPU")

option(KERNLET_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KERNLET_WERROR "Treat warnings as errors" OFF)
option(KERNLET_INSTALL "Install the libraries, the command and the CMake package" ON)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Settings.cmake)

add_subdirectory(src)

include(cmake/kernletFunctions.cmake)
include(cmake/Evaluator.cmake)

# A Python wheel has its own layout.
if(KERNLET_INSTALL AND NOT SKBUILD)
    include(cmake/Install.cmake)
endif()

if(KERNLET_TESTS)
    enable_testing()
endif()
if(SKBUILD OR KERNLET_TESTS)
    add_subdirectory(bindings/python)
endif()
if(KERNLET_TESTS)
    add_subdirectory(tests)
    foreach(folder examples bench)
        if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
            add_subdirectory(${folder})
        endif()
    endforeach()
endif()
