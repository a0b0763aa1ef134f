pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.68)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)

add_library(xlact-http MODULE module.c)
target_link_libraries(xlact-http PRIVATE base PkgConfig::CURL PkgConfig::ZLIB)
install(TARGETS xlact-http DESTINATION ${CMAKE_INSTALL_LIBDIR}/xlact)

file(RELATIVE_PATH http_from_bin
    /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR}/xlact/libxlact-http.so)
target_sources(cli PRIVATE http.c)
target_compile_definitions(cli PRIVATE XLACT_HTTP_FROM_BIN="${http_from_bin}")
target_link_libraries(cli PUBLIC ${CMAKE_DL_LIBS})
