/* Prometheus's text format, version 0.0.4. Every name gets the prefix "xlact_". */
#pragma once

#include <stdint.h>
#include <stdio.h>

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct metric {
    const char *name, *help; /* a name that ends in _total is a counter's */
    enum {
        METRIC_NUMBER,
        METRIC_US,
        METRIC_HISTOGRAM
    } form; /* microseconds print as seconds */
};

void exposition_begin(FILE *out, const struct metric *metric);

/* `labels` is "" or as it goes between the braces, and holds none but our own words. */
void exposition_sample(FILE *out, const struct metric *metric, const char *labels, int64_t value);

/* All of a metric that has no labels. */
void exposition_single(FILE *out, const struct metric *metric, int64_t value);
