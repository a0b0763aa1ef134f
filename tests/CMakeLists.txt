# Tests run from an installed tree, where other users can reach their programs too.
function(add_test_program name)
    add_executable(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/../../${CMAKE_INSTALL_LIBDIR}")
    install(TARGETS ${name} DESTINATION libexec/xlact-tests)
endfunction()

add_subdirectory(programs)
add_subdirectory(unit)
add_subdirectory(fuzz)
add_subdirectory(bench)
