/*
 * The format for people. Columns of fixed width come first, and free text last:
 *
 *   Jan 02 14:00:05.123  train.py[4711]  compile     75.2 ms  attend    #3  in train::step
 */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "client/cli/output.h"

enum {
    SOURCE_MIN_WIDTH = 16,
    NAME_MIN_WIDTH = 24,
    COLUMN_MAX_WIDTH = 44, /* a longer value pushes its own line out, and no other */
};

#define PLAIN "0"
#define BOLD "1"
#define DIM "2"

static const struct {
    const char *label, *colour;
} kinds[KIND_COUNT] = {
    [KIND_UNKNOWN] = {"unknown", DIM},  [KIND_COMPILATION] = {"compile", "32"},
    [KIND_REMARK] = {"remark", "33"},   [KIND_CLUSTERING] = {"cluster", "36"},
    [KIND_LOSS] = {"LOST", BOLD ";31"}, [KIND_PASS] = {"pass", "34"},
    [KIND_REGISTRY] = {"ops", "35"},    [KIND_JIT_LEVEL] = {"jit", "35"},
    [KIND_HOOK] = {"hook", "35"},       [KIND_COMPILATION_START] = {"start", "32"},
};

static void paint(const struct output *output, const char *colour)
{
    if (output->colour)
        fprintf(output->out, "\033[%sm", colour);
}

static size_t write_text(struct output *output, const char *text)
{
    text_write(output->out, text, strlen(text), TEXT_TERMINAL);
    return text_width(text, strlen(text));
}

static void end_column(struct output *output, size_t *width, size_t least, size_t used)
{
    *width = MAX(MAX(*width, least), used <= COLUMN_MAX_WIDTH ? used : 0);
    fprintf(output->out, "%*s", (int)(MAX(*width, used) - used + 2), "");
}

static void write_source(struct output *output, const struct event_view *event)
{
    size_t used = write_text(output, event_text(event, FIELD_PROGRAM));
    used += (size_t)fprintf(output->out, "[%" PRId64 "]", event_number(event, FIELD_PID));
    end_column(output, &output->source_width, SOURCE_MIN_WIDTH, used);
}

/* How much: a time, a number of clusters, of repeats or of events. */
static struct phrase amount(const struct event_view *event)
{
    struct phrase phrase = {""};
    int64_t clusters = event_number(event, FIELD_CLUSTER_COUNT);
    if (event_has(event, FIELD_COMPILE_TIME_US))
        return say_duration(event_number(event, FIELD_COMPILE_TIME_US));
    if (event_has(event, FIELD_DURATION_US))
        return say_duration(event_number(event, FIELD_DURATION_US));
    if (event_has(event, FIELD_CLUSTER_COUNT))
        snprintf(phrase.text, sizeof phrase.text, "%" PRId64 " cluster%s", clusters,
                 plural(clusters));
    else if (event_number(event, FIELD_COUNT) > 1)
        snprintf(phrase.text, sizeof phrase.text, "%.30s x",
                 say_count(event_number(event, FIELD_COUNT)).text);
    else if (event_has(event, FIELD_DROPPED))
        return say_count(event_number(event, FIELD_DROPPED));
    return phrase;
}

static void write_if_any(struct output *output, const char *lead, const char *text)
{
    if (!*text)
        return;
    fputs(lead, output->out);
    write_text(output, text);
}

static void write_choice(struct output *output, const char *lead, const struct event_view *event,
                         enum field_id id)
{
    fputs(lead, output->out);
    if (event_has(event, id))
        output_value(output, id, &event->values[id]);
}

static void write_findings(struct output *output, const struct event_view *event)
{
    FILE *out = output->out;
    int64_t clustered = event_number(event, FIELD_CLUSTERED_NODE_COUNT);
    switch (event_number(event, FIELD_KIND)) {
    case KIND_COMPILATION:
        fprintf(out, "#%" PRId64 "%s", event_number(event, FIELD_COMPILE_COUNT),
                event_number(event, FIELD_USED_PERSISTENT_CACHE) ? ", from the cache" : "");
        fputs(event_has(event, FIELD_ERROR) ? ", FAILED" : "", out);
        fputs(event_number(event, FIELD_EAGER) ? ", an eager op" : "", out);
        write_if_any(output, "  ", event_text(event, FIELD_DETAIL));
        break;
    case KIND_COMPILATION_START:
        fputs("began to compile", out);
        break;
    case KIND_REMARK:
        write_choice(output, "", event, FIELD_WARNING);
        break;
    case KIND_CLUSTERING:
        fprintf(
            out, "%s of %s nodes clustered", say_count(clustered).text,
            say_count(saturating_add(clustered, event_number(event, FIELD_UNCLUSTERED_NODE_COUNT)))
                .text);
        break;
    case KIND_PASS:
        fputs(event_has(event, FIELD_ERROR)        ? "FAILED"
              : event_number(event, FIELD_CHANGED) ? "changed"
                                                   : "unchanged",
              out);
        write_if_any(output, "  of ", event_text(event, FIELD_PIPELINE));
        write_if_any(output, "  on ", event_text(event, FIELD_MODULE));
        write_if_any(output, "  dumped to ", event_text(event, FIELD_DUMP));
        break;
    case KIND_REGISTRY:
        fputs("the op registry: see `xlact ops`", out);
        break;
    case KIND_JIT_LEVEL:
        write_choice(output, "level ", event, FIELD_GENERAL_JIT_LEVEL);
        write_choice(output, ", on a single GPU ", event, FIELD_SINGLE_GPU_JIT_LEVEL);
        fputs(event_number(event, FIELD_CPU_NEEDS_OPT_IN) ? ", off on a CPU" : "", out);
        break;
    case KIND_HOOK:
        fputs(event_has(event, FIELD_ERROR) ? "missing" : "attached", out);
        break;
    case KIND_LOSS:
        fputs("events of this process could not be kept", out);
        break;
    default:
        fputs("an event from a newer producer", out);
    }
}

void output_short_event(struct output *output, const struct event_view *event)
{
    FILE *out = output->out;
    uint64_t kind = (uint64_t)event_number(event, FIELD_KIND);
    kind = kind < KIND_COUNT ? kind : KIND_UNKNOWN;
    const char *name = event_text(event, FIELD_NAME);

    paint(output, DIM);
    fprintf(out, "%s  ", timestamp_local(&output->timestamp, event_number(event, FIELD_TIME)));
    write_source(output, event);
    paint(output, PLAIN);
    paint(output, kinds[kind].colour);
    fprintf(out, "%-7s %11s  ", kinds[kind].label, amount(event).text);
    paint(output, PLAIN ";" BOLD);
    end_column(output, &output->name_width, NAME_MIN_WIDTH, write_text(output, name));
    paint(output, PLAIN);

    write_findings(output, event);
    write_if_any(output, "  in ", event_text(event, FIELD_ANNOTATION));
    write_if_any(output, "  at ", event_text(event, FIELD_SITE));
    paint(output, DIM);
    if (strcmp(event_text(event, FIELD_DEBUG_INFORMATION), name) != 0)
        write_if_any(output, "  ", event_text(event, FIELD_DEBUG_INFORMATION));
    write_if_any(output, "  ", event_text(event, FIELD_ERROR));
    paint(output, PLAIN);
}
