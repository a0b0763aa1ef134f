#include "client/tensorflow/symbols.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "client/tensorflow/got.h"

struct verdict symbols_resolve(struct symbol *table, void *library)
{
    const struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return verdict_failure("its library cannot be inspected");
    for (struct symbol *symbol = table; symbol->name; symbol++) {
        void *address = dlsym(library, symbol->name);
        if (!address)
            return verdict_failure("it lacks %.120s", symbol->name);
        memcpy(symbol->variable, &address, sizeof address);

        int r = symbol->wrapper ? got_find(map, symbol->name, address, &symbol->slot) : 0;
        if (r < 0)
            return verdict_failure(r == -EBUSY ? "another library has replaced its %.120s"
                                               : "it has inlined %.120s",
                                   symbol->name);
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
