/* `xlact clusters`. */
#include <inttypes.h>

#include "base/units.h"
#include "client/cli/reasons.h"

enum {
    USUAL_LINES = 20,
    COMMONEST_OPS = 4,
};

static const struct flag flags[] = {
    {"lines", 'n', "N|all", "Rows in each table (20 clusters, and all that is left out)"},
    {"reverse", 'r', NULL, "Smallest first"},
    {"all", 'a', NULL, "Count the graphs of single ops too, as eager code makes them"},
    {0},
};

static const struct usage usage = {
    "xlact clusters",
    FILTERS_SYNOPSIS,
    "Says how much of the graphs was clustered for compilation, lists the clusters, and gives the\n"
    "reason for each op that was left out.",
    "Example:\n  xlact clusters --run last",
    {selection_flags, flags, reading_flags},
    .takes_arguments = true};

static const struct column cluster_columns[] = {
    {"nodes", "nodes", CELL_COUNT}, {"name", "cluster"},    {"process", "process"},
    {"commonest", "commonest ops"}, {"remarks", "remarks"}, {0},
};

static const struct column left_out_columns[] = {
    {"nodes", "nodes", CELL_COUNT}, {"name", "left out"}, {"has_kernel", "has a kernel"},
    {"remarks", "remarks"},         {"reason", "why"},    {0},
};

static const struct column record_columns[] = {
    {"row"},     {"name"},         {"nodes"},  {"clustered"}, {"graphs"},     {"single_op_graphs"},
    {"process"}, {"op_histogram"}, {"reason"}, {"source"},    {"has_kernel"}, {"remarks"},
    {0},
};

struct survey {
    struct reading reading;
    json_t *total, *processes, *clusters;
};

static bool is_single_op(const struct event_view *event, const json_t *histogram)
{
    int64_t nodes = event_number(event, FIELD_UNCLUSTERED_NODE_COUNT);
    bool plumbed = false;
    size_t i;
    json_t *entry;
    json_array_foreach(histogram, i, entry) {
        if (reasons_is_plumbing(table_text(entry, "op"))) {
            nodes = saturating_add(nodes, -MAX(table_number(entry, "count"), 0));
            plumbed = true;
        }
    }
    return plumbed && nodes <= 1 && event_number(event, FIELD_CLUSTERED_NODE_COUNT) == 0;
}

static void take_cluster(struct survey *survey, const struct event_view *event, json_t *cluster)
{
    json_t *process = table_process(survey->processes, event);
    json_t *row =
        json_pack("{ss ss sI so sO* sO}", "row", "cluster", "name", table_text(cluster, "name"),
                  "nodes", (json_int_t)table_number(cluster, "size"), "process",
                  json_sprintf("%s[%" PRId64 "]", event_text(event, FIELD_PROGRAM),
                               event_number(event, FIELD_PID)),
                  "op_histogram", json_object_get(cluster, "op_histogram"), "context", process);
    json_array_append_new(survey->clusters, row);
    reasons_take_cluster(process, cluster);
}

static void take_graph(void *context, const struct event_view *event)
{
    struct survey *survey = context;
    AUTO(json_decref) json_t *histogram = table_parse(event, FIELD_UNCLUSTERED_OP_HISTOGRAM);
    if (!survey->reading.all && is_single_op(event, histogram)) {
        table_add(survey->total, "single_op_graphs", 1);
        return;
    }
    int64_t clustered = event_number(event, FIELD_CLUSTERED_NODE_COUNT);
    table_add(survey->total, "graphs", 1);
    table_add(survey->total, "clustered", clustered);
    table_add(survey->total, "nodes", clustered);
    table_add(survey->total, "nodes", event_number(event, FIELD_UNCLUSTERED_NODE_COUNT));
    reasons_take_graph(table_process(survey->processes, event), event, histogram);

    AUTO(json_decref) json_t *clusters = table_parse(event, FIELD_CLUSTERS);
    for (size_t i = 0; i < json_array_size(clusters); i++)
        take_cluster(survey, event, json_array_get(clusters, i));
}

static void add_commonest(json_t *cluster)
{
    AUTO(json_decref) json_t *ops = table_sorted(json_object_get(cluster, "op_histogram"), "count");
    for (size_t i = 0; i < MIN(json_array_size(ops), COMMONEST_OPS); i++)
        table_mention(cluster, "commonest", table_text(json_array_get(ops, i), "op"));
}

static void print_total(FILE *out, const json_t *total)
{
    int64_t clustered = table_number(total, "clustered"), nodes = table_number(total, "nodes");
    int64_t graphs = table_number(total, "graphs"),
            single = table_number(total, "single_op_graphs");
    fprintf(out, "%s of %s nodes (%s) were clustered, in %s graph%s.", say_count(clustered).text,
            say_count(nodes).text, say_share(clustered, nodes).text, say_count(graphs).text,
            plural(graphs));
    if (single > 0)
        fprintf(out, " Not counted: %s of a single op (see --all).", say_count(single).text);
    putc('\n', out);
}

/* Nothing can be done about plumbing, however much of it there is. */
static json_t *plumbing_last(json_t *reasons)
{
    AUTO(json_decref) json_t *sorted = table_sorted(reasons, "nodes");
    json_t *rows = json_array(), *row;
    size_t i;
    for (int plumbing = 0; plumbing <= 1; plumbing++)
        json_array_foreach(sorted, i, row)
            if (reasons_is_plumbing(table_text(row, "name")) == plumbing)
                json_array_append(rows, row);
    return rows;
}

static void print_survey(struct survey *survey, json_t *reasons)
{
    struct reading *reading = &survey->reading;
    AUTO(json_decref) json_t *clusters = table_sorted(survey->clusters, "nodes");
    AUTO(json_decref) json_t *left_out = plumbing_last(reasons);
    size_t i;
    json_t *cluster;
    json_array_foreach(clusters, i, cluster) {
        reasons_add_remarks(cluster, json_object_get(cluster, "context"));
        json_object_del(cluster, "context");
        if (reading->output.format == FORMAT_SHORT)
            add_commonest(cluster);
    }

    reading_open_output(reading);
    if (reading->output.format == FORMAT_SHORT) {
        print_total(reading->output.out, survey->total);
        table_print(reading, cluster_columns, clusters, USUAL_LINES);
        table_print(reading, left_out_columns, left_out, INT64_MAX);
        return;
    }
    table_print_header(reading, record_columns);
    table_print_record(reading, record_columns, survey->total);
    table_print_records(reading, record_columns, clusters);
    table_print_records(reading, record_columns, left_out);
}

int command_clusters(int argc, char **argv)
{
    static struct survey survey;
    struct reading *reading = &survey.reading;
    reading_parse(reading, &usage, argc, argv, reading_take);

    AUTO(json_decref) json_t *total = survey.total = json_pack("{ss}", "row", "total");
    AUTO(json_decref) json_t *processes = survey.processes = json_object();
    AUTO(json_decref) json_t *clusters = survey.clusters = json_array();
    AUTO(json_decref) json_t *reasons = json_object();
    struct error error;
    int r = reading_fold(reading, &reading->selection, 1u << KIND_CLUSTERING, take_graph, &survey,
                         &error)
                ?: reasons_join(reading, processes, reasons, &error);
    if (r == 0 && table_number(total, "graphs") + table_number(total, "single_op_graphs") == 0)
        say("no graphs match; `xlact doctor` says whether they are being recorded");
    else if (r == 0)
        print_survey(&survey, reasons);
    return reading_end(reading, r, &error);
}
