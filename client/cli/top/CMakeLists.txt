pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)

target_sources(cli PRIVATE busy.c logbook.c rate.c screen.c sheet.c snapshot.c terminfo.c top.c
    watch.c)
# Only its libraries: its flags would set the feature macros of every command.
target_include_directories(cli SYSTEM PRIVATE ${NCURSES_INCLUDE_DIRS})
target_link_libraries(cli PUBLIC ${NCURSES_LINK_LIBRARIES})
