pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET GLOBAL nettle)

kernlet_part(cache delivery.c entry.c errand.c folder.c hash.c locations.c missing.c
    nvrtc_record.c supply.c upkeep.c)
target_link_libraries(kernlet_cache PUBLIC PkgConfig::NETTLE)
