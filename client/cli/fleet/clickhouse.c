#include "client/cli/fleet/clickhouse.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/identity.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define ABOUT_CREDENTIALS "$CLICKHOUSE_USER, and $CLICKHOUSE_PASSWORD or $CLICKHOUSE_PASSWORD_FILE"

enum {
    STATEMENT_TIMEOUT_MS = 200000, /* past the 180 s that a statement ON CLUSTER may take */
    PASSWORD_MAX_BYTES = 4096,
};

/* Of the server's error codes. */
enum {
    UNKNOWN_TABLE = 60,
    UNKNOWN_DATABASE = 81,
    READONLY = 164,
    UNKNOWN_USER = 192,
    IP_ADDRESS_NOT_ALLOWED = 195,
    DATABASE_ACCESS_DENIED = 291,
    ACCESS_DENIED = 497,
    AUTHENTICATION_FAILED = 516,
};

int clickhouse_check_name(const char *what, const char *name, struct error *error)
{
    size_t length = strspn(name, NAME_LETTERS);
    if (length == 0 || length > 100 || name[length])
        return fail(error, -EINVAL, "a %s's name is up to 100 letters, digits, _ and -", what);
    return 0;
}

static int take_parameter(struct clickhouse *server, char *parameter, struct error *error)
{
    char *value = parameter;
    const char *key = strsep(&value, "=");
    value = value ?: "";
    if (strcasecmp(key, "user") == 0 || strcasecmp(key, "password") == 0)
        return fail(error, -EINVAL, "any process list would show the URL's %s; set %s", key,
                    ABOUT_CREDENTIALS);
    if (strcmp(key, "database") == 0) {
        snprintf(server->database, sizeof server->database, "%s", value);
        return clickhouse_check_name("database", value, error);
    }
    if (*key)
        pile_format(&server->address, "%s=%s&", key, value);
    return 0;
}

static int read_url(struct clickhouse *server, const char *url, struct error *error)
{
    int r = http_check_url(url, error);
    if (r < 0)
        return strchr(url, '@') ? fail(error, r, "%s; set " ABOUT_CREDENTIALS, error->text) : r;

    AUTO_PILE struct pile copy = {0};
    pile_add(&copy, url, strcspn(url, "#"));
    char *parameters = copy.bytes, *base = strsep(&parameters, "?");
    for (char *end = strchr(base, '\0'); end[-1] == '/';)
        *--end = '\0';
    pile_format(&server->address, "%s/?", base);
    strcpy(server->database, "xlact");
    for (char *parameter; r == 0 && (parameter = strsep(&parameters, "&"));)
        r = take_parameter(server, parameter, error);
    pile_format(&server->name, "%s/?database=%s", base, server->database);
    return r;
}

/* Its first line. */
static int read_password_file(struct clickhouse *server, const char *path, struct error *error)
{
    char line[PASSWORD_MAX_BYTES] = "";
    FILE *file = fopen(path, "re");
    int number = !file || (!fgets(line, sizeof line, file) && ferror(file)) ? errno : 0;
    if (file)
        fclose(file);
    if (number)
        return fail(error, -number, "cannot read the password in %s: %s", path, strerror(number));
    const char *start = line + text_mark_bytes(line);
    pile_add(&server->password, start, strcspn(start, "\r\n"));
    return 0;
}

static int read_credentials(struct clickhouse *server, struct error *error)
{
    const char *password = variable_find("CLICKHOUSE_PASSWORD");
    const char *path = variable_find("CLICKHOUSE_PASSWORD_FILE");
    server->user = variable_find("CLICKHOUSE_USER") ?: password || path ? "default" : NULL;
    if (password && path)
        return fail(error, -EINVAL, "set either $CLICKHOUSE_PASSWORD or $CLICKHOUSE_PASSWORD_FILE");
    if (path)
        return read_password_file(server, path, error);
    pile_format(&server->password, "%s", password ?: "");
    return 0;
}

int clickhouse_init(struct clickhouse *server, const char *url, struct error *error)
{
    return read_url(server, url, error) ?: read_credentials(server, error)
               ?: http_new(&server->http, error);
}

int clickhouse_init_like(struct clickhouse *server, const struct clickhouse *other,
                         struct error *error)
{
    pile_add(&server->name, other->name.bytes, other->name.size);
    pile_add(&server->address, other->address.bytes, other->address.size);
    pile_add(&server->password, other->password.bytes, other->password.size);
    memcpy(server->database, other->database, sizeof server->database);
    server->user = other->user;
    return http_new(&server->http, error);
}

