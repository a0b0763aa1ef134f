#include "proto/summary.h"

#include <stdlib.h>

#include "base/text.h"
#include "proto/bounds.h"

static void write_name(FILE *out, ProtobufCBinaryData name)
{
    char clean[NAME_MAX_BYTES + sizeof TEXT_ELLIPSIS];
    text_write(out, clean, text_clean(clean, name.data, name.len, NAME_MAX_BYTES), TEXT_JSON);
}

static bool has_room(FILE *out)
{
    return ftell(out) <= SUMMARY_MAX_JSON_BYTES && !ferror(out);
}

static void write_histogram(FILE *out, Xla__OpAndCount *const *ops, size_t count)
{
    putc('[', out);
    for (size_t i = 0; i < count && has_room(out); i++) {
        fputs(i ? ",{\"op\":" : "{\"op\":", out);
        write_name(out, ops[i]->op);
        fprintf(out, ",\"count\":%d}", ops[i]->count);
    }
    putc(']', out);
}

static void write_clusters(FILE *out, Xla__Cluster *const *clusters, size_t count)
{
    putc('[', out);
    for (size_t i = 0; i < count && has_room(out); i++) {
        fputs(i ? ",{\"name\":" : "{\"name\":", out);
        write_name(out, clusters[i]->name);
        fprintf(out, ",\"size\":%d,\"op_histogram\":", clusters[i]->size);
        write_histogram(out, clusters[i]->op_histogram, clusters[i]->n_op_histogram);
        putc('}', out);
    }
    putc(']', out);
}

char *summary_to_json(const Xla__Summary *summary, struct event_view *event)
{
    char *json = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&json, &size);
    if (!out)
        return NULL;

    write_clusters(out, summary->clusters, summary->n_clusters);
    size_t split = (size_t)ftell(out);
    putc('\0', out);
    write_histogram(out, summary->unclustered_op_histogram, summary->n_unclustered_op_histogram);

    bool whole = has_room(out);
    if (fclose(out) != 0 || !whole) {
        free(json);
        return NULL;
    }
    event_set_text(event, FIELD_CLUSTERS, json, split);
    event_set_text(event, FIELD_UNCLUSTERED_OP_HISTOGRAM, json + split + 1, size - split - 1);
    return json;
}
