#include "client/cli/net/http.h"

#include <dlfcn.h>

#include "base/dirs.h"
#include "client/cli/net/module.h"

static const struct http_module *module;

static int load(struct error *error)
{
    struct path path;
    if (module)
        return 0;
    if (path_beside_executable(&path, XLACT_HTTP_FROM_BIN) < 0)
        return fail(error, -ENOENT, "cannot tell where xlact is installed");
    void *library = dlopen(path.text, RTLD_LAZY | RTLD_LOCAL);
    module = library ? dlsym(library, "xlact_http_module") : NULL;
    return module ? 0 : fail(error, -ELIBACC, "cannot use the network: %s", dlerror());
}

int http_new(struct http **made, struct error *error)
{
    return load(error) ?: module->new (made, error);
}

void http_free(struct http *http)
{
    if (http)
        module->free(http);
}

int http_post(struct http *http, const struct http_request *request, struct http_response *response,
              struct error *error)
{
    return module->post(http, request, response, error);
}

int http_check_url(const char *url, struct error *error)
{
    return load(error) ?: module->check_url(url, error);
}
