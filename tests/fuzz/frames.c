/* A producer's frames. Every event that they give has valid text, and prints as valid JSON. */
#include <jansson.h>
#include <unistr.h>

#include "base/cleanup.h"
#include "client/cli/output.h"
#include "proto/decode.h"
#include "tests/fuzz/fuzz.h"

static void check_text(const struct event_view *event)
{
    FOR_EACH_FIELD(id, event->present & field_sets.text) {
        const struct value *value = &event->values[id];
        REQUIRE(strlen(value->text) == value->length);
        REQUIRE(!u8_check((const uint8_t *)value->text, value->length));
    }
}

static void check_output(const struct event_view *event, enum format format)
{
    AUTO(free) char *line = NULL;
    size_t size;
    struct output output = {open_memstream(&line, &size), format};
    output_event(&output, event);
    fclose(output.out);
    REQUIRE(!memchr(line, '\033', size) && !memchr(line, '\r', size));
    REQUIRE(format == FORMAT_CSV || strchr(line, '\n') == line + size - 1);
    if (format == FORMAT_JSON) {
        json_t *parsed = json_loads(line, JSON_REJECT_DUPLICATES, NULL);
        REQUIRE(parsed);
        json_decref(parsed);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct arena arena;
    REQUIRE(arena.memory || arena_init(&arena, ARENA_FRAME_BYTES) == 0);
    struct decoder decoder = {0};
    FOR_EACH_FRAME(frame, data, size) {
        struct event_view event;
        struct error error;
        int r = decoder_read(&decoder, &arena, frame, &event, &error);
        if (r < 0)
            break;
        if (r == DECODED_EVENT || r == DECODED_PROCESS)
            check_text(&event);
        for (enum format format = 0; r == DECODED_EVENT && format <= FORMAT_CSV; format++)
            check_output(&event, format);
    }
    decoder_deinit(&decoder);
    return 0;
}
