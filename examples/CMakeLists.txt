add_test_program(exprc cluster.c graph.c main.c ops.c parse.c passes.c program.c)
target_link_libraries(exprc PRIVATE libxlact m)
