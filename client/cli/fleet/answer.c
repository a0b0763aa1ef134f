#include "client/cli/fleet/answer.h"

#include <endian.h>
#include <string.h>

#include "client/cli/fleet/columns.h"

enum {
    WINDOW_BYTES = 1 << 20, /* gathered before any is taken, so that there is much to peek at */
    ACCOUNT_MAX_BYTES = 4096,
};

/* A server that fails midway says why in the midst of the rows, so each starts with a mark. */
void answer_select(const struct answer *answer, struct pile *sql)
{
    pile_format(sql, "SELECT toUInt8(0) AS mark%s", answer->columns ? ", " : "");
    columns_add_names(sql, answer->columns);
}

static ssize_t read_row(const struct answer *answer, size_t place, struct event_view *event,
                        struct pile *texts)
{
    const char *bytes = answer->unread.bytes + place;
    size_t size = answer->unread.size - place, tail = answer->n_numbers * sizeof(int64_t);
    if (size == 0 || *bytes != 0)
        return size == 0 ? 0 : -EBADMSG;
    ssize_t taken = columns_read_row(bytes + 1, size - 1, answer->columns, event, texts);
    if (taken < 0 || (taken == 0 && answer->columns))
        return taken;
    size_t whole = 1 + (size_t)taken + tail;
    return whole <= size ? (ssize_t)whole : 0;
}

bool answer_peek(const struct answer *answer, size_t *place, struct event_view *event)
{
    ssize_t size = read_row(answer, *place, event, NULL);
    *place += size > 0 ? (size_t)size : 0;
    return size > 0;
}

static int take_rows(struct answer *answer)
{
    struct event_view event;
    int r = 1;
    answer->next = 0;
    for (ssize_t size; r > 0 && (size = read_row(answer, answer->next, &event, &answer->texts));) {
        if (size < 0) {
            r = (int)size;
            break;
        }
        answer->next += (size_t)size;
        int64_t numbers[ANSWER_MAX_NUMBERS] = {0};
        size_t tail = answer->n_numbers * sizeof *numbers;
        memcpy(numbers, answer->unread.bytes + answer->next - tail, tail);
        for (size_t i = 0; i < ANSWER_MAX_NUMBERS; i++)
            numbers[i] = (int64_t)le64toh((uint64_t)numbers[i]);
        r = answer->take(answer, &event, numbers, &answer->error);
    }
    pile_drop_front(&answer->unread, answer->next);
    return r;
}

static bool receive(void *context, const uint8_t *bytes, size_t size)
{
    struct answer *answer = context;
    pile_add(&answer->unread, bytes, size);
    if (answer->state > 0 && answer->unread.size >= WINDOW_BYTES)
        answer->state = take_rows(answer);
    return answer->state > 0 ||
           (answer->state == -EBADMSG && answer->unread.size < ACCOUNT_MAX_BYTES);
}

static int explain_rest(struct answer *answer, struct error *error)
{
    const char *account = memmem(answer->unread.bytes, answer->unread.size, "Code: ", 6);
    pile_add(&answer->unread, "", 0);
    if (account)
        return clickhouse_fail(answer->server, account, error);
    return fail(error, -EPROTO,
                "cannot read the answer of %s; is it ClickHouse, with xlact's tables?",
                answer->server->name.bytes);
}

int answer_read(struct answer *answer, struct clickhouse *server, struct pile *sql,
                struct error *error)
{
    answer->server = server;
    answer->state = 1;
    pile_add(&answer->unread, "", 0);
    pile_format(sql, " FORMAT RowBinary");
    int r = clickhouse_select(server, sql->bytes, receive, answer, error);
    if (answer->state > 0)
        answer->state = take_rows(answer);

    if (answer->state == -EBADMSG || (answer->state > 0 && r == 0 && answer->unread.size > 0))
        r = explain_rest(answer, error);
    else if (answer->state <= 0)
        r = answer->state < 0 ? fail(error, answer->state, "%s", answer->error.text) : 0;
    pile_deinit(&answer->unread);
    pile_deinit(&answer->texts);
    return r;
}