void clickhouse_deinit(struct clickhouse *server)
{
    pile_deinit(&server->name);
    pile_deinit(&server->address);
    pile_deinit(&server->password);
    http_free(TAKE(server->http));
}

int clickhouse_fail(const struct clickhouse *server, const char *account, struct error *error)
{
    const char *name = server->name.bytes, *coded = strstr(account, "Code: ");
    long code = coded ? strtol(coded + strlen("Code: "), NULL, 10) : 0;
    const char *words = strstr(account, "Exception: ");
    words = words ? words + strlen("Exception: ") : account;
    const char *end = strstr(words, ", e.what()") ?: strchrnul(words, '\n');
    error_format(error, "ClickHouse at %s says: %.*s", name, (int)(end - words), words);

    if (code == UNKNOWN_TABLE || code == UNKNOWN_DATABASE)
        return -ENOENT;
    if ((code >= UNKNOWN_USER && code <= IP_ADDRESS_NOT_ALLOWED) || code == READONLY ||
        code == DATABASE_ACCESS_DENIED || code == ACCESS_DENIED || code == AUTHENTICATION_FAILED)
        return fail(error, -EACCES, "%.800s; check " ABOUT_CREDENTIALS, error->text);
    return -EREMOTEIO;
}

static int post(struct clickhouse *server, struct http_request *request, struct error *error)
{
    static const char *const headers[] = {"Content-Type: application/octet-stream", NULL};
    const struct http_response *response = &server->response;
    request->headers = headers;
    request->user = server->user;
    request->password = server->user ? server->password.bytes : NULL;
    int r = http_post(server->http, request, &server->response, error);
    if (r < 0)
        return fail(error, r, "no answer from ClickHouse at %s: %s", server->name.bytes,
                    error->text);
    if (response->status == 200)
        return 0;
    if (strstr(response->body, "Code: "))
        return clickhouse_fail(server, response->body, error);
    bool forbidden = response->status == 401 || response->status == 403;
    r = response->status == 413 ? -EMSGSIZE : -EREMOTEIO;
    return fail(error, forbidden ? -EACCES : r, "%s answers with HTTP status %d: %.*s",
                server->name.bytes, response->status, (int)strcspn(response->body, "\r\n"),
                response->body);
}

static struct http_request request_of(const struct clickhouse *server, const char *statement)
{
    return (struct http_request){server->address.bytes, .body = statement,
                                 .size_bytes = strlen(statement),
                                 .timeout_ms = STATEMENT_TIMEOUT_MS};
}

int clickhouse_run(struct clickhouse *server, const char *statement, struct error *error)
{
    struct http_request request = request_of(server, statement);
    int r = post(server, &request, error);

    /* A statement ON CLUSTER lists what each server said. */
    const char *body = server->response.body;
    return r == 0 && strstr(body, "Code: ") ? clickhouse_fail(server, body, error) : r;
}

static int refuse_stranger(const struct clickhouse *server, struct error *error)
{
    return fail(error, -EREMOTEIO, "%s does not answer as ClickHouse does", server->name.bytes);
}

int clickhouse_number(struct clickhouse *server, const char *statement, int64_t *number,
                      struct error *error)
{
    int r = clickhouse_run(server, statement, error);
    char *body = server->response.body;
    *strchrnul(body, '\n') = '\0';
    return r == 0 && parse_integer(body, number) < 0 ? refuse_stranger(server, error) : r;
}

int clickhouse_insert(struct clickhouse *server, const char *statement, const struct pile *rows,
                      struct error *error)
{
    AUTO_PILE struct pile url = {0};
    pile_format(&url, "%sinsert_distributed_sync=1&query=", server->address.bytes);
    pile_add_escaped(&url, statement, "%");
    struct http_request request = {url.bytes, .body = rows->bytes, .size_bytes = rows->size,
                                   .gzip = true, .timeout_ms = STATEMENT_TIMEOUT_MS};
    int r = post(server, &request, error);
    return r == 0 && server->response.size_bytes > 0 ? refuse_stranger(server, error) : r;
}

int clickhouse_select(struct clickhouse *server, const char *statement,
                      bool (*receive)(void *context, const uint8_t *bytes, size_t size),
                      void *context, struct error *error)
{
    struct http_request request = request_of(server, statement);
    request.timeout_ms = 0;
    request.receive = receive;
    request.context = context;
    return post(server, &request, error);
}
