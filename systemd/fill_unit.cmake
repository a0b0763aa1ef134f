# Runs while the tree is installed, and writes ${unit} from ${template}.
foreach(part hardening offline)
    set(${part} "")
    file(GLOB pieces ${CMAKE_CURRENT_LIST_DIR}/${part}.conf
        ${CMAKE_CURRENT_LIST_DIR}/${scope}/${part}.conf)
    foreach(piece ${pieces})
        file(READ ${piece} text)
        string(APPEND ${part} "${text}")
    endforeach()
    string(STRIP "${${part}}" ${part})
endforeach()

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
get_filename_component(bindir "${bindir}" ABSOLUTE BASE_DIR "${prefix}")
string(REPLACE % %% bindir "${bindir}")
configure_file("${template}" "${unit}" @ONLY)

# CMake takes a file of the same second for the same file, whatever prefix it names.
get_filename_component(name "${unit}" NAME)
file(REMOVE "$ENV{DESTDIR}${prefix}/lib/systemd/${scope}/${name}")
