# Writes OUTPUT, a C header that holds each file of TEMPLATES as the string kl_template_<name>.
# Comments and indentation are left out, so that rewording a template changes no cache key.
set(header "/* Generated from the templates folder. */\n")
foreach(template IN LISTS TEMPLATES)
    cmake_path(GET template STEM name)
    file(READ ${template} text)
    string(REGEX REPLACE "/\\*[^*]*\\*+([^/*][^*]*\\*+)*/" "" text "${text}")
    # The templates that one includes are spliced in before it.
    string(REGEX REPLACE "#include \"[^\n]*" "" text "${text}")
    string(REGEX REPLACE " +" " " text "${text}")
    string(REGEX REPLACE " ?\n[ \n]*" "\n" text "${text}")
    string(HEX "${text}" bytes)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND header
        "__attribute__((unused)) static const char kl_template_${name}[] = \"${bytes}\";\n")
endforeach()
file(WRITE ${OUTPUT} "${header}")
