set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS checkpoint.sql)
file(READ checkpoint.sql schema HEX)
string(REGEX REPLACE "(..)" "0x\\1," schema "${schema}")
file(CONFIGURE OUTPUT checkpoint.inc CONTENT "${schema}")

target_sources(cli PRIVATE
    census.c checkpoint.c forward.c forwarder.c lag.c pace.c shipment.c to_clickhouse.c)
