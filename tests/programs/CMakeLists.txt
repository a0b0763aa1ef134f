foreach(name jit job host_closes host_forks host_starves threads)
    add_test_program(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE libxlact Threads::Threads)
endforeach()

add_test_program(host_unloads host_unloads.c)
target_link_libraries(host_unloads PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
target_include_directories(host_unloads PRIVATE ${PROJECT_SOURCE_DIR}/client/lib)
