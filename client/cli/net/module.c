/* http.h, on libcurl. */
#include "client/cli/net/module.h"

#include <curl/curl.h>
#include <string.h>
#include <sys/param.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/cleanup.h"

enum {
    CONNECT_TIMEOUT_MS = 10000,
    RECEIVE_BYTES = 256 << 10,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

struct http {
    CURL *curl;
    const struct http_request *request;
    struct http_response *response;
    bool cancelled;
    char reason[CURL_ERROR_SIZE];
};

DEFINE_AUTO(struct curl_slist *, curl_slist_free_all)
DEFINE_AUTO(CURLU *, curl_url_cleanup)
DEFINE_AUTO(char *, curl_free)

static int create(struct http **made, struct error *error)
{
    AUTO(free) struct http *http = calloc(1, sizeof *http);
    if (!http || !(http->curl = curl_easy_init()))
        return fail(error, -ENOMEM, "cannot set up libcurl");
    *made = TAKE(http);
    return 0;
}

static void destroy(struct http *http)
{
    curl_easy_cleanup(http->curl);
    free(http);
}

static int status_of(struct http *http)
{
    long status = 0;
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context)
{
    struct http *http = context;
    const struct http_request *request = http->request;
    if (request->receive && status_of(http) / 100 == 2) {
        http->cancelled = !request->receive(request->context, (const uint8_t *)bytes, size);
        return http->cancelled ? 0 : size;
    }
    struct http_response *response = http->response;
    size_t kept = MIN(size, HTTP_KEPT_BYTES - response->size_bytes);
    memcpy(response->body + response->size_bytes, bytes, kept);
    response->size_bytes += kept;
    response->body[response->size_bytes] = '\0';
    return size;
}

static void *gzip(const void *bytes, size_t *size)
{
    z_stream stream = {.next_in = bytes, .avail_in = (uInt)*size};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return NULL;
    stream.avail_out = (uInt)deflateBound(&stream, *size);
    AUTO(free) void *packed = stream.next_out = malloc(stream.avail_out);
    bool whole = packed && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    *size = stream.total_out;
    deflateEnd(&stream);
    return whole ? TAKE(packed) : NULL;
}

static bool add_header(struct curl_slist **list, const char *header)
{
    struct curl_slist *longer = curl_slist_append(*list, header);
    *list = longer ?: *list;
    return longer;
}

static int list_headers(const struct http_request *request, struct curl_slist **list,
                        struct error *error)
{
    bool listed = add_header(list, "Expect:") &&
                  (!request->gzip || add_header(list, "Content-Encoding: gzip"));
    for (const char *const *header = request->headers; listed && header && *header; header++) {
        if (strpbrk(*header, "\r\n"))
            return fail(error, -EINVAL, "a header cannot hold a line break");
        listed = add_header(list, *header);
    }
    return listed ? 0 : fail_memory(error);
}

static void set_options(struct http *http, const struct http_request *request)
{
    CURL *curl = http->curl;
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "xlact/" XLACT_VERSION);
    curl_easy_setopt(curl, CURLOPT_USERNAME, request->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request->password);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, request->certificate_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, request->key_file);
    const char *ca_file = request->ca_file ?: getenv("SSL_CERT_FILE");
    if (ca_file && *ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL); /* the system's directory */
    }
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, http);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->reason);
}

static int failure_of(const struct http *http, CURLcode code)
{
    if (http->cancelled)
        return -ECANCELED;
    bool of_tls = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
                  code == CURLE_SSL_CACERT_BADFILE;
    return of_tls ? -EKEYREJECTED : -ECONNABORTED;
}

static int post(struct http *http, const struct http_request *request,
                struct http_response *response, struct error *error)
{
    *http = (struct http){http->curl, request, response};
    response->size_bytes = 0;
    response->body[0] = '\0';

    AUTO(curl_slist_free_all) struct curl_slist *headers = NULL;
    int r = list_headers(request, &headers, error);
    if (r < 0)
        return r;
    size_t size = request->size_bytes;
    AUTO(free) void *packed = request->gzip ? gzip(request->body, &size) : NULL;
    if (request->gzip && !packed)
        return fail_memory(error);

    set_options(http, request);
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, packed ?: request->body ?: "");
    CURLcode code = curl_easy_perform(http->curl);

    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    response->retry_after_s = MAX(retry_after_s, 0);
    response->status = status_of(http);
    if (code == CURLE_OK)
        return 0;
    return fail(error, failure_of(http, code), "%s",
                *http->reason ? http->reason : curl_easy_strerror(code));
}

static int check_url(const char *url, struct error *error)
{
    AUTO(curl_url_cleanup) CURLU *parts = curl_url();
    AUTO(curl_free) char *scheme = NULL;
    CURLUcode code = curl_url_set(parts, CURLUPART_URL, url, CURLU_DISALLOW_USER)
                         ?: curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0);
    if (code == CURLUE_USER_NOT_ALLOWED)
        return fail(error, -EINVAL,
                    "the URL has a user or a password, which any process list would show");
    if (code != CURLUE_OK || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
        return fail(error, -EINVAL, "the URL is not of the form http://HOST:PORT or https://...");
    return 0;
}

const struct http_module xlact_http_module = {create, destroy, post, check_url};
