# For find_package(kernlet). Gives the targets kernlet::kernlet, kernlet::static, kernlet::command
# and kernlet::worker, and the functions kernlet_precompile() and kernlet_install_worker().
include(${CMAKE_CURRENT_LIST_DIR}/kernletTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/kernletFunctions.cmake)
