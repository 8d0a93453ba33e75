pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)

add_executable(kernlet_command
    answers.c array.c cache.c device.c doctor.c explain.c help.c jobs.c main.c manifest.c npy.c
    number.c operands.c operation.c options.c output.c precompile.c report.c samples.c values.c)
set_target_properties(kernlet_command PROPERTIES OUTPUT_NAME kernlet)
target_link_libraries(kernlet_command PRIVATE kernlet PkgConfig::JANSSON Threads::Threads m)
