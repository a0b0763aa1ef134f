pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.37)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schema.sql)
file(READ schema.sql schema HEX)
string(REGEX REPLACE "(..)" "0x\\1," schema "${schema}")
file(CONFIGURE OUTPUT schema.inc CONTENT "${schema}")

add_library(storage STATIC afar.c batch.c catalog.c checkpoints.c db.c files.c filter.c inquiry.c intake.c
    ledger.c lookup.c members.c neighbours.c pattern.c registry.c reorder.c retention.c roster.c
    scan.c spooled.c store.c survey.c writer.c)
target_link_libraries(storage PUBLIC proto PkgConfig::SQLITE PkgConfig::PCRE2)
