# What `cmake --install` and CPack install. Every path between the parts is relative, so the
# installed tree can be moved.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH lib_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH include_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kernlet)

set_target_properties(kernlet_command PROPERTIES EXPORT_NAME command)
set_property(TARGET kernlet_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${lib_from_bindir}")
install(TARGETS kernlet_command EXPORT kernlet COMPONENT kernlet_runtime)
install(TARGETS kernlet_worker EXPORT kernlet
    DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/kernlet COMPONENT kernlet_runtime)
kernlet_install_evaluator(${CMAKE_INSTALL_LIBEXECDIR}/kernlet COMPONENT kernlet_runtime)
install(TARGETS kernlet kernlet_static EXPORT kernlet
    LIBRARY COMPONENT kernlet_runtime NAMELINK_COMPONENT kernlet_development
    ARCHIVE COMPONENT kernlet_development)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_BINARY_DIR}/include/
    TYPE INCLUDE COMPONENT kernlet_development)

write_basic_package_version_file(kernletConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT kernlet NAMESPACE kernlet:: FILE kernletTargets.cmake
    DESTINATION ${package_folder} COMPONENT kernlet_development)
install(FILES cmake/kernletConfig.cmake cmake/kernletFunctions.cmake
              ${PROJECT_BINARY_DIR}/kernletConfigVersion.cmake
    DESTINATION ${package_folder} COMPONENT kernlet_development)

configure_file(cmake/kernlet.pc.in kernlet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kernlet.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT kernlet_development)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_STRIP_FILES ON)
    set(CPACK_PACKAGE_CONTACT "kernlet maintainers" CACHE STRING "The maintainer that a .deb names")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    # Only linking the static library needs these.
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libffi-dev, nettle-dev, libsleef-dev")
    include(CPack)
endif()
