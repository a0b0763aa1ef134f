#include "client/lib/kit/pin.h"

#include <dlfcn.h>
#include <sys/auxv.h>

void pin_code(const void *code)
{
    Dl_info object, executable;
    if (!code || !dladdr(code, &object) || !dladdr((const void *)getauxval(AT_PHDR), &executable))
        return;
    if (object.dli_fbase != executable.dli_fbase)
        dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
