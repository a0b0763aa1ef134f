#include "base/timestamp.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"

enum {
    TEXT_MAX = 80,
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " ");
}

/* Tries each strptime format, changing `tm` only for the first that fits. Returns the rest. */
static const char *take_format(const char *text, const char *const *formats, struct tm *tm)
{
    for (; *formats; formats++) {
        struct tm parsed = *tm;
        const char *rest = strptime(text, *formats, &parsed);
        if (rest && !isdigit((unsigned char)*rest) && parsed.tm_year >= 0) {
            *tm = parsed;
            return rest;
        }
    }
    return NULL;
}

/* `tm` comes in as today. NULL if the text starts with a date that no calendar has. */
static const char *take_date(const char *text, struct tm *tm)
{
    static const char *const days[] = {"yesterday", "today", "tomorrow"};
    for (size_t i = 0; i < ARRAY_LENGTH(days); i++) {
        if (strncasecmp(text, days[i], strlen(days[i])) == 0) {
            tm->tm_mday += (int)i - 1;
            return text + strlen(days[i]);
        }
    }

    static const char *const formats[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",  "%d %b %Y",
                                          "%d-%b-%Y", "%b %d %Y", "%b %d, %Y", NULL};
    /* The short format's own spelling has no year, and means the latest such day. */
    static const char *const yearless[] = {"%b %d", NULL};
    struct tm today = *tm;
    const char *rest = take_format(text, formats, tm);
    if (!rest && (rest = take_format(text, yearless, tm)))
        tm->tm_year -= tm->tm_mon * 32 + tm->tm_mday > today.tm_mon * 32 + today.tm_mday;
    if (!rest)
        return text;

    struct tm normalized = *tm;
    timegm(&normalized);
    return normalized.tm_mday == tm->tm_mday ? rest : NULL;
}

static const char *take_time_of_day(const char *text, struct tm *tm, int64_t *fraction_us)
{
    static const char *const formats[] = {"%I:%M:%S %p", "%I:%M %p", "%I %p",
                                          "%H:%M:%S",    "%H:%M",    NULL};
    const char *rest = take_format(text + strspn(text, " Tt_"), formats, tm);
    if (!rest)
        return text;
    if ((*rest == '.' || *rest == ',') && isdigit((unsigned char)rest[1])) {
        int64_t scale = US_PER_S;
        while (isdigit((unsigned char)*++rest))
            *fraction_us += (*rest - '0') * (scale /= 10);
    }
    return rest;
}

static int parse_calendar(const char *text, int64_t *time_us)
{
    time_t now = (time_t)(realtime_us() / US_PER_S);
    struct tm tm;
    localtime_r(&now, &tm);
    tm.tm_hour = tm.tm_min = tm.tm_sec = 0;

    int64_t fraction_us = 0;
    const char *rest = take_date(text, &tm);
    if (rest)
        rest = take_time_of_day(rest, &tm, &fraction_us);
    if (!rest || rest == text)
        return -EINVAL;

    rest = skip_spaces(rest);
    struct tm zone = {0};
    bool utc = strcasecmp(rest, "z") == 0 || strcasecmp(rest, "utc") == 0;
    const char *end = utc || !*rest ? "" : strptime(rest, "%z", &zone);
    if (!end || *end)
        return -EINVAL;

    tm.tm_isdst = -1;
    *time_us = (*rest ? timegm(&tm) - zone.tm_gmtoff : mktime(&tm)) * US_PER_S + fraction_us;
    return 0;
}

static int parse_trimmed(char *text, int64_t *time_us)
{
    size_t length = strlen(text);
    int64_t span_us = 0;
    int r = 0;
    if (*text == '@') {
        memcpy(text + length, "s", 2);
        return parse_duration(text + 1, time_us);
    }
    if (*text == '-' || *text == '+') {
        r = parse_duration(text + 1, &span_us);
    } else if (length > 4 && strcasecmp(text + length - 4, " ago") == 0) {
        text[length - 4] = '\0';
        r = parse_duration(text, &span_us);
    } else if (strcasecmp(text, "now") != 0 && parse_duration(text, &span_us) < 0) {
        return parse_calendar(text, time_us);
    }
    *time_us = realtime_us() + (*text == '+' ? span_us : -span_us);
    return r;
}

int timestamp_parse(const char *text, int64_t *time_us, struct error *error)
{
    const char *start = skip_spaces(text);
    size_t length = strlen(start);
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;

    char trimmed[TEXT_MAX + 2] = "";
    if (length <= TEXT_MAX && parse_trimmed(memcpy(trimmed, start, length), time_us) == 0)
        return 0;

    size_t digits = strspn(start, "0123456789");
    if (digits > 0 && digits <= 2 && start[digits] && strchr("/.-", start[digits]))
        return fail(error, -EINVAL,
                    "the time '%.80s' does not say which number is the month; write it as "
                    "YYYY-MM-DD",
                    text);
    return fail(error, -EINVAL,
                "cannot read the time '%.80s'; try '2027-01-02 14:00', '14:00', '-2h' or "
                "'yesterday'",
                text);
}

/* `layout` gives strftime a run of zeros after the dot, which the fraction then overwrites. */
static const char *format(struct timestamp *cache, int64_t time_us, bool utc, const char *layout)
{
    int64_t fraction = (time_us % US_PER_S + US_PER_S) % US_PER_S;
    time_t second = time_us / US_PER_S - (time_us % US_PER_S < 0);
    if (second != cache->second || !*cache->text) {
        struct tm tm = {0};
        (utc ? gmtime_r : localtime_r)(&second, &tm);
        strftime(cache->text, sizeof cache->text, layout, &tm);
        cache->second = second;
    }
    char *digit = strchr(cache->text, '.') + 1;
    for (int64_t scale = US_PER_S / 10; scale && isdigit((unsigned char)*digit); scale /= 10)
        *digit++ = (char)('0' + fraction / scale % 10);
    return cache->text;
}

const char *timestamp_rfc3339(struct timestamp *cache, int64_t time_us)
{
    return format(cache, time_us, true, "%Y-%m-%dT%H:%M:%S.000000Z");
}

const char *timestamp_local(struct timestamp *cache, int64_t time_us)
{
    return format(cache, time_us, false, "%b %d %H:%M:%S.000");
}
