/*
 * inih's options are fixed when it is built. It takes an indented line for more of the last value,
 * cuts a line at 200 bytes, and knows neither quotes nor a trailing #. So it gets each line without
 * its indentation, and the value is taken from the whole line, at the place where inih found it.
 */
#include "daemon/config_file.h"

#include <ini.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

#define BLANKS " \t"

struct parser {
    char *rest, *line;
    const char *copy; /* inih's, of the line's start */
    unsigned number;
    line_taker *take;
    void *context;
    int failure;
    struct error *error;
};

static bool is_comment_or_end(const char *text)
{
    return strchr("#;", text[strspn(text, BLANKS)]);
}

static char *next_line(char *copy, int capacity, void *context)
{
    struct parser *parser = context;
    if (!*parser->rest || parser->failure)
        return NULL;
    char *line = parser->rest, *end = line + strcspn(line, "\r\n");
    parser->rest = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
    *end = '\0';

    line += text_mark_bytes(line);
    parser->line = line + strspn(line, BLANKS "\f\v");
    parser->number++;
    parser->copy = copy;
    snprintf(copy, (size_t)capacity - 1, "%s", parser->line);

    /* inih would pass over the rest. */
    const char *bracket = *parser->line == '[' ? strchr(parser->line, ']') : NULL;
    if (bracket && !is_comment_or_end(bracket + 1))
        parser->failure = fail(parser->error, -EINVAL, "give the heading a line of its own");
    return parser->failure ? NULL : copy;
}

static int isolate_value(char **value, struct error *error)
{
    char *start = *value + strspn(*value, BLANKS), *end = start;
    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end || !is_comment_or_end(end + 1))
            return fail(error, -EINVAL, "%s",
                        end ? "there is text after the closing quote" : "a quote is not closed");
        start++;
    } else {
        while (!is_comment_or_end(end) || (*end && end > start && !strchr(BLANKS, *end)))
            end++;
    }
    *end = '\0';
    *value = start;
    return 0;
}

static int take_pair(void *context, const char *section, const char *name, const char *cut_value)
{
    struct parser *parser = context;
    char *value = parser->line + (cut_value - parser->copy);
    if (*section && strcasecmp(section, "xlactd") != 0 && strcasecmp(section, "xlact") != 0 &&
        strcasecmp(section, "daemon") != 0)
        parser->failure = fail(parser->error, -EINVAL,
                               "this is under [%.40s]; write [xlactd], or no heading", section);
    else
        parser->failure =
            isolate_value(&value, parser->error)
                ?: parser->take(parser->context, parser->number, name, value, parser->error);
    return !parser->failure;
}

int config_file_parse(const char *path, struct bytes text, line_taker *take, void *context,
                      struct error *error)
{
    AUTO(free) char *lines = strndup((const char *)text.data, text.size);
    if (!lines)
        return fail_memory(error);
    if (strlen(lines) < text.size)
        return fail(error, -EINVAL, "%s has NUL bytes, as UTF-16 does; save it as UTF-8", path);

    struct parser parser = {lines, .take = take, .context = context, .error = error};
    int first_bad = ini_parse_stream(next_line, &parser, take_pair, &parser);
    if (first_bad < 0)
        return fail_memory(error);
    if (first_bad > 0 && (!parser.failure || (unsigned)first_bad < parser.number))
        return fail(error, -EINVAL, "%s:%d: this is not of the form name = value", path, first_bad);
    if (parser.failure)
        return fail(error, parser.failure, "%s:%u: %s", path, parser.number, error->text);
    return 0;
}
