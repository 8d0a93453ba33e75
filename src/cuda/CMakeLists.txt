set(templates ops.h launch.h load.cuh chunk.cuh place.cuh tiling.cuh walk_flat.cuh
    walk_rows.cuh walk_general.cuh body.cuh find.cuh map.cuh)
list(TRANSFORM templates PREPEND ${PROJECT_SOURCE_DIR}/templates/)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_templates.h)
add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} "-DTEMPLATES=${templates}" -DOUTPUT=${embedded}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS ${templates} embed.cmake
    COMMENT "Embedding the templates" VERBATIM)

kernlet_part(cuda code.c driver.c emit.c map.c memory.c modules.c pending.c pointer.c route.c scratch.c
    search.c site.c tuning.c ${embedded})
target_include_directories(kernlet_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
