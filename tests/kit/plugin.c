/* A shared object that registers as it is loaded, and hands the library code of its own. */
#include <string.h>

#include <xlact/registry.h>

static bool drop_hidden(void *context, struct xlact_kernel *kernel)
{
    return strcmp(kernel->op, "Hidden") != 0;
}

XLACT_REGISTER_BACKEND(.name = "PLUGIN", .filter = drop_hidden);
XLACT_REGISTER_OP(.name = "Hidden");
XLACT_REGISTER_OP(.name = "Shown");
