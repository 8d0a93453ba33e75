add_executable(kernlet_worker worker.c nvrtc_loader.c nvrtc_places.c ../base/buffer.c)
set_target_properties(kernlet_worker PROPERTIES OUTPUT_NAME kernlet-worker EXPORT_NAME worker
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/kernlet)
target_include_directories(kernlet_worker PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(kernlet_worker PRIVATE KL_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernlet_worker PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# A sanitizer's allocator would slow NVRTC down severalfold, and could not see inside it.
target_compile_options(kernlet_worker PRIVATE -fno-sanitize=all)
target_link_options(kernlet_worker PRIVATE -fno-sanitize=all)

kernlet_part(compiler compiler.c exchange.c nvrtc_places.c survey.c target.c)
target_compile_definitions(kernlet_compiler PRIVATE
    KL_VERSION="${PROJECT_VERSION}" KL_WORKER_FROM_LIBDIR="${worker_from_libdir}")
add_dependencies(kernlet_compiler kernlet_worker)
