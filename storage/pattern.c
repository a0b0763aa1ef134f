/*
 * PCRE2's own match limit starts again at every position of the text, so it bounds nothing that a
 * daemon could wait for. A callout at each item of the pattern watches the processor time instead.
 */
#include "storage/pattern.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unictype.h>
#include <unistr.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum {
    PATTERN_MAX_BYTES = 1024,
    HEAP_MAX_KIB = 4096,
    CALLOUTS_PER_LOOK = 256,
};

#define SEARCH_MAX_NS (25 * NS_PER_MS)

/* A virtual machine that stands still is charged as processor time, so no one look may decide. */
#define LOOK_MAX_NS (9 * NS_PER_MS)

struct pattern {
    pcre2_code *code;
    pcre2_match_context *context;
    unsigned callouts;
    int64_t looked_ns, spent_ns;
};

static int watch_time(pcre2_callout_block *block, void *argument)
{
    struct pattern *pattern = argument;
    if (++pattern->callouts % CALLOUTS_PER_LOOK)
        return 0;
    int64_t now_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pattern->spent_ns += pattern->looked_ns ? MIN(now_ns - pattern->looked_ns, LOOK_MAX_NS) : 0;
    pattern->looked_ns = now_ns;
    return pattern->spent_ns > SEARCH_MAX_NS ? PCRE2_ERROR_CALLOUT : 0;
}

/* The letter of an escape such as \S is no capital. */
bool pattern_ignores_case(const char *text)
{
    ucs4_t c, previous = 0;
    for (const uint8_t *at = (const uint8_t *)text; (at = u8_next(&c, at));) {
        if (previous != '\\' && uc_is_upper(c))
            return false;
        previous = previous == '\\' ? 0 : c;
    }
    return true;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    pcre2_match_context_free(pattern->context);
    free(pattern);
}

DEFINE_AUTO(struct pattern *, pattern_free)

int pattern_new(const char *text, struct pattern **made, struct error *error)
{
    if (strlen(text) > PATTERN_MAX_BYTES)
        return fail(error, -EINVAL, "the pattern is over the limit of %d bytes", PATTERN_MAX_BYTES);
    AUTO(pattern_free) struct pattern *pattern = calloc(1, sizeof *pattern);
    if (!pattern || !(pattern->context = pcre2_match_context_create(NULL)))
        return fail_memory(error);
    pcre2_set_callout(pattern->context, watch_time, pattern);
    pcre2_set_heap_limit(pattern->context, HEAP_MAX_KIB);

    uint32_t options = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                       PCRE2_AUTO_CALLOUT | (pattern_ignores_case(text) ? PCRE2_CASELESS : 0);
    int code;
    size_t offset;
    pattern->code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    if (!pattern->code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(code, reason, sizeof reason);
        return fail(error, -EINVAL, "cannot read the pattern '%.200s': %s, at byte %zu", text,
                    reason, offset);
    }
    *made = TAKE(pattern);
    return 0;
}

int pattern_search(struct pattern *pattern, const char *text, size_t length)
{
    /* Match data keeps the heap that a search took, so an idle listener must not keep it. */
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pattern->callouts = 0;
    pattern->looked_ns = pattern->spent_ns = 0;
    int r = pcre2_match(pattern->code, (PCRE2_SPTR)text, length, 0, 0, data, pattern->context);
    pcre2_match_data_free(data);
    return r >= 0 ? 1 : r == PCRE2_ERROR_NOMATCH ? 0 : -E2BIG;
}
