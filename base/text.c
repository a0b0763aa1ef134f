#include "base/text.h"

#include <stdbool.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#define REPLACEMENT 0xFFFD

size_t text_clean(char *out, const uint8_t *in, size_t size, size_t limit)
{
    const uint8_t *end = size ? in + size : in; /* empty text may be NULL */
    size_t length = 0;
    while (in < end && length < limit) {
        if (*in > 0 && *in < 0x80) {
            out[length++] = (char)*in++;
            continue;
        }
        ucs4_t character;
        int taken = u8_mbtouc(&character, in, (size_t)(end - in));
        int made = u8_uctomb((uint8_t *)out + length, character ?: REPLACEMENT,
                             (ptrdiff_t)(limit - length));
        if (made < 0)
            break;
        in += taken;
        length += (size_t)made;
    }
    return (size_t)(stpcpy(out + length, in < end ? TEXT_ELLIPSIS : "") - out);
}

/* Characters that steer a terminal, break a line, or reorder the text around them. */
static bool is_control(ucs4_t c)
{
    return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

/* How `style` writes a character, or NULL where it stands for itself. */
static const char *escape(ucs4_t c, enum text_style style, char spelled[static 12])
{
    if (c == '"')
        return style == TEXT_JSON ? "\\\"" : style == TEXT_CSV ? "\"\"" : NULL;
    if (c == '\\')
        return style == TEXT_JSON ? "\\\\" : NULL;
    if (c == REPLACEMENT)
        return "\xef\xbf\xbd";
    if (c == '\n')
        return style == TEXT_CSV ? NULL : "\\n";
    if (c == '\t')
        return style == TEXT_CSV ? NULL : "\\t";
    if (!is_control(c))
        return NULL;
    bool json = style == TEXT_JSON || style == TEXT_JSON_CODE;
    snprintf(spelled, 12, c < 0x80 && !json ? "\\x%02x" : "\\u%04x", c);
    return spelled;
}

static void write_escaped(FILE *out, const char *text, size_t size, enum text_style style)
{
    const uint8_t *in = (const uint8_t *)text, *end = in + size, *unwritten = in;
    while (in < end) {
        if (*in >= ' ' && *in < 0x7f && *in != '"' && *in != '\\') {
            in++;
            continue;
        }
        ucs4_t character;
        char spelled[12];
        int taken = u8_mbtouc(&character, in, (size_t)(end - in));
        const char *escaped = escape(character, style, spelled);
        if (escaped) {
            fwrite_unlocked(unwritten, 1, (size_t)(in - unwritten), out);
            fputs_unlocked(escaped, out);
            unwritten = in + taken;
        }
        in += taken;
    }
    fwrite_unlocked(unwritten, 1, (size_t)(end - unwritten), out);
}

static bool starts_a_formula(const char *text, size_t size)
{
    while (size > 0 && (*text == ' ' || *text == '\n'))
        text++, size--;
    return size > 0 && strchr("=+-@\t\r", *text);
}

static bool needs_csv_quotes(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == ',' || text[i] == ';' || text[i] == '"' || text[i] == '\n' ||
            text[i] == '\t')
            return true;
    return false;
}

void text_write(FILE *out, const char *text, size_t size, enum text_style style)
{
    bool quoted = style == TEXT_JSON || (style == TEXT_CSV && needs_csv_quotes(text, size));
    if (quoted)
        putc_unlocked('"', out);
    if (style == TEXT_CSV && starts_a_formula(text, size))
        putc_unlocked('\'', out);
    write_escaped(out, text, size, style);
    if (quoted)
        putc_unlocked('"', out);
}

size_t text_width(const char *text, size_t size)
{
    const uint8_t *in = (const uint8_t *)text, *end = in + size;
    size_t width = 0;
    while (in < end) {
        ucs4_t c;
        char spelled[12];
        in += u8_mbtouc(&c, in, (size_t)(end - in));
        if (is_control(c))
            width += strlen(escape(c, TEXT_TERMINAL, spelled) ?: "");
        else
            width += c < 0x80 ? 1 : (size_t)uc_width(c, "UTF-8");
    }
    return width;
}

void text_complain(const char *prefix, const char *text)
{
    /* Gathered first, since stderr is unbuffered and often shared with a job. */
    char line[4096];
    FILE *out = fmemopen(line, sizeof line, "w");
    if (!out)
        return;
    fprintf(out, "%s: ", prefix);
    text_write(out, text, strlen(text), TEXT_TERMINAL);
    fclose(out);
    fprintf(stderr, "%.*s\n", (int)sizeof line, line);
}
