add_custom_command(
    OUTPUT perfetto.pb-c.c perfetto.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR} client/cli/transfer/perfetto.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS perfetto.proto)
add_library(perfetto_messages STATIC perfetto.pb-c.c perfetto.pb-c.h)
target_link_libraries(perfetto_messages PUBLIC ${PROTOBUF_C_ARCHIVE})
target_link_libraries(cli PUBLIC perfetto_messages)

target_sources(cli PRIVATE
    event_parser.c export.c extract.c import.c json_input.c lanes.c packets.c saving.c sql.c
    sql_rows.c trace.c)
