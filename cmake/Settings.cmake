# How kernlet's own code is compiled, and where the build puts it.
include(GNUInstallDirs)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

file(RELATIVE_PATH worker_from_libdir
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/kernlet)

add_compile_definitions(_GNU_SOURCE)
# The language promises two roundings for a*b + c, so the host compiler must not fuse them.
add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla;-ffp-contract=off>"
    "$<$<AND:$<COMPILE_LANGUAGE:C>,$<BOOL:${KERNLET_WERROR}>>:-Werror>")

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# kernlet_part(<name> <source>...) compiles one folder of the library, as target kernlet_<name>.
function(kernlet_part name)
    add_library(kernlet_${name} OBJECT ${ARGN})
    target_include_directories(kernlet_${name} PUBLIC
        ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/templates)
    set_property(GLOBAL APPEND PROPERTY KERNLET_PARTS kernlet_${name})
endfunction()
