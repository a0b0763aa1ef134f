find_program(PROTOC_C protoc-c REQUIRED)
find_library(PROTOBUF_C_ARCHIVE libprotobuf-c.a REQUIRED)

set(protos compiler.proto wire.proto xla.proto)
list(TRANSFORM protos PREPEND proto/ OUTPUT_VARIABLE paths)
string(REGEX REPLACE "([a-z]+)\\.proto" "\\1.pb-c.c;\\1.pb-c.h" generated "${protos}")
add_custom_command(
    OUTPUT ${generated}
    COMMAND ${PROTOC_C} --c_out=${PROJECT_BINARY_DIR} ${paths}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${protos})

# What a producer needs: the messages, their framing, and the way to a daemon.
add_library(wire STATIC ${generated} arena.c change.c endpoint.c frame.c identity.c
    moves.c torchrun.c)
target_link_libraries(wire PUBLIC base_dirs ${PROTOBUF_C_ARCHIVE})

add_library(proto STATIC decode.c event.c json.c row.c)
target_link_libraries(proto PUBLIC wire base)
