/* `xlact ops`: the newest registry that the filters let through. */
#include <errno.h>
#include <string.h>

#include "base/units.h"
#include "client/cli/chooser.h"
#include "client/cli/commands.h"
#include "client/cli/table_print.h"

enum {
    SUGGESTIONS_MAX = 8,
};

static const struct flag flags[] = {
    {"lines", 'n', "N|all", "Only the first N"},
    {"reverse", 'r', NULL, "From Z to A"},
    {0},
};

static const struct usage usage = {
    "xlact ops",
    "[NAME] " FILTERS_SYNOPSIS,
    "Says which ops the compiler can take: on which device, for which types, and which inputs "
    "must\n"
    "be constant. It reads the newest registry that matches. Exits 1 if NAME is not in it.",
    "Examples:\n  xlact ops --run last\n  xlact ops Reshape",
    {selection_flags, flags, reading_flags},
    .takes_arguments = true};

static const struct column op_columns[] = {
    {"name", "op"},
    {"backends", "compiled by"},
    {"devices"},
    {"constant_inputs", "must be constant"},
    {"is_metadata_op"},
    {"kernels"},
    {0},
};

static const struct column device_columns[] = {
    {"name", "device"},
    {"backend", "compiled by"},
    {"autoclustering", "auto-clustering"},
    {"switches", "switches that are on"},
    {0},
};

struct inquiry {
    struct reading reading;
    struct chooser chooser;
    json_t *registry;
};

static int take_flag(void *context, int flag, const char *value, struct error *error)
{
    return chooser_take(&((struct inquiry *)context)->chooser, context, flag, value, error);
}

static void take_registry(void *context, const struct event_view *event)
{
    ((struct inquiry *)context)->registry = table_parse(event, FIELD_REGISTRY);
}

static void add_devices(json_t *row, const char *backend, const json_t *devices)
{
    size_t i;
    json_t *device;
    json_array_foreach(devices, i, device)
        if (strcmp(table_text(device, "backend"), backend) == 0)
            table_mention(row, "devices", table_text(device, "name"));
}

static void add_placement(json_t *op, const json_t *registry)
{
    table_list(op, "backends");
    table_list(op, "devices");
    size_t i;
    json_t *kernel;
    json_array_foreach(json_object_get(op, "kernels"), i, kernel) {
        table_mention(op, "backends", table_text(kernel, "backend"));
        add_devices(op, table_text(kernel, "backend"), json_object_get(registry, "devices"));
    }
}

static int fail_unknown(const struct inquiry *inquiry, struct error *error)
{
    error_format(error, "%.100s cannot be compiled: the registry has no such op",
                 inquiry->chooser.name);
    size_t i, suggested = 0;
    json_t *op;
    json_array_foreach(json_object_get(inquiry->registry, "ops"), i, op)
        if (strcasestr(table_text(op, "name"), inquiry->chooser.name) &&
            suggested++ < SUGGESTIONS_MAX)
            error_format(error, "%s%s %.80s", error->text, suggested == 1 ? "; it has" : ",",
                         table_text(op, "name"));
    return -ENOENT;
}

static void write_part(FILE *out, const char *before, const json_t *value, const char *after)
{
    if (table_write_text(NULL, value) == 0)
        return;
    fputs(before, out);
    table_write_text(out, value);
    fputs(after, out);
}

static void print_kernel(FILE *out, const json_t *kernel, const json_t *devices)
{
    AUTO(json_decref) json_t *placement = json_object();
    add_devices(placement, table_text(kernel, "backend"), devices);
    write_part(out, "\n  by ", json_object_get(kernel, "backend"), "");
    write_part(out, ", for ", json_object_get(placement, "devices"), "");
    write_part(out, ", with the label ", json_object_get(kernel, "label"), "");
    fputs(json_is_true(json_object_get(kernel, "compilation_only"))
              ? ", only inside a compilation\n"
              : "\n",
          out);
    size_t i;
    json_t *constraint;
    json_array_foreach(json_object_get(kernel, "constraints"), i, constraint) {
        write_part(out, "    ", json_object_get(constraint, "attribute"), ": ");
        fputs(table_write_text(out, json_object_get(constraint, "types")) ? "\n" : "no type\n",
              out);
    }
}

static void print_op(FILE *out, const json_t *op, const json_t *devices)
{
    const json_t *kernels = json_object_get(op, "kernels");
    table_write_text(out, json_object_get(op, "name"));
    fputs(json_array_size(kernels) ? " can be compiled.\n"
                                   : " is registered, but no backend here has a kernel for it.\n",
          out);
    const json_t *constants = json_object_get(op, "constant_inputs");
    write_part(out, "Must be constant when it is compiled: ", constants, "\n");
    if (json_array_size(constants) == 0)
        fputs("No input needs to be constant.\n", out);
    if (json_is_true(json_object_get(op, "is_metadata_op")))
        fputs("It reads only the shapes of its inputs, not their values.\n", out);

    size_t i;
    json_t *kernel;
    json_array_foreach(kernels, i, kernel)
        print_kernel(out, kernel, devices);
}

static int print_ops(struct inquiry *inquiry, struct error *error)
{
    struct reading *reading = &inquiry->reading;
    AUTO(json_decref)
    json_t *ops = chooser_apply(&inquiry->chooser, json_object_get(inquiry->registry, "ops"));
    if (inquiry->chooser.name && json_array_size(ops) == 0)
        return fail_unknown(inquiry, error);
    for (size_t i = 0; i < json_array_size(ops); i++)
        add_placement(json_array_get(ops, i), inquiry->registry);

    reading_open_output(reading);
    FILE *out = reading->output.out;
    const json_t *devices = json_object_get(inquiry->registry, "devices");
    int64_t count = (int64_t)json_array_size(ops);
    if (reading->output.format != FORMAT_SHORT) {
        table_print_header(reading, op_columns);
        table_print_records(reading, op_columns, ops);
    } else if (inquiry->chooser.name) {
        for (size_t i = 0; i < json_array_size(ops); i++)
            print_op(out, json_array_get(ops, i), devices);
    } else {
        fprintf(out, "%s op%s; `xlact ops NAME` gives the types of one.\n", say_count(count).text,
                plural(count));
        table_print(reading, device_columns, devices, INT64_MAX);
        table_print(reading, op_columns, ops, INT64_MAX);
    }
    return 0;
}

int command_ops(int argc, char **argv)
{
    static struct inquiry inquiry;
    struct reading *reading = &inquiry.reading;
    reading_parse(reading, &usage, argc, argv, take_flag);

    Wire__Query *query = &reading->selection.query;
    static Wire__Limit newest = WIRE__LIMIT__INIT;
    newest.count = 1;
    query->last = &newest;
    query->reverse = true;

    struct error error;
    int r = reading_fold(reading, &reading->selection, 1u << KIND_REGISTRY, take_registry, &inquiry,
                         &error);
    if (r == 0 && !inquiry.registry)
        r = fail(&error, -ENOENT,
                 "no registry matches; record a job with `xlact run`, or see `xlact doctor`");
    r = r ?: print_ops(&inquiry, &error);
    json_decref(inquiry.registry);
    chooser_deinit(&inquiry.chooser);
    return reading_end(reading, r, &error);
}
