pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)

kernlet_part(cpu blocks.c bundles.c call.c code.c cpu.c evaluator.c intake.c isa.c isa_baseline.c
    map.c pool.c reduce.c schedule.c search.c select.c tally.c workspace.c)
target_link_libraries(kernlet_cpu PUBLIC PkgConfig::SLEEF)

# Without these, a loop with a square root or a choice between floats stays scalar.
set(vectorise -fopenmp-simd -fno-math-errno -fno-trapping-math)
set_source_files_properties(isa_baseline.c PROPERTIES COMPILE_OPTIONS "${vectorise}")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_sources(kernlet_cpu PRIVATE isa_avx2.c isa_avx512.c)
    set_source_files_properties(isa_avx2.c PROPERTIES
        COMPILE_OPTIONS "${vectorise};-march=x86-64-v3")
    set_source_files_properties(isa_avx512.c PROPERTIES
        COMPILE_OPTIONS "${vectorise};-march=x86-64-v4;-mprefer-vector-width=512")
endif()
