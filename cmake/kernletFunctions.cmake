# Functions for applications that ship with kernlet.

# Internal. Sets `out` to install code that runs `kernlet precompile` into the destination.
function(kernlet_precompile_script_ out arguments destination severity complaint)
    string(CONFIGURE [[
        set(kernlet_folder [=[@destination@]=])
        if(NOT IS_ABSOLUTE "${kernlet_folder}")
            set(kernlet_folder "${CMAKE_INSTALL_PREFIX}/${kernlet_folder}")
        endif()
        message(STATUS "Precompiling: $ENV{DESTDIR}${kernlet_folder}")
        execute_process(
            COMMAND "$<TARGET_FILE:kernlet::command>" precompile @arguments@
                    --into "$ENV{DESTDIR}${kernlet_folder}" --quiet
            RESULT_VARIABLE kernlet_result)
        if(NOT kernlet_result EQUAL 0)
            message(@severity@ "@complaint@: ${kernlet_result}")
        endif()
        get_filename_component(kernlet_staged "$ENV{DESTDIR}${kernlet_folder}" ABSOLUTE)
        file(GLOB kernlet_entries RELATIVE "${kernlet_staged}" "${kernlet_staged}/*/*.kernlet")
        list(TRANSFORM kernlet_entries PREPEND "${kernlet_folder}/")
        list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${kernlet_entries})
    ]] script @ONLY)
    set(${out} "${script}" PARENT_SCOPE)
endfunction()

# kernlet_precompile(MANIFEST <file> ARCHITECTURES <sm_NN>...|all DESTINATION <folder>
#                    [COMPONENT <name>])
#
# Compiles a manifest's kernels into a cache folder during `cmake --install`. That needs NVRTC but
# no GPU. As in install(), a relative DESTINATION lies under the prefix, and DESTDIR is honoured.
function(kernlet_precompile)
    cmake_parse_arguments(PARSE_ARGV 0 arg "" "MANIFEST;DESTINATION;COMPONENT" "ARCHITECTURES")
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "kernlet_precompile: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    endif()
    foreach(required MANIFEST ARCHITECTURES DESTINATION)
        if(NOT DEFINED arg_${required})
            message(FATAL_ERROR "kernlet_precompile: ${required} is missing")
        endif()
    endforeach()
    get_filename_component(manifest "${arg_MANIFEST}" ABSOLUTE)
    list(JOIN arg_ARCHITECTURES "," architectures)
    if(arg_COMPONENT)
        set(component COMPONENT ${arg_COMPONENT})
    endif()

    kernlet_precompile_script_(script "[=[${manifest}]=] --arch [=[${architectures}]=]"
        "${arg_DESTINATION}" FATAL_ERROR "kernlet precompile failed")
    install(CODE "${script}" ${component})
endfunction()

# kernlet_install_worker(<target> [DESTINATION <folder>] [COMPONENT <name>])
#
# Gives a program that links kernlet::static the worker that it needs to compile kernels: beside it
# in the build tree, and in libexec/kernlet once installed, which suits a program in bin. For a
# program installed elsewhere, name its own folder as DESTINATION. The evaluator is installed with
# it, if kernlet has one.
function(kernlet_install_worker target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESTINATION;COMPONENT" "")
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "kernlet_install_worker: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    endif()
    if(NOT DEFINED arg_DESTINATION)
        set(arg_DESTINATION libexec/kernlet)
    endif()
    if(arg_COMPONENT)
        set(component COMPONENT ${arg_COMPONENT})
    endif()
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
        COMMAND ${CMAKE_COMMAND} -E copy_if_different
                $<TARGET_FILE:kernlet::worker> $<TARGET_FILE_DIR:${target}>)
    install(PROGRAMS $<TARGET_FILE:kernlet::worker> DESTINATION "${arg_DESTINATION}" ${component})
    install(DIRECTORY $<TARGET_FILE_DIR:kernlet::worker>/cache DESTINATION "${arg_DESTINATION}"
        OPTIONAL ${component})
endfunction()
