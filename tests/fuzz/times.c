/* Times, durations, sizes and cursors as people type them. A time that is read prints as itself. */
#include "base/cleanup.h"
#include "base/timestamp.h"
#include "base/units.h"
#include "client/cli/source/bookmark.h"
#include "tests/fuzz/fuzz.h"

#define YEAR_10000_US INT64_C(253402300800000000)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(free) char *text = strndup((const char *)data, size);
    struct error error;
    int64_t number, again;
    if (timestamp_parse(text, &number, &error) == 0) {
        const char *printed = timestamp_rfc3339(&(struct timestamp){0}, number);
        if (number >= 0 && number < YEAR_10000_US)
            REQUIRE(timestamp_parse(printed, &again, &error) == 0 && again == number);
    }
    if (parse_duration(text, &number) == 0)
        REQUIRE(number >= 0 && *say_duration(number).text);
    if (parse_size(text, &number) == 0)
        REQUIRE(number >= 0 && *say_size(number).text);

    Wire__Cursor cursor, same;
    if (bookmark_parse(text, &cursor, &error) == 0)
        REQUIRE(bookmark_parse(bookmark_of(&cursor).text, &same, &error) == 0 &&
                same.store == cursor.store && same.id == cursor.id);
    return 0;
}
