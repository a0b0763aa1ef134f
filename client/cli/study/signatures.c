#include "client/cli/study/signatures.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#define SIZE_MAX_READ (INT64_C(1) << 48)

/* From just inside the bracket. Returns the closing one, or NULL if this is no shape. */
static const char *read_sizes(struct signature_reader *reader, const char *at)
{
    for (reader->rank = 0; *at != ']'; at += *at == ',') {
        char *end = (char *)at + 1;
        int64_t size = isdigit((unsigned char)*at) ? strtoll(at, &end, 10) : -1;
        if ((size < 0 && *at != '?') || size > SIZE_MAX_READ || reader->rank == ARRAY_MAX_RANK)
            return NULL;
        reader->sizes[reader->rank++] = size;
        at = end;
    }
    return at;
}

/* "params['a'] and 11 more" */
static void read_path(struct signature_reader *reader, const char *line, const char *end)
{
    static const char lead[] = " and ", tail[] = " more";
    const char *mark = memmem(line, (size_t)(end - line), lead, strlen(lead));
    char *after = NULL;
    int64_t more = mark ? strtoll(mark + strlen(lead), &after, 10) : 0;
    bool merged = more > 0 && more < INT32_MAX && after + strlen(tail) == end;
    reader->path = line;
    reader->path_length = (size_t)((merged ? mark : end) - line);
    reader->copies = merged ? more + 1 : 1;
}

static void digest(struct signature_reader *reader, const char *start, const char *end)
{
    reader->skeleton = XXH3_64bits_withSeed(start, (size_t)(end - start), reader->skeleton);
}

bool signature_next_array(struct signature_reader *reader)
{
    while (*reader->rest) {
        const char *line = reader->rest, *end = strchrnul(line, '\n');
        reader->rest = end + (*end == '\n');
        if (*line == '<')
            continue;

        /* What follows " = " is a value, which may look like anything. */
        const char *value = memmem(line, (size_t)(end - line), " = ", 3) ?: end;
        const char *colon = NULL;
        for (const char *at = line; at + 1 < value && !colon; at++) {
            const char *open = at[0] == ':' && at[1] == ' ' ? memchr(at, '[', value - at) : NULL;
            const char *close = open ? read_sizes(reader, open + 1) : NULL;
            if (!close || memchr(at + 1, ':', (size_t)(open - at - 1)) ||
                (close + 1 < value && close[1] != ' '))
                continue;
            colon = at;
            read_path(reader, line, colon);
            digest(reader, line, open);
            reader->skeleton += reader->rank;
            digest(reader, close, end);
        }
        if (colon)
            return true;
        digest(reader, line, end);
    }
    return false;
}
