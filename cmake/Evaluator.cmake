# The evaluator's GPU code, in the folder `cache` beside the worker, where the library looks for it.
# Each architecture takes seconds to compile, so an ordinary build leaves it to the installation.
set(KERNLET_EVALUATOR_ARCHS all CACHE STRING
    "What to compile the evaluator for: all, none, or a list such as sm_80,sm_90")

add_custom_target(kernlet_evaluator USES_TERMINAL VERBATIM
    COMMAND kernlet_command precompile --evaluator --arch ${KERNLET_EVALUATOR_ARCHS}
            --into $<TARGET_FILE_DIR:kernlet_worker>/cache)

# kernlet_install_evaluator(<the worker's destination> [<option of install()>...])
# A variable of the same name in the environment overrides the setting during the installation.
function(kernlet_install_evaluator destination)
    kernlet_precompile_script_(precompile [[--evaluator --arch "${kernlet_archs}"]]
        ${destination}/cache WARNING
        "The evaluator is left out, so each machine will compile it on first use. Exit status")
    string(CONFIGURE [[
        set(kernlet_archs "@KERNLET_EVALUATOR_ARCHS@")
        if(DEFINED ENV{KERNLET_EVALUATOR_ARCHS})
            set(kernlet_archs "$ENV{KERNLET_EVALUATOR_ARCHS}")
        endif()
        if(NOT kernlet_archs STREQUAL "none")
            @precompile@
        endif()
    ]] script @ONLY)
    install(CODE "${script}" ${ARGN})
endfunction()
