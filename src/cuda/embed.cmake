# Writes OUTPUT, a C header that holds each file of TEMPLATES as the string kl_template_<name>.
set(text "/* Generated from the templates folder. */\n")
foreach(template IN LISTS TEMPLATES)
    cmake_path(GET template STEM name)
    file(READ ${template} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND text "__attribute__((unused)) static const char kl_template_${name}[] = \"${bytes}\";\n")
endforeach()
file(WRITE ${OUTPUT} "${text}")
