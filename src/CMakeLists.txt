foreach(folder base expr layout cpu compiler cache cuda api)
    add_subdirectory(${folder})
endforeach()

get_property(parts GLOBAL PROPERTY KERNLET_PARTS)
set(headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
configure_file(${PROJECT_SOURCE_DIR}/templates/load.cuh
               ${PROJECT_BINARY_DIR}/include/kernlet/load.cuh COPYONLY)

add_library(kernlet SHARED)
add_library(kernlet::kernlet ALIAS kernlet)
target_include_directories(kernlet PUBLIC ${headers})
target_link_libraries(kernlet PRIVATE ${parts} Threads::Threads ${CMAKE_DL_LIBS} m)
# nodelete: the CUDA driver and fork() keep callbacks that point into the library.
target_link_options(kernlet PRIVATE
    LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kernlet PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A wheel cannot hold the symbolic links of a versioned library.
if(NOT SKBUILD)
    set_target_properties(kernlet PROPERTIES
        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

# The static library is one merged object, so that the internal symbols can be made local.
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_custom_command(OUTPUT kernlet.o
    COMMAND ${CMAKE_LINKER} -r -o kernlet.o ${objects}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=kernlet_* kernlet.o
    DEPENDS ${parts} ${objects} COMMAND_EXPAND_LISTS VERBATIM)
add_library(kernlet_static STATIC kernlet.o)
add_library(kernlet::static ALIAS kernlet_static)
set_target_properties(kernlet_static PROPERTIES
    OUTPUT_NAME kernlet EXPORT_NAME static LINKER_LANGUAGE C)
target_include_directories(kernlet_static INTERFACE ${headers})
foreach(part IN LISTS parts)
    target_link_libraries(kernlet_static INTERFACE $<BUILD_INTERFACE:$<LINK_ONLY:${part}>>)
endforeach()
target_link_libraries(kernlet_static INTERFACE pthread dl m
    $<INSTALL_INTERFACE:nettle> $<INSTALL_INTERFACE:sleef> $<INSTALL_INTERFACE:ffi>)

add_executable(kernlet::worker ALIAS kernlet_worker)

add_subdirectory(cli)
add_executable(kernlet::command ALIAS kernlet_command)
