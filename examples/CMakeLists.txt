add_executable(kernlet_demo demo.c)
target_link_libraries(kernlet_demo PRIVATE kernlet)
add_test(NAME demo COMMAND kernlet_demo 100000)
set_tests_properties(demo PROPERTIES
    ENVIRONMENT KERNLET_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

add_executable(kernlet_radar radar.c)
target_link_libraries(kernlet_radar PRIVATE kernlet m)
add_test(NAME radar COMMAND kernlet_radar)
set_tests_properties(radar PROPERTIES
    ENVIRONMENT KERNLET_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
