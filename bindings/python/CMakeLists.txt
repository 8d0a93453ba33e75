find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# One binary on the stable ABI serves Python 3.11 and every later version.
Python_add_library(kernlet_python MODULE
    src/arrays.c src/autograd.c src/call.c src/closure.c src/functions.c src/kernel.c src/module.c
    src/operands.c src/operations.c src/route.c src/streams.c)
target_compile_definitions(kernlet_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(kernlet_python PRIVATE kernlet)

set(package ${PROJECT_BINARY_DIR}/python/kernlet)
set_target_properties(kernlet_python PROPERTIES OUTPUT_NAME _core SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

if(SKBUILD)
    include(Wheel.cmake)
    return()
endif()

# The build tree holds a whole package, for use with PYTHONPATH=build/python.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kernlet
    kernlet/*.py kernlet/*.pyi kernlet/py.typed)
foreach(file IN LISTS files)
    add_custom_command(OUTPUT ${package}/${file} DEPENDS kernlet/${file} VERBATIM
        COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/kernlet/${file} ${package})
    target_sources(kernlet_python PRIVATE ${package}/${file})
endforeach()
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
