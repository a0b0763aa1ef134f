/* `xlact clusters`. */
#include <inttypes.h>

#include "base/units.h"
#include "client/cli/chooser.h"
#include "client/cli/commands.h"
#include "client/cli/reasons.h"
#include "client/cli/table_print.h"

enum {
    USUAL_LINES = 20,
    COMMONEST_OPS = 4,
    TRIM_FROM = 1024,
};

static const struct flag flags[] = {
    {"lines", 'n', "N|all", "Rows in each table (20 clusters, and every reason)"},
    {"reverse", 'r', NULL, "Smallest first"},
    {"all", 'a', NULL, "Count the graphs of single ops too, as eager code makes them"},
    {0},
};

static const struct usage usage = {
    "xlact clusters",
    "[NAME] " FILTERS_SYNOPSIS,
    "Says how much of the graphs was clustered for compilation, lists the clusters, and gives the\n"
    "reason for each op that was left out. NAME and --grep choose among those clusters and ops.",
    "Example:\n  xlact clusters --run last",
    {selection_flags, flags, reading_flags},
    .takes_arguments = true};

static const struct column cluster_columns[] = {
    {"nodes", "nodes", CELL_COUNT}, {"name", "cluster"},    {"process", "process"},
    {"commonest", "commonest ops"}, {"remarks", "remarks"}, {0},
};

static const struct column reason_columns[] = {
    {"nodes", "nodes", CELL_COUNT},
    {"reason", "left out because"},
    {"kernel", "kernel"},
    {"remarks", "remarks"},
    {"ops", "ops"},
    {0},
};

static const struct column record_columns[] = {
    {"row"},     {"name"},         {"nodes"},  {"clustered"}, {"graphs"},     {"single_op_graphs"},
    {"process"}, {"op_histogram"}, {"reason"}, {"source"},    {"has_kernel"}, {"remarks"},
    {0},
};

struct survey {
    struct reading reading;
    struct chooser chooser;
    json_t *total, *processes, *clusters;
    size_t unshown_clusters;
    const json_t *last_shown; /* once some are not, a cluster must be larger than this one */
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    return chooser_take(&((struct survey *)context)->chooser, context, flag, value, error);
}

static void keep_shown_clusters(struct survey *survey)
{
    AUTO(json_decref) json_t *all = survey->clusters;
    survey->clusters = table_sorted(all, "nodes");
    survey->unshown_clusters += table_trim(&survey->reading, survey->clusters, USUAL_LINES);
    if (survey->unshown_clusters > 0 && !survey->reading.reverse)
        survey->last_shown =
            json_array_get(survey->clusters, json_array_size(survey->clusters) - 1);
}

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
    reasons_take_cluster(process, cluster);
    if (!chooser_may_want(&survey->chooser, cluster))
        return;
    if (survey->last_shown &&
        table_number(cluster, "size") <= table_number(survey->last_shown, "nodes")) {
        survey->unshown_clusters++;
        return;
    }
    json_t *row =
        json_pack("{ss ss sI so sO* sO}", "row", "cluster", "name", table_text(cluster, "name"),
                  "nodes", (json_int_t)table_number(cluster, "size"), "process",
                  json_sprintf("%s[%" PRId64 "]", event_text(event, FIELD_PROGRAM),
                               event_number(event, FIELD_PID)),
                  "op_histogram", json_object_get(cluster, "op_histogram"), "context", process);
    json_array_append_new(survey->clusters, row);

    /* Sorting whenever it has doubled keeps both the memory and the time in proportion. */
    size_t count = json_array_size(survey->clusters);
    if (count >= TRIM_FROM && (count & (count - 1)) == 0)
        keep_shown_clusters(survey);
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
    if (graphs == 0)
        fputs("No graph was offered for auto-clustering, which a function that is compiled whole "
              "bypasses.",
              out);
    else
        fprintf(out, "%s of %s nodes (%s) were clustered, in %s graph%s.",
                say_count(clustered).text, say_count(nodes).text, say_share(clustered, nodes).text,
                say_count(graphs).text, plural(graphs));
    if (single > 0)
        fprintf(out, " Not counted: %s of a single op (see --all).", say_count(single).text);
    putc('\n', out);
}

/* A line for each reason. Plumbing comes last: nothing can be done about it, however much it is. */
static json_t *group_by_reason(const json_t *left_out)
{
    AUTO(json_decref) json_t *groups = json_object();
    size_t i, j;
    json_t *row, *remark;
    json_array_foreach(left_out, i, row) {
        const json_t *has_kernel = json_object_get(row, "has_kernel");
        bool plumbing = reasons_is_plumbing(table_text(row, "name"));
        const char *kernel = !has_kernel || plumbing ? "" : json_is_true(has_kernel) ? "yes" : "no";
        json_t *group =
            table_row(groups, "reason", table_text(row, "reason"), "kernel", kernel, NULL);
        table_add(group, "nodes", table_number(row, "nodes"));
        table_add(group, "weight", plumbing ? 0 : table_number(row, "nodes"));
        json_array_append(table_list(group, "ops"), json_object_get(row, "name"));
        json_array_foreach(json_object_get(row, "remarks"), j, remark)
            table_mention(group, "remarks", json_string_value(remark));
    }
    return table_sorted(groups, "weight");
}

static void print_survey(struct survey *survey, json_t *reasons)
{
    struct reading *reading = &survey->reading;
    keep_shown_clusters(survey);
    const json_t *clusters = survey->clusters;
    AUTO(json_decref) json_t *all_left_out = table_sorted(reasons, "nodes");
    AUTO(json_decref) json_t *left_out = chooser_apply(&survey->chooser, all_left_out);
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
        table_print_runs(reading, survey->processes);
        print_total(reading->output.out, survey->total);
        table_print(reading, cluster_columns, clusters, USUAL_LINES);
        table_print_more(reading, survey->unshown_clusters);
        AUTO(json_decref) json_t *groups = group_by_reason(left_out);
        table_print(reading, reason_columns, groups, INT64_MAX);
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
    reading_parse(reading, &usage, argc, argv, take_flag);

    AUTO(json_decref) json_t *total = survey.total = json_pack("{ss}", "row", "total");
    AUTO(json_decref) json_t *processes = survey.processes = json_object();
    survey.clusters = json_array();
    AUTO(json_decref) json_t *reasons = json_object();
    struct error error;
    int r = reading_fold(reading, &reading->selection, 1u << KIND_CLUSTERING, take_graph, &survey,
                         &error)
                ?: reasons_join(reading, processes, reasons, &error);
    if (r == 0 && table_number(total, "graphs") + table_number(total, "single_op_graphs") == 0)
        say("no graphs match; `xlact doctor` says whether they are being recorded");
    else if (r == 0)
        print_survey(&survey, reasons);
    json_decref(survey.clusters);
    chooser_deinit(&survey.chooser);
    return reading_end(reading, r, &error);
}
