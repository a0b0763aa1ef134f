#include "client/cli/metrics/exporter.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/cli/common/command.h"
#include "client/cli/metrics/exposition.h"

enum {
    HEADERS_MAX_BYTES = 8 << 10,
    SILENCE_MAX_S = 10,
    CLIENTS_MAX = 256,
    PAUSE_US = 100000,
};

DEFINE_AUTO(struct event_base *, event_base_free)
DEFINE_AUTO(struct event *, event_free)
DEFINE_AUTO(struct evhttp *, evhttp_free)

struct exporter {
    struct collector *collector;

    /* evhttp does not limit its connections, so each new one ends the one that had its place. */
    struct bufferevent *clients[CLIENTS_MAX];
    size_t n_accepted;

    /* A scrape holds for as long again as it took, so that a queue of requests shares it. */
    char *text;
    size_t size;
    int64_t fresh_until_ns;
};

int exporter_parse_address(const char *text, struct exporter_address *address, struct error *error)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    int length = colon ? (int)(colon - text) : 0;
    int bracket = length > 2 && *text == '[' && text[length - 1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", length - 2 * bracket, text + bracket);
    int64_t number;
    if (parse_integer(port, &number) < 0 || number < 0 || number > UINT16_MAX ||
        (!bracket && strchr(host, ':')))
        return fail(error, -EINVAL,
                    "cannot read the address '%.80s'; try " EXPORTER_PORT ", 0.0.0.0:" EXPORTER_PORT
                    " or [::1]:" EXPORTER_PORT,
                    text);

    struct addrinfo *found;
    int r = getaddrinfo(*host ? host : EXPORTER_HOST, port,
                        &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (r != 0)
        return fail(error, -EINVAL, "cannot find '%.80s': %s", text, gai_strerror(r));
    memcpy(&address->address, found->ai_addr, found->ai_addrlen);
    address->length = found->ai_addrlen;
    freeaddrinfo(found);
    return 0;
}

struct address_text {
    char text[NI_MAXHOST + NI_MAXSERV + 3];
};

static struct address_text say_address(const struct exporter_address *address)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo((const struct sockaddr *)&address->address, address->length, host, sizeof host,
                port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    struct address_text said;
    snprintf(said.text, sizeof said.text, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    return said;
}

/* If evhttp is done with it already, it has no callbacks left to hear of this. */
static void dismiss(struct bufferevent *client)
{
    if (!client)
        return;
    bufferevent_trigger_event(client, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
    bufferevent_decref(client);
}

static struct bufferevent *admit(struct event_base *base, void *context)
{
    struct exporter *exporter = context;
    struct bufferevent **place = &exporter->clients[exporter->n_accepted++ % CLIENTS_MAX];
    dismiss(*place);
    *place = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (*place) {
        bufferevent_incref(*place);
        /* evhttp goes on reading while it writes, and then has no limit of its own. */
        bufferevent_setwatermark(*place, EV_READ, 0, (size_t)2 * HEADERS_MAX_BYTES);
    }
    return *place;
}

static void resume_accepting(evutil_socket_t fd, short what, void *listener)
{
    evconnlistener_enable(listener);
}

/* Out of descriptors, a listener would spin. */
static void pause_accepting(struct evconnlistener *listener, void *context)
{
    if (event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting,
                        listener, &(struct timeval){.tv_usec = PAUSE_US}) == 0)
        evconnlistener_disable(listener);
}

static bool scrape(struct exporter *exporter)
{
    int64_t began_ns = monotonic_ns();
    if (began_ns < exporter->fresh_until_ns)
        return true;
    free(TAKE(exporter->text));
    FILE *out = open_memstream(&exporter->text, &exporter->size);
    if (!out)
        return false;
    struct error error;
    int r = collector_print(exporter->collector, out, &error);
    if (fclose(out) != 0 || r < 0)
        return false;
    exporter->fresh_until_ns = 2 * monotonic_ns() - began_ns;
    return true;
}

static void answer(struct evhttp_request *request, void *context)
{
    struct exporter *exporter = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!path || (strcmp(path, "/metrics") != 0 && strcmp(path, "/") != 0)) {
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
        return;
    }
    bool wants_body = evhttp_request_get_command(request) == EVHTTP_REQ_GET;
    if (wants_body && (!scrape(exporter) || evbuffer_add(evhttp_request_get_output_buffer(request),
                                                         exporter->text, exporter->size) < 0)) {
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
        return;
    }
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", EXPOSITION_CONTENT_TYPE);
    evhttp_add_header(headers, "Connection", "close");
    evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static int listen_at(struct evhttp *http, struct event_base *base, struct exporter_address address,
                     struct error *error)
{
    struct evconnlistener *listener = evconnlistener_new_bind(
        base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
        (struct sockaddr *)&address.address, (int)address.length);
    if (!listener) {
        int cause = errno;
        return fail(error, -cause, "cannot listen at %s: %s; name another address with --listen",
                    say_address(&address).text, strerror(cause));
    }
    if (!evhttp_bind_listener(http, listener)) {
        evconnlistener_free(listener);
        return fail_memory(error);
    }
    evconnlistener_set_error_cb(listener, pause_accepting);
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address.address,
                &address.length);
    fprintf(stderr, "xlact: serving http://%s/metrics\n", say_address(&address).text);
    return 0;
}

static void stop(evutil_socket_t number, short what, void *base)
{
    event_base_loopbreak(base);
}

int exporter_run(struct collector *collector, const struct exporter_address *address,
                 struct error *error)
{
    signal(SIGPIPE, SIG_IGN);
    AUTO(event_base_free) struct event_base *base = event_base_new();
    if (!base)
        return fail_memory(error);
    AUTO(event_free) struct event *terminated = evsignal_new(base, SIGTERM, stop, base);
    AUTO(event_free) struct event *interrupted = evsignal_new(base, SIGINT, stop, base);
    AUTO(evhttp_free) struct evhttp *http = evhttp_new(base);
    if (!terminated || !interrupted || !http || event_add(terminated, NULL) < 0 ||
        event_add(interrupted, NULL) < 0)
        return fail_memory(error);

    struct exporter exporter = {collector};
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, HEADERS_MAX_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, SILENCE_MAX_S);
    evhttp_set_bevcb(http, admit, &exporter);
    evhttp_set_gencb(http, answer, &exporter);
    int r = listen_at(http, base, *address, error);
    if (r == 0 && event_base_dispatch(base) < 0)
        r = fail(error, -EIO, "the event loop failed");

    for (size_t i = 0; i < CLIENTS_MAX; i++)
        dismiss(exporter.clients[i]);
    free(exporter.text);
    return r;
}
