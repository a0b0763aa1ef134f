/* A daemon's replies, as the command reads and prints them. */
#include "client/cli/output.h"
#include "proto/arena.h"
#include "proto/row.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct arena arena;
    static FILE *nowhere;
    REQUIRE(arena.memory || arena_init(&arena, ARENA_FRAME_BYTES) == 0);
    nowhere = nowhere ?: fopen("/dev/null", "we");

    struct row_reader reader = {0};
    bool started = false;
    FOR_EACH_FRAME(frame, data, size) {
        const Wire__Reply *reply = arena_unpack(&arena, &wire__reply__descriptor, frame);
        struct row row;
        if (reply && reply->body_case == WIRE__REPLY__BODY_COLUMNS) {
            row_reader_start(&reader, reply->columns);
            started = true;
        } else if (reply && started && reply->body_case == WIRE__REPLY__BODY_ROW) {
            if (row_reader_read(&reader, reply->row, &row) < 0)
                break;
            for (enum format format = 0; format <= FORMAT_CSV; format++)
                output_event(&(struct output){nowhere, format}, row.event);
        }
    }
    row_reader_deinit(&reader);
    return 0;
}
