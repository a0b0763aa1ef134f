#include "client/cli/totals.h"

#include <errno.h>
#include <inttypes.h>

#include "base/units.h"

static bool add_share(struct sink *sink, const struct row *row)
{
    struct totals *totals = (struct totals *)sink;
    const struct value *value = &row->event->values[totals->field];
    bool present = event_has(row->event, totals->field), text = field_is_text(totals->field);
    const void *key = present && text ? value->text : (const void *)&value->number;
    size_t size = !present ? 0 : text ? value->length + 1 : sizeof value->number;

    struct total *total;
    HASH_FIND(hh, totals->all, key, size, total);
    if (!total) {
        total = malloc(sizeof *total + size);
        totals->out_of_memory = !total;
        if (!total)
            return false;
        *total = (struct total){.present = present, .value.number = present ? value->number : 0};
        memcpy(total->key, key, size);
        total->value.text = present && text ? total->key : "";
        HASH_ADD_KEYPTR(hh, totals->all, total->key, size, total);
    }
    tally_add(&total->tally, row->tally);
    return true;
}

void totals_init(struct totals *totals, enum field_id field)
{
    *totals = (struct totals){.consumer.sink = {add_share, source_say_notice}, .field = field};
}

void totals_deinit(struct totals *totals)
{
    HASH_FREE_ALL(totals->all);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int largest_first(const struct total *a, const struct total *b)
{
    return COMPARE(b->tally.count, a->tally.count) ?: COMPARE(b->present, a->present)
               ?: strcmp(a->value.text, b->value.text) ?: COMPARE(a->value.number, b->value.number);
}

int totals_sort(struct totals *totals, bool reverse, struct error *error)
{
#define IN_ORDER(a, b) (reverse ? largest_first(b, a) : largest_first(a, b))
    HASH_SORT(totals->all, IN_ORDER);
    return totals->out_of_memory ? fail_memory(error) : 0;
}

/* The two fields that have the name of a sum go by another. */
static const char *heading(enum field_id field)
{
    return field == FIELD_COUNT || field == FIELD_COMPILE_TIME_US ? "value" : fields[field].name;
}

static void print_total(const struct total *total, enum field_id field, struct output *output)
{
    FILE *out = output->out;
    struct tally tally = total->tally;
    if (output->format == FORMAT_SHORT)
        fprintf(out, "%11s  %12s  %s", say_count(tally.count).text,
                tally.compile_time_us ? say_duration(tally.compile_time_us).text : "",
                total->present ? "" : "(none)");
    if (output->format == FORMAT_JSON)
        fprintf(out, "{\"%s\":%s", heading(field), total->present ? "" : "null");

    if (total->present)
        output_value(output, field, &total->value);

    if (output->format == FORMAT_JSON)
        fprintf(out, ",\"count\":%" PRId64 ",\"compile_time_us\":%" PRId64 "}", tally.count,
                tally.compile_time_us);
    if (output->format == FORMAT_CSV)
        fprintf(out, ",%" PRId64 ",%" PRId64, tally.count, tally.compile_time_us);
    putc('\n', out);
}

void totals_print(const struct totals *totals, int64_t limit, struct output *output)
{
    if (output->format == FORMAT_SHORT)
        fprintf(output->out, "%11s  %12s  %s\n", "count", "compile time", heading(totals->field));
    if (output->format == FORMAT_CSV)
        fprintf(output->out, "%s,count,compile_time_us\n", heading(totals->field));
    for (const struct total *total = totals->all; total && limit-- > 0; total = total->hh.next)
        print_total(total, totals->field, output);
}
