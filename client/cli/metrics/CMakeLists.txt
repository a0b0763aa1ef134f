pkg_check_modules(EVHTTP REQUIRED IMPORTED_TARGET libevent_core>=2.1 libevent_extra)

target_sources(cli PRIVATE activity.c collector.c exporter.c exposition.c metrics.c)
target_link_libraries(cli PUBLIC PkgConfig::EVHTTP)
