#include "client/tensorflow/symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "client/tensorflow/got.h"

enum {
    NAME_BYTES = 512,
};

static void fill_in_abseil(char *name, const struct link_map *library)
{
    char *blank = strstr(name, SYMBOL_ABSEIL);
    const char *found =
        blank ? memmem(got_dynamic_table(library, DT_STRTAB), got_dynamic_value(library, DT_STRSZ),
                       SYMBOL_ABSEIL, strcspn(SYMBOL_ABSEIL, "#"))
              : NULL;
    if (found)
        memcpy(blank, found, strnlen(found, strlen(SYMBOL_ABSEIL)));
}

struct verdict symbols_resolve(struct symbol *table, void *library)
{
    const struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return verdict_failure("its library cannot be inspected");
    for (struct symbol *symbol = table; symbol->name; symbol++) {
        char name[NAME_BYTES];
        snprintf(name, sizeof name, "%s", symbol->name);
        fill_in_abseil(name, map);
        void *address = dlsym(library, name);
        if (!address)
            return verdict_failure("it lacks %.120s", name);
        memcpy(symbol->variable, &address, sizeof address);

        int r = symbol->wrapper ? got_find(map, name, address, &symbol->slot) : 0;
        if (r < 0)
            return verdict_failure(r == -EBUSY ? "another library has replaced its %.120s"
                                               : "it has inlined %.120s",
                                   name);
    }
    return (struct verdict){0};
}

struct verdict symbols_divert(const struct symbol *table)
{
    for (const struct symbol *symbol = table; symbol->name; symbol++) {
        int r = symbol->wrapper ? got_write(symbol->slot, symbol->wrapper) : 0;
        if (r < 0)
            return verdict_failure("its calls cannot be diverted: %s", strerror(-r));
    }
    return (struct verdict){0};
}
