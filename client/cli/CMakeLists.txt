pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.14)

add_library(cli STATIC bookmark.c chooser.c clusters.c delivery.c doctor.c jit_level.c job.c ops.c output.c
    output_short.c passes.c personal.c query.c reading.c reasons.c remote.c run.c run_summary.c
    selection.c signals.c source.c status.c sync.c table.c terminal.c totals.c vacuum.c why.c)
add_subdirectory(study)
target_link_libraries(cli PUBLIC storage PkgConfig::JANSSON)

file(RELATIVE_PATH python_from_bin /${CMAKE_INSTALL_BINDIR} /${XLACT_PYTHON_DIR})
target_compile_definitions(cli PRIVATE XLACT_PYTHON_FROM_BIN="${python_from_bin}")

add_executable(xlact main.c)
target_link_libraries(xlact PRIVATE cli)
install(TARGETS xlact)
