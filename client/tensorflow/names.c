#include "client/tensorflow/names.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "client/lib/xlact.h"

struct span {
    const char *start, *end;
};

static void set(struct name *name, struct span span)
{
    size_t length = MIN((size_t)(span.end - span.start), sizeof name->text - 1);
    *(char *)mempcpy(name->text, span.start, length) = '\0';
}

/* Takes off one layer of PREFIX + name + "_" + number. A name may itself end in a number. */
static bool unwrap(struct span *span)
{
    static const char *const prefixes[] = {"__inference_", "__forward_", "__backward_"};
    const char *digits = span->end;
    while (digits > span->start && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;

    for (size_t i = 0; digits < span->end && i < ARRAY_LENGTH(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if ((size_t)(digits - span->start) > length + 1 && digits[-1] == '_' &&
            memcmp(span->start, prefixes[i], length) == 0) {
            *span = (struct span){span->start + length, digits - 1};
            return true;
        }
    }
    return false;
}

/* Attributes follow in brackets, and Grappler appends the call that it specialized a copy for. */
static void set_function(struct name *name, struct span span)
{
    const char *bracket = memchr(span.start, '[', (size_t)(span.end - span.start));
    if (bracket && bracket > span.start)
        span.end = bracket;

    /* A user's own name may hold the same words, but not just after a whole wrapped name. */
    static const char suffix[] = "_specialized_for_";
    for (const char *at = span.start;
         (at = memmem(at, (size_t)(span.end - at), suffix, strlen(suffix))); at++) {
        if (unwrap(&(struct span){span.start, at})) {
            span.end = at;
            break;
        }
    }
    while (unwrap(&span))
        continue;
    set(name, span);
}

void name_of_function(struct name *name, const char *cluster_name)
{
    set_function(name, (struct span){cluster_name, strchr(cluster_name, '\0')});
}

bool name_is_cluster(const char *function)
{
    static const char prefix[] = "cluster_";
    return strncmp(function, prefix, strlen(prefix)) == 0;
}

bool name_is_traced(const char *function)
{
    return unwrap(&(struct span){function, strchr(function, '\0')});
}

/* __wrapped__ConcatV2_N_2_device_/job:localhost/... */
bool name_of_eager_op(struct name *name, const char *function)
{
    static const char prefix[] = "__wrapped__";
    if (strncmp(function, prefix, strlen(prefix)) != 0)
        return false;
    const char *op = function + strlen(prefix);
    set(name, (struct span){op, strchrnul(op + (*op == '_'), '_')});
    return true;
}

/* The word before a bracket that follows `lead`. Empty unless `lead` occurs exactly once. */
static struct span word_after(const char *text, const char *lead)
{
    const char *found = strstr(text, lead);
    if (!found || strstr(found + 1, lead))
        return (struct span){text, text};
    const char *start = found + strlen(lead), *end = start + strcspn(start, "[ \t\n");
    return (struct span){start, *end == '[' ? end : start};
}

void name_of_remark(struct name *name, int warning, const char *text)
{
    *name->text = '\0';
    switch (warning) {
    case XLACT_INACCURATE_OPERATION:
    case XLACT_SLOW_OPERATION:
        /* ... def:{{{node decompose/Svd}} = Svd[T=DT_FLOAT, ... */
        set(name, word_after(text, "}} = "));
        break;
    case XLACT_UNIMPLEMENTED_OPERATION:
        set_function(name, word_after(text, "failed while converting "));
        break;
    case XLACT_MEGAMORPHIC_FUNCTION:
        if (!strpbrk(text, " \t\n"))
            name_of_function(name, text);
        break;
    }
}
