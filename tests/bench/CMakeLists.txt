add_test_program(bench_annotate annotate.c)
target_link_libraries(bench_annotate PRIVATE libxlact ${CMAKE_DL_LIBS})
add_test_program(bench_emit xlact_emit.c)
target_link_libraries(bench_emit PRIVATE libxlact)

# The scripts build these themselves. They are named here for clang-tidy to find their flags.
add_library(bench_sources OBJECT EXCLUDE_FROM_ALL arrivals.c journald_emit.c lttng_emit.c lttng_stop.c)
target_include_directories(bench_sources PRIVATE . ${PROJECT_SOURCE_DIR}/client/lib)
