#include "client/cli/metrics/exposition.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

void exposition_begin(FILE *out, const struct metric *metric)
{
    const char *type = metric->form == METRIC_HISTOGRAM ? "histogram"
                       : strcmp(strrchr(metric->name, '_') ?: "", "_total") == 0 ? "counter"
                                                                                 : "gauge";
    fprintf(out, "# HELP xlact_%s %s\n# TYPE xlact_%s %s\n", metric->name, metric->help,
            metric->name, type);
}

void exposition_sample(FILE *out, const struct metric *metric, const char *labels, int64_t value)
{
    fprintf(out, "xlact_%s%s%s%s ", metric->name, *labels ? "{" : "", labels, *labels ? "}" : "");
    if (metric->form == METRIC_US)
        fprintf(out, "%.6f\n", (double)value / US_PER_S);
    else
        fprintf(out, "%" PRId64 "\n", value);
}

void exposition_single(FILE *out, const struct metric *metric, int64_t value)
{
    exposition_begin(out, metric);
    exposition_sample(out, metric, "", value);
}
