# Runs while the tree is installed, and makes a unit of ${template}. It goes straight to its place,
# since two installs from one build may run at once.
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
get_filename_component(name "${template}" NAME_WLE)
set(unit "${prefix}/lib/systemd/${scope}/${name}")
message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${template}" "$ENV{DESTDIR}${unit}" @ONLY NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
