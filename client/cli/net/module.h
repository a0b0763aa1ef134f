/* What the command and its HTTP module know of each other. They are built together. */
#pragma once

#include "client/cli/net/http.h"

struct http_module {
    __typeof__(http_new) *new;
    __typeof__(http_free) *free;
    __typeof__(http_post) *post;
    __typeof__(http_check_url) *check_url;
};

extern __attribute__((visibility("default"))) const struct http_module xlact_http_module;
