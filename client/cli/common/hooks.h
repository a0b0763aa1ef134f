/* What an adapter's hooks mean to a reader. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Without such a hook, a process's compilations are not recorded at all. */
static inline bool hook_is_vital(const char *name)
{
    return strcmp(name, "listener") == 0 || strcmp(name, "compilations") == 0;
}
