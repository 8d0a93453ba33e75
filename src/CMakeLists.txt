foreach(folder base expr layout cpu compiler cache cuda api)
    add_subdirectory(${folder})
endforeach()

get_property(parts GLOBAL PROPERTY KERNLET_PARTS)
add_library(kernlet SHARED)
target_link_libraries(kernlet PRIVATE ${parts} Threads::Threads ${CMAKE_DL_LIBS} m)
target_include_directories(kernlet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

add_subdirectory(cli)
