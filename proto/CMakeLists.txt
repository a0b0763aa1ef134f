find_program(PROTOC_C protoc-c REQUIRED)
find_library(PROTOBUF_C_ARCHIVE libprotobuf-c.a REQUIRED)

set(generated wire.pb-c.c wire.pb-c.h xla.pb-c.c xla.pb-c.h)
add_custom_command(
    OUTPUT ${generated}
    COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR} proto/wire.proto proto/xla.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS wire.proto xla.proto)

# What a producer needs: the messages, their framing, and the way to a daemon.
add_library(wire STATIC ${generated} arena.c endpoint.c frame.c identity.c)
target_link_libraries(wire PUBLIC base_dirs ${PROTOBUF_C_ARCHIVE})

add_library(proto STATIC decode.c event.c row.c summary.c)
target_link_libraries(proto PUBLIC wire base)
