pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.14)

# The commands.
add_library(cli STATIC
    check.c
    clusters.c
    diff.c
    doctor.c
    ops.c
    passes.c
    query.c
    report.c
    run.c
    runs.c
    status.c
    sync.c
    vacuum.c
    why.c)

# What they are made of.
target_sources(cli PRIVATE
    chooser.c job.c misspelling.c output.c output_short.c reading.c reasons.c run_summary.c
    signals.c suggest.c table_print.c totals.c)
add_subdirectory(common)
add_subdirectory(fleet)
add_subdirectory(forward)
add_subdirectory(net)
add_subdirectory(metrics)
add_subdirectory(page)
add_subdirectory(source)
add_subdirectory(study)
add_subdirectory(top)
add_subdirectory(transfer)
target_link_libraries(cli PUBLIC storage PkgConfig::JANSSON)

file(RELATIVE_PATH python_from_bin /${CMAKE_INSTALL_BINDIR} /${XLACT_PYTHON_DIR})
target_compile_definitions(cli PRIVATE XLACT_PYTHON_FROM_BIN="${python_from_bin}")

add_executable(xlact main.c)
target_link_libraries(xlact PRIVATE cli)
install(TARGETS xlact)
