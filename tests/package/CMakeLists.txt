if(NOT KERNLET_INSTALL)
    return()
endif()

# Installing writes install_manifest.txt into the build folder, so the cases take turns.
foreach(case contents find_package pkg_config fetch_content installed_app cpack)
    add_test(NAME package_${case} COMMAND
        ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${case} ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
    set_tests_properties(package_${case} PROPERTIES
        LABELS package SKIP_RETURN_CODE 77 RESOURCE_LOCK installation)
endforeach()

# Puts the other projects' sources under this one's warnings and linter.
add_library(package_sources OBJECT
    consumer/consumer.c ${PROJECT_SOURCE_DIR}/examples/installed_app/overheat.c)
target_include_directories(package_sources PRIVATE ${PROJECT_SOURCE_DIR}/include)
