pkg_check_modules(LIBMD REQUIRED IMPORTED_TARGET GLOBAL libmd)

kernlet_part(cache entry.c folder.c locations.c missing.c supply.c upkeep.c)
target_link_libraries(kernlet_cache PUBLIC PkgConfig::LIBMD)
