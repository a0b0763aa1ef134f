#include "client/cli/fleet/directory.h"

#include <inttypes.h>

#include "base/hash.h"
#include "client/cli/common/table.h"
#include "client/cli/fleet/columns.h"
#include "storage/fragment.h"

enum {
    LISTINGS_MAX = 1 << 17,
    ASKED_MAX = 4096, /* a statement may have 256 KiB */
};

struct key {
    int64_t uid, producer;
};

struct listing {
    UT_hash_handle hh;
    struct key key;
    uint8_t fragment[];
};

static struct key key_of(const struct event_view *event)
{
    return (struct key){event_number(event, FIELD_UID), event_number(event, FIELD_PRODUCER)};
}

static struct listing *find(struct directory *directory, struct key key)
{
    if (!directory->latest || memcmp(&directory->latest->key, &key, sizeof key) != 0)
        HASH_FIND(hh, directory->listings, &key, sizeof key, directory->latest);
    return directory->latest;
}

static void forget(struct directory *directory)
{
    HASH_FREE_ALL(directory->listings);
    directory->latest = NULL;
}

void directory_deinit(struct directory *directory)
{
    forget(directory);
    clickhouse_deinit(&directory->server);
}

static void list(struct directory *directory, const struct event_view *process)
{
    struct listing *listing = find(directory, key_of(process));
    if (listing) {
        HASH_DEL(directory->listings, listing);
        free(listing);
    }
    listing = table_allocate(sizeof *listing + fragment_size(process, COLUMNS_DESCRIBING));
    listing->key = key_of(process);
    fragment_write(listing->fragment, process, COLUMNS_DESCRIBING);
    HASH_ADD(hh, directory->listings, key, sizeof listing->key, listing);
    directory->latest = listing;
}

void directory_note(struct directory *directory, const struct event_view *process)
{
    if (HASH_COUNT(directory->listings) >= LISTINGS_MAX)
        forget(directory);
    list(directory, process);
}

struct inquiry {
    struct answer answer;
    struct directory *directory;
};

static int take_process(struct answer *answer, struct event_view *process, const int64_t *numbers,
                        struct error *error)
{
    list(((struct inquiry *)answer)->directory, process);
    return 1;
}

/* One whose row has not arrived stays listed, with nothing to describe it. */
static int ask(struct directory *directory, const struct answer *events,
               const struct event_view *first, struct error *error)
{
    if (HASH_COUNT(directory->listings) >= LISTINGS_MAX)
        forget(directory);
    struct inquiry inquiry = {{field_sets.home[HOME_PROCESS], .take = take_process}, directory};
    AUTO_PILE struct pile sql = {0};
    answer_select(&inquiry.answer, &sql);
    pile_format(&sql, " FROM `%s`.processes FINAL PREWHERE producer IN (",
                directory->server.database);

    struct event_view event = *first;
    size_t place = events->next, asked = 0;
    do {
        if (find(directory, key_of(&event)))
            continue;
        list(directory, &event);
        pile_format(&sql, "%s%" PRIu64, asked++ ? ", " : "", key_of(&event).producer);
    } while (asked < ASKED_MAX && answer_peek(events, &place, &event));
    pile_format(&sql, ")");
    return answer_read(&inquiry.answer, &directory->server, &sql, error);
}

int directory_describe(struct directory *directory, const struct answer *answer,
                       struct event_view *event, struct error *error)
{
    int r = find(directory, key_of(event)) ? 0 : ask(directory, answer, event, error);
    const struct listing *listing = find(directory, key_of(event));
    if (listing)
        fragment_read(listing->fragment, event, COLUMNS_DESCRIBING);
    return r;
}
