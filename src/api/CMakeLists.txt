pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi)

kernlet_part(api call.c closure.c context.c dispatch.c info.c kernel.c memory.c operands.c
    operations.c outputs.c placement.c sized.c target.c wrappers.c)
target_compile_definitions(kernlet_api PRIVATE KL_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernlet_api PRIVATE PkgConfig::FFI)
