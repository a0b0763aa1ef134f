#include "client/cli/study/scopes.h"

#include <string.h>

#include "client/cli/common/table.h"

bool scope_next(const char **annotation, struct scope_name *scope)
{
    const char *start = *annotation, *end = strchrnul(start, ':');
    if (!*start)
        return false;
    while (*end && end[1] != ':')
        end = strchrnul(end + 1, ':');
    *annotation = *end ? end + 2 : end;

    const char *digits = end;
    while (digits > start && digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    bool numbered = digits < end && digits > start + 1 && strchr(" =#", digits[-1]);
    *scope = (struct scope_name){start, (size_t)((numbered ? digits - 1 : end) - start),
                                 numbered ? digits : NULL};
    return true;
}

int64_t scope_number(const struct scope_name *scope)
{
    return scope->digits ? strtoll(scope->digits, NULL, 10) : -1;
}

char *scopes_generalize(const char *annotation)
{
    char *general = table_allocate(strlen(annotation) + 1), *out = general;
    for (struct scope_name scope; scope_next(&annotation, &scope);) {
        out = mempcpy(out, scope.text, scope.length);
        out = *annotation ? stpcpy(out, "::") : out;
    }
    *out = '\0';
    return general;
}

void scopes_narrow(char *shared, const char *annotation)
{
    const char *rest = shared;
    size_t kept = 0;
    for (struct scope_name ours, theirs; scope_next(&rest, &ours);) {
        if (!scope_next(&annotation, &theirs) || ours.length != theirs.length ||
            memcmp(ours.text, theirs.text, ours.length) != 0) {
            shared[kept] = '\0';
            return;
        }
        kept = (size_t)(rest - shared) - (*rest ? 2 : 0);
    }
}
