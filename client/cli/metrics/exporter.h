/* Serves a collector's metrics over HTTP, to anyone who can reach the address. */
#pragma once

#include <sys/socket.h>

#include "client/cli/metrics/collector.h"

#define EXPORTER_HOST "127.0.0.1"
#define EXPORTER_PORT "9477"

struct exporter_address {
    struct sockaddr_storage address;
    socklen_t length;
};

/* HOST:PORT, with an IPv6 host in brackets. With no host, it is loopback. */
int exporter_parse_address(const char *text, struct exporter_address *address, struct error *error);

/* Until SIGTERM or SIGINT. */
int exporter_run(struct collector *collector, const struct exporter_address *address,
                 struct error *error);
