/* A fleet's rows, as the command reads them. What it has read, it writes and reads back the same.
 */
#include "client/cli/fleet/columns.h"
#include "client/cli/output.h"
#include "tests/fuzz/fuzz.h"

static void check(const struct event_view *event, field_set set)
{
    AUTO_PILE struct pile first = {0}, second = {0}, texts = {0};
    struct event_view again;
    columns_write_row(&first, event, set);
    REQUIRE(columns_read_row(first.bytes, first.size - 1, set, &again, &texts) == 0);
    REQUIRE(columns_read_row(first.bytes, first.size, set, &again, &texts) == (ssize_t)first.size);
    columns_write_row(&second, &again, set);
    REQUIRE(first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    nowhere = nowhere ?: fopen("/dev/null", "we");
    const field_set tables[] = {COLUMNS_OF_EVENTS, COLUMNS_OF_PROCESSES};
    for (size_t i = 0; i < 2; i++) {
        AUTO_PILE struct pile texts = {0};
        struct event_view event;
        if (columns_read_row((const char *)data, size, tables[i], &event, &texts) <= 0)
            continue;
        check(&event, tables[i]);
        for (enum format format = 0; format <= FORMAT_CSV; format++)
            output_event(&(struct output){nowhere, format}, &event);
    }
    return 0;
}
