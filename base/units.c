#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"

#define SECOND 1e6
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define QUANTITY_MAX 0x1p62

struct unit {
    const char *spellings; /* each between spaces */
    double scale;
};

static const struct unit size_units[] = {
    {"  b byte bytes ", 1}, {" k kb kib ", 0x1p10}, {" m mb mib ", 0x1p20},
    {" g gb gib ", 0x1p30}, {" t tb tib ", 0x1p40}, {0},
};

static const struct unit time_units[] = {
    {" us usec ", 1},
    {" ms msec ", 1e3},
    {" s sec secs second seconds ", SECOND},
    {" m min mins minute minutes ", MINUTE},
    {" h hr hrs hour hours ", HOUR},
    {" d day days ", DAY},
    {" w week weeks ", 7 * DAY},
    {" month months ", 30.4375 * DAY},
    {" y year years ", 365.25 * DAY},
    {0},
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Adds one number with its unit to `total`. Returns the rest of the text, or NULL. */
static const char *add_quantity(const char *text, const struct unit *units, double *total)
{
    text = skip_blanks(text);
    char *end;
    double number = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return NULL;

    text = skip_blanks(end);
    char word[16] = " ";
    size_t length = 1;
    while (isalpha((unsigned char)*text) && length < sizeof word - 2)
        word[length++] = (char)tolower((unsigned char)*text++);
    word[length] = ' ';

    for (; units->spellings; units++) {
        if (strstr(units->spellings, word)) {
            *total += number * units->scale;
            return *total < QUANTITY_MAX ? skip_blanks(text) : NULL;
        }
    }
    return NULL;
}

int parse_size(const char *text, int64_t *size_bytes)
{
    double total = 0;
    text = add_quantity(text, size_units, &total);
    if (!text || *text)
        return -EINVAL;
    *size_bytes = (int64_t)total;
    return 0;
}

int parse_duration(const char *text, int64_t *duration_us)
{
    double total = 0;
    do
        text = add_quantity(text, time_units, &total);
    while (text && *text);
    if (!text)
        return -EINVAL;
    *duration_us = (int64_t)(total + 0.5);
    return 0;
}

int parse_integer(const char *text, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return errno || end == text || *skip_blanks(end) ? -EINVAL : 0;
}

int parse_boolean(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (strcasecmp(words[i], text) == 0) {
            *value = i % 2;
            return 0;
        }
    }
    return -EINVAL;
}

#define PHRASE(...)                                             \
    ({                                                          \
        struct phrase phrase;                                   \
        snprintf(phrase.text, sizeof phrase.text, __VA_ARGS__); \
        phrase;                                                 \
    })

struct phrase say_size(int64_t size_bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)size_bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < ARRAY_LENGTH(names); unit++)
        size /= 1024;
    return PHRASE("%.*f %s", unit > 0, size, names[unit]);
}

struct phrase say_duration(int64_t duration_us)
{
    /* Each bound is where the rounded figure would read as the next unit. */
    double us = (double)duration_us;
    if (us < 1e3)
        return PHRASE("%" PRId64 " us", duration_us);
    if (us < 999.5e3)
        return PHRASE("%.*f ms", us < 99.95e3, us / 1e3);
    if (us < 59.95 * SECOND)
        return PHRASE("%.1f s", us / SECOND);

    int64_t seconds = (int64_t)(us / SECOND + 0.5), minutes = seconds / 60, hours = minutes / 60;
    if (hours == 0)
        return PHRASE("%d min %d s", (int)minutes, (int)(seconds % 60));
    if (hours < 24)
        return PHRASE("%d h %d min", (int)hours, (int)(minutes % 60));
    return PHRASE("%" PRId64 " d %d h", hours / 24, (int)(hours % 24));
}

struct phrase say_exact_duration(int64_t duration_us)
{
    static const struct unit units[] = {{"d", DAY},    {"h", HOUR}, {"min", MINUTE},
                                        {"s", SECOND}, {"ms", 1e3}, {"us", 1}};
    struct phrase phrase = {""};
    int length = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        int64_t scale = (int64_t)units[i].scale;
        if (duration_us >= scale)
            length += snprintf(phrase.text + length, sizeof phrase.text - (size_t)length,
                               "%s%" PRId64 " %s", length ? " " : "", duration_us / scale,
                               units[i].spellings);
        duration_us %= scale;
    }
    return phrase;
}

struct phrase say_count(int64_t count)
{
    struct phrase digits = PHRASE("%" PRId64, count), grouped = {0};
    char *out = grouped.text;
    for (const char *digit = digits.text; *digit; digit++) {
        *out++ = *digit;
        size_t rest = strlen(digit + 1);
        if (rest > 0 && rest % 3 == 0 && *digit != '-')
            *out++ = ',';
    }
    return grouped;
}

struct phrase say_share(int64_t part, int64_t whole)
{
    double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;
    if (part > 0 && percent < 1)
        return (struct phrase){"under 1%"};
    if (part < whole && percent > 99)
        return (struct phrase){"over 99%"};
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.0f%%", percent);
    return phrase;
}
