set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS checkpoint.sql)
file(READ checkpoint.sql schema HEX)
string(REGEX REPLACE "(..)" "0x\\1," schema "${schema}")
file(CONFIGURE OUTPUT checkpoint.inc CONTENT "${schema}")

add_custom_command(
    OUTPUT otlp.pb-c.c otlp.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR} client/cli/forward/otlp.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS otlp.proto)
add_library(otlp_messages STATIC otlp.pb-c.c otlp.pb-c.h)
target_link_libraries(otlp_messages PUBLIC ${PROTOBUF_C_ARCHIVE})
target_link_libraries(cli PUBLIC otlp_messages)

target_sources(cli PRIVATE
    census.c checkpoint.c forward.c forwarder.c lag.c lineage.c otlp_records.c otlp_reply.c
    otlp_settings.c pace.c shipment.c to_clickhouse.c to_otlp.c)
