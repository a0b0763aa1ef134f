#include "client/cli/forward/otlp_settings.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "client/cli/common/table.h"
#include "proto/identity.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define HEADERS_FILE "XLACT_OTLP_HEADERS_FILE"
#define DEFAULT_ENDPOINT "http://localhost:4318"
#define TOKEN_SYMBOLS "!#$%&'*+-.^_`|~"

enum {
    DEFAULT_TIMEOUT_MS = 10000,
    HEADERS_MAX_BYTES = 64 << 10,
};

struct setting {
    char name[64];
    const char *value;
    bool is_own; /* the signal's, and not that of all signals */
};

static struct setting setting_of(const char *format, const char *kind, const char *key)
{
    struct setting setting = {0};
    snprintf(setting.name, sizeof setting.name, format, kind, key);
    for (char *c = setting.name; *c; c++)
        *c = (char)toupper(*c);
    setting.value = variable_find(setting.name);
    setting.is_own = setting.value;
    return setting;
}

static struct setting find(const char *kind, const char *key)
{
    struct setting setting = setting_of(PREFIX "%s_%s", kind, key);
    if (!setting.value) {
        setting = setting_of(PREFIX "%s%s", "", key);
        setting.is_own = false;
    }
    return setting;
}

bool otlp_has_endpoint(void)
{
    return find("traces", "ENDPOINT").value || find("logs", "ENDPOINT").value;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

/* A % that two hexadecimal digits do not follow stands for itself. False for a NUL. */
static bool decode_percents(char *text)
{
    for (const char *in = text; (*text = *in); text++, in++) {
        if (*in != '%' || !isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
            continue;
        *text = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
        in += 2;
        if (!*text)
            return false;
    }
    return true;
}

typedef bool pair_taker(void *context, const char *key, const char *value);

/* "key=value,key=value". `source` is for the message. */
static int read_pairs(const char *list, const char *source, pair_taker *take, void *context,
                      struct error *error)
{
    AUTO_PILE struct pile copy = {0};
    pile_format(&copy, "%s", list ?: "");
    char *rest = copy.bytes;
    int number = 0;
    for (char *value; (value = strsep(&rest, ",\n"));) {
        if (!*trim(value))
            continue;
        number++;
        char *key = trim(strsep(&value, "="));
        value = value ? trim(value) : NULL;
        if (!*key || !value || !decode_percents(key) || !decode_percents(value) ||
            !take(context, key, value))
            return fail(error, -EINVAL,
                        "item %d of %s is not a plain key=value; write a comma in a value as %%2C",
                        number, source);
    }
    return 0;
}

static bool add_header(void *context, const char *key, const char *value)
{
    struct otlp_signal *signal = context;
    for (const char *c = key; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(TOKEN_SYMBOLS, *c))
            return false;
    for (const char *c = value; *c; c++)
        if (iscntrl((unsigned char)*c) && *c != '\t')
            return false;

    /* libcurl leaves out a header that ends in a colon. */
    struct pile header = {0};
    pile_format(&header, "%s%s%s", key, *value ? ": " : ";", value);
    if (signal->n_headers + 1 >= signal->headers_capacity)
        signal->headers =
            table_grow(signal->headers, &signal->headers_capacity, sizeof *signal->headers);
    signal->headers[signal->n_headers++] = header.bytes;
    signal->headers[signal->n_headers] = NULL;
    signal->request.headers = (const char *const *)signal->headers;
    return true;
}

int otlp_read_headers_file(struct pile *text, struct error *error)
{
    const char *path = variable_find(HEADERS_FILE);
    if (!path)
        return 0;
    FILE *file = fopen(path, "re");
    size_t size =
        file ? fread(pile_room(text, HEADERS_MAX_BYTES + 1), 1, HEADERS_MAX_BYTES + 1, file) : 0;
    int number = !file || ferror(file) ? errno : size > HEADERS_MAX_BYTES ? EFBIG : 0;
    if (file)
        fclose(file);
    if (number)
        return fail(error, -number, "cannot read the headers in %s: %s", path, strerror(number));
    text->size = size;
    pile_add(text, "", 0);
    return strlen(text->bytes) < size ? fail(error, -EINVAL, "%s is not text in UTF-8", path) : 0;
}

static int read_headers(struct otlp_signal *signal, const char *kind, const char *of_file,
                        struct error *error)
{
    struct setting headers = find(kind, "HEADERS");
    add_header(signal, "Content-Type", "application/x-protobuf");
    int r = read_pairs(headers.value, headers.name, add_header, signal, error);
    if (r < 0 || !of_file)
        return r;
    return read_pairs(of_file + text_mark_bytes(of_file), variable_find(HEADERS_FILE), add_header,
                      signal, error);
}

static int read_endpoint(struct otlp_signal *signal, const char *kind, const char *base,
                         struct error *error)
{
    struct setting endpoint = base ? (struct setting){"--otlp", base} : find(kind, "ENDPOINT");
    const char *url = endpoint.value ?: DEFAULT_ENDPOINT;
    int r = http_check_url(url, error);
    if (r < 0)
        return fail(error, r, "%s: %.900s", endpoint.name, error->text);

    size_t query = strcspn(url, "?#"), length = query;
    while (!endpoint.is_own && url[length - 1] == '/')
        length--;
    pile_add(&signal->name, url, length);
    if (!endpoint.is_own)
        pile_format(&signal->name, "/v1/%s", kind);
    pile_format(&signal->url, "%s%s", signal->name.bytes, url + query);
    signal->request.url = signal->url.bytes;
    return 0;
}

/* Sets `is_other` if the setting is `other`, which may be NULL, and not `usual`. */
static int choose(struct setting setting, const char *usual, const char *other, bool *is_other,
                  struct error *error)
{
    *is_other = setting.value && other && strcasecmp(setting.value, other) == 0;
    if (!setting.value || *is_other || strcasecmp(setting.value, usual) == 0)
        return 0;
    return fail(error, -EINVAL, "%s is '%.40s', but xlact takes only %s%s%s", setting.name,
                setting.value, usual, other ? " or " : "", other ?: "");
}

static int read_timeout(struct setting setting, int *timeout_ms, struct error *error)
{
    int64_t number = DEFAULT_TIMEOUT_MS;
    if (setting.value && (parse_integer(setting.value, &number) < 0 || number < 0))
        return fail(error, -EINVAL, "%s is '%.40s', and not a number of milliseconds", setting.name,
                    setting.value);
    *timeout_ms = (int)MIN(number, INT_MAX);
    return 0;
}

static int read_path(struct setting setting, const char **path, struct error *error)
{
    *path = setting.value;
    if (*path && eaccess(*path, R_OK) < 0)
        return fail(error, -errno, "%s: cannot read %s: %s", setting.name, *path, strerror(errno));
    return 0;
}

int otlp_signal_init(struct otlp_signal *signal, const char *kind, const char *base,
                     const char *headers, struct error *error)
{
    bool off, never;
    int r = choose(setting_of("OTEL_%s_%s", kind, "EXPORTER"), "otlp", "none", &off, error);
    signal->wanted = !off;
    if (r < 0 || off)
        return r;

    struct http_request *request = &signal->request;
    r = choose(find(kind, "PROTOCOL"), "http/protobuf", NULL, &never, error);
    r = r ?: choose(find(kind, "COMPRESSION"), "none", "gzip", &request->gzip, error);
    r = r ?: read_endpoint(signal, kind, base, error) ?: read_headers(signal, kind, headers, error);
    r = r ?: read_timeout(find(kind, "TIMEOUT"), &request->timeout_ms, error);
    r = r ?: read_path(find(kind, "CERTIFICATE"), &request->ca_file, error);
    r = r ?: read_path(find(kind, "CLIENT_CERTIFICATE"), &request->certificate_file, error);
    return r ?: read_path(find(kind, "CLIENT_KEY"), &request->key_file, error);
}

void otlp_signal_deinit(struct otlp_signal *signal)
{
    for (size_t i = 0; i < signal->n_headers; i++)
        free(signal->headers[i]);
    free(TAKE(signal->headers));
    pile_deinit(&signal->url);
    pile_deinit(&signal->name);
}

static bool add_attribute(void *attributes, const char *key, const char *value)
{
    return json_object_set_new(attributes, key, table_string(value)) == 0;
}

int otlp_read_attributes(json_t *attributes, struct error *error)
{
    const char *name = "OTEL_RESOURCE_ATTRIBUTES", *service = variable_find("OTEL_SERVICE_NAME");
    int r = read_pairs(variable_find(name), name, add_attribute, attributes, error);
    if (service)
        add_attribute(attributes, "service.name", service);
    return r;
}
