file(GLOB templates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/templates/*)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_templates.h)
add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} "-DTEMPLATES=${templates}" -DOUTPUT=${embedded}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS ${templates} embed.cmake
    COMMENT "Embedding the templates" VERBATIM)

kernlet_part(cuda await.c code.c definitions.c describe.c driver.c emit.c evaluator.c map.c memory.c
    modules.c pointer.c queue.c reduce.c route.c route_lines.c scratch.c search.c select.c shelf.c
    site.c splice.c translate.c tuning.c ${embedded})
target_include_directories(kernlet_cuda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
