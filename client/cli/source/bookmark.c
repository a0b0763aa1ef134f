#include "client/cli/source/bookmark.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/dirs.h"
#include "base/text.h"
#include "base/units.h"

#define BLANKS " \t\r\n"

struct bookmark bookmark_of(const Wire__Cursor *cursor)
{
    struct bookmark bookmark;
    snprintf(bookmark.text, sizeof bookmark.text, "%016" PRIx64 "-%" PRId64, cursor->store,
             cursor->id);
    return bookmark;
}

int bookmark_parse(const char *text, Wire__Cursor *cursor, struct error *error)
{
    text += strspn(text, BLANKS);
    *cursor = (Wire__Cursor)WIRE__CURSOR__INIT;
    cursor->store = strtoull(text, NULL, 16);
    if (strspn(text, "0123456789abcdefABCDEF") != 16 || text[16] != '-' ||
        parse_integer(text + 17, &cursor->id) < 0 || cursor->id < 0)
        return fail(error, -EINVAL, "'%.80s' is not a cursor; --show-cursor prints one", text);
    return 0;
}

int bookmark_load(const char *path, Wire__Cursor *cursor, struct error *error)
{
    char content[256] = "";
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 ? errno != ENOENT : read(fd, content, sizeof content - 1) < 0)
        return fail(error, -errno, "cannot read %s: %s", path, strerror(errno));
    const char *text = content + text_mark_bytes(content);
    return text[strspn(text, BLANKS)] ? bookmark_parse(text, cursor, error) ?: 1 : 0;
}

int bookmark_save(const char *path, const Wire__Cursor *cursor, struct error *error)
{
    struct path draft = {""};
    path_format(&draft, "%s.XXXXXX", path);
    AUTO(close) int fd = mkostemp(draft.text, O_CLOEXEC);
    if (fd >= 0 && dprintf(fd, "%s\n", bookmark_of(cursor).text) > 0 &&
        rename(draft.text, path) == 0)
        return 0;
    int r = fail(error, -errno, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0)
        unlink(draft.text);
    return r;
}
