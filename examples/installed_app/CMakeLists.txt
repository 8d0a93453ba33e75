# An application that ships its GPU code precompiled. It is a project of its own:
#
#     cmake -S examples/installed_app -B app-build -DCMAKE_PREFIX_PATH=<kernlet's prefix>
#     cmake --build app-build
#     cmake --install app-build --prefix app
#     app/bin/overheat 90 20.5 71 98.2 64
cmake_minimum_required(VERSION 3.22)
project(overheat LANGUAGES C)

# Another version of kernlet may have other cache keys.
find_package(kernlet 0.1.0 EXACT REQUIRED)

set(GPU_ARCHITECTURES all CACHE STRING "What to precompile for, such as sm_80;sm_90")

add_executable(overheat overheat.c)
target_link_libraries(overheat PRIVATE kernlet::static)

install(TARGETS overheat DESTINATION bin)
kernlet_precompile(MANIFEST kernels.json
                   ARCHITECTURES ${GPU_ARCHITECTURES}
                   DESTINATION share/overheat/kernels)
# For a GPU outside that list, on a machine that has NVRTC.
kernlet_install_worker(overheat)
