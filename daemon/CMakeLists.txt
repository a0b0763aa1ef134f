pkg_check_modules(LIBEVENT REQUIRED IMPORTED_TARGET libevent_core>=2.1)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_library(server STATIC access.c barrier.c config.c config_file.c connection.c doors.c greeting.c
    home.c inbox.c keeper.c log.c personal.c producer.c quota.c reader.c rescue.c scheduler.c
    server.c socket.c vacuum.c)
target_link_libraries(server PUBLIC storage PkgConfig::INIH PkgConfig::LIBEVENT PkgConfig::SYSTEMD)

add_executable(xlactd main.c)
target_link_libraries(xlactd PRIVATE server)
install(TARGETS xlactd)
