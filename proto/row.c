#include "proto/row.h"

#include <errno.h>
#include <stdlib.h>

#include "base/cleanup.h"

enum {
    REPLY_ROW = WIRE__REPLY__BODY_ROW,
    ROW_PRESENT = 1,
    ROW_NUMBER_COLUMNS = 2,
    ROW_NUMBERS = 3,
    ROW_TEXT_COLUMNS = 4,
    ROW_TEXTS = 5,
    ROW_COUNT = 6,
    ROW_COMPILE_TIME = 7,
    NUMBERS_BYTES = 96 + 10 * N_FIELDS,
};

size_t row_bound(const struct row *row)
{
    size_t size = NUMBERS_BYTES;
    FOR_EACH_FIELD(id, row->event->present & row->fresh & field_sets.text)
        size += row->event->values[id].length + 1;
    return size;
}

static uint8_t *put_signed(uint8_t *out, int64_t number)
{
    return frame_put_varint(out, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}

/* Packed by hand, since protobuf-c would take a fifth of the daemon's time in a long answer. */
uint8_t *row_put(uint8_t *out, const struct row *row)
{
    const struct event_view *event = row->event;
    field_set number_columns = event->present & row->fresh & ~field_sets.text;
    field_set text_columns = event->present & row->fresh & field_sets.text;

    uint8_t *content = frame_open(out + FRAME_HEADER_BYTES, REPLY_ROW);
    uint8_t *end = frame_put_fixed(content, ROW_PRESENT, event->present);
    end = frame_put_fixed(end, ROW_NUMBER_COLUMNS, number_columns);
    uint8_t *list = end = frame_open(end, ROW_NUMBERS);
    FOR_EACH_FIELD(id, number_columns)
        end = put_signed(end, event->values[id].number);
    end = frame_put_fixed(frame_close(list, end), ROW_TEXT_COLUMNS, text_columns);
    list = end = frame_open(end, ROW_TEXTS);
    FOR_EACH_FIELD(id, text_columns)
        end = mempcpy(end, event->values[id].text, event->values[id].length + 1);
    end = frame_put_number(frame_close(list, end), ROW_COUNT, row->tally.count);
    if (row->tally.compile_time_us) {
        *end = ROW_COMPILE_TIME << 3 | PROTOBUF_C_WIRE_TYPE_VARINT;
        end = put_signed(end + 1, row->tally.compile_time_us);
    }
    return frame_seal(out, frame_close(content, end));
}

void row_reader_start(struct row_reader *reader, const Wire__Columns *columns)
{
    for (size_t i = 0; i < ROW_MAX_COLUMNS; i++)
        reader->fields[i] = i < columns->n_names ? field_among(ALL_FIELDS, columns->names[i]) : -1;
    reader->valued = 0;
}

void row_reader_deinit(struct row_reader *reader)
{
    FOR_EACH_FIELD(id, ALL_FIELDS)
        free(TAKE(reader->texts[id]));
}

static int read_texts(struct row_reader *reader, const Wire__Row *message, field_set *fresh)
{
    ProtobufCBinaryData rest = message->texts;
    FOR_EACH_FIELD(column, message->text_columns) {
        size_t length = rest.len ? strnlen((const char *)rest.data, rest.len) : 0;
        if (length == rest.len)
            return -EBADMSG;
        int id = reader->fields[column];
        if (id >= 0 && field_is_text(id)) {
            char *copy = realloc(reader->texts[id], length + 1);
            if (!copy)
                return -ENOMEM;
            reader->texts[id] = memcpy(copy, rest.data, length + 1);
            event_set_text(&reader->event, id, copy, length);
            *fresh |= FIELD_BIT(id);
        }
        rest = (ProtobufCBinaryData){rest.len - length - 1, rest.data + length + 1};
    }
    return 0;
}

int row_reader_read(struct row_reader *reader, const Wire__Row *message, struct row *row)
{
    if ((size_t)__builtin_popcountll(message->number_columns) != message->n_numbers)
        return -EBADMSG;
    *row = (struct row){&reader->event, 0, {message->count, message->compile_time_us}};
    const int64_t *number = message->numbers;
    FOR_EACH_FIELD(column, message->number_columns) {
        int id = reader->fields[column];
        if (id >= 0 && !field_is_text(id)) {
            reader->event.values[id].number = *number;
            row->fresh |= FIELD_BIT(id);
        }
        number++;
    }
    int r = read_texts(reader, message, &row->fresh);

    field_set present = 0;
    FOR_EACH_FIELD(column, message->present)
        present |= reader->fields[column] >= 0 ? FIELD_BIT(reader->fields[column]) : 0;
    reader->valued |= row->fresh;
    reader->event.present = present & reader->valued;
    return r;
}
