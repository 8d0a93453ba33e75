add_library(test_language_support STATIC formats.c rows.c)
target_link_libraries(test_language_support PUBLIC test_support)

foreach(name accuracy conversions expressions fixed long_text pitfalls rules)
    kernlet_backend_test(language_${name} ${name}.c)
    target_link_libraries(test_language_${name} PRIVATE test_language_support)
endforeach()
target_sources(test_language_expressions PRIVATE generator.c)

kernlet_test(language_ptx SOURCES ptx.c LIBRARIES test_support)
