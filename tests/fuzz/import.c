/* What `xlact import` reads. Whatever it takes must print as JSON that it takes again unchanged. */
#include <string.h>
#include <sys/mman.h>

#include "client/cli/output.h"
#include "client/cli/transfer/event_parser.h"
#include "storage/intake.h"
#include "tests/fuzz/fuzz.h"

static void ignore(struct event_parser *parser, const char *message)
{
}

/* The first bytes come apart from the rest, as they do in the command. */
static void open_parser(struct event_parser *parser, int fd, const void *data, size_t size)
{
    size_t head = MIN(size, sizeof FILES_MAGIC);
    REQUIRE(ftruncate(fd, 0) == 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
    lseek(fd, (off_t)head, SEEK_SET);
    memset(parser, 0, offsetof(struct event_parser, input));
    parser->notice = ignore;
    struct error error;
    REQUIRE(json_input_init(&parser->input, fd, (struct bytes){data, head}, &error) == 0);
}

static char *print(const struct event_view *event)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    output_event(&(struct output){out, FORMAT_JSON}, event);
    fclose(out);
    return text;
}

static void read_back(const struct event_view *event)
{
    static struct event_parser parser;
    AUTO(close) int fd = memfd_create("printed", MFD_CLOEXEC);
    AUTO(free) char *printed = print(event);
    open_parser(&parser, fd, printed, strlen(printed));
    struct error error;
    REQUIRE(event_parser_next(&parser, &error) == 1);
    FOR_EACH_FIELD(id, event->present & field_sets.listed & ~field_sets.json) {
        const struct value *before = &event->values[id], *after = &parser.event.values[id];
        REQUIRE(event_has(&parser.event, id) && before->number == after->number);
        REQUIRE(!field_is_text(id) || strcmp(before->text, after->text) == 0);
    }
    event_parser_deinit(&parser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct event_parser parser;
    static struct store store;
    struct error error;
    REQUIRE(store.id || store_open_scratch(&store, &error) == 0);
    AUTO(close) int fd = memfd_create("input", MFD_CLOEXEC);
    open_parser(&parser, fd, data, size);

    /* Most inputs hold no event, and a transaction would be most of their time. */
    int r = event_parser_next(&parser, &error);
    if (r > 0) {
        struct intake intake;
        REQUIRE(intake_begin(&intake, &store, INTAKE_ADD, &error) == 0);
        while (r > 0 && (r = intake_event(&intake, &parser.event, &error)) == 0) {
            read_back(&parser.event);
            r = event_parser_next(&parser, &error);
        }
        REQUIRE(intake_end(&intake, r, &error) == r);
    }
    REQUIRE(r == 0 || (*error.text && parser.line >= 1));
    event_parser_deinit(&parser);
    return 0;
}
