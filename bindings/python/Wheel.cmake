# What a wheel carries beside the Python source. The worker lies next to the library, where the
# library looks for it; from there it finds an NVRTC wheel in the same site-packages.
set_target_properties(kernlet PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(kernlet_command PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

install(TARGETS kernlet_python DESTINATION kernlet)
install(TARGETS kernlet kernlet_worker DESTINATION kernlet/lib)
kernlet_install_evaluator(kernlet/lib)
install(TARGETS kernlet_command DESTINATION kernlet/bin)
install(FILES ${PROJECT_SOURCE_DIR}/include/kernlet.h DESTINATION kernlet/include)

# Every shared library beyond the C runtime comes along. A wheel holds no symbolic links, so each
# is stored once, under the name that the loader asks for.
install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "$<TARGET_FILE:kernlet_command>"
        RESOLVED_DEPENDENCIES_VAR libraries
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s)\\.so")
    list(FILTER libraries EXCLUDE REGEX "/libkernlet\\.so")
    foreach(library IN LISTS libraries)
        cmake_path(GET library FILENAME name)
        file(COPY_FILE "${library}" "${CMAKE_INSTALL_PREFIX}/kernlet/lib/${name}")
    endforeach()
]])
