# When it optimizes at link time, gcc runs the constructors of one file in another order.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

# Tests run from an installed tree, where other users can reach their programs too.
function(add_test_program name)
    add_executable(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/../../${CMAKE_INSTALL_LIBDIR}")
    install(TARGETS ${name} DESTINATION libexec/xlact-tests)
endfunction()

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# pytest finds these by their prefix, and runs each.
function(add_unit_test name)
    add_test_program(unit_${name} ${name}.c)
    target_link_libraries(unit_${name} PRIVATE PkgConfig::CMOCKA Threads::Threads ${ARGN})
endfunction()

add_subdirectory(programs)
add_subdirectory(unit)
add_subdirectory(kit)
add_subdirectory(fuzz)
add_subdirectory(bench)
