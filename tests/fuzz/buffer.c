/* The buffer of a job that died. The input is the start of its header, then its frames. */
#include <sys/mman.h>

#include "proto/buffer_layout.h"
#include "tests/fuzz/daemon.h"

enum {
    HEADER_BYTES = 64,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t header_bytes = MIN(size, HEADER_BYTES);
    int fd = memfd_create("buffer", 0);
    REQUIRE(pwrite(fd, data, header_bytes, 0) >= 0);
    REQUIRE(pwrite(fd, data + header_bytes, size - header_bytes, BUFFER_DATA_OFFSET) >= 0);

    static uint64_t last_id;
    Wire__Producer producer = WIRE__PRODUCER__INIT;
    producer.id = ++last_id;
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = PROTOCOL_VERSION;
    hello.role_case = WIRE__HELLO__ROLE_PRODUCER;
    hello.producer = &producer;
    uint8_t frame[64];
    const uint8_t *end = frame_put(frame, WIRE__FRAME__BODY_HELLO, &hello.base);
    converse((struct bytes){frame, (size_t)(end - frame)}, fd);
    return 0;
}
