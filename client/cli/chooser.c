#include "client/cli/chooser.h"

#include <string.h>

int chooser_take(struct chooser *chooser, struct reading *reading, int flag, const char *value,
                 struct error *error)
{
    if (flag == 'g') {
        chooser_deinit(chooser);
        return pattern_new(value, &chooser->pattern, error);
    }
    if (flag != FLAG_NAME && (flag != FLAG_ARGUMENT || strchr(value, '=')))
        return reading_take(reading, flag, value, error);
    if (chooser->name)
        return fail(error, -EINVAL, "'%.80s' is a second name; give one, or use --grep", value);
    chooser->name = value;
    return 0;
}

void chooser_deinit(struct chooser *chooser)
{
    pattern_free(TAKE(chooser->pattern));
}

static bool finds(const struct chooser *chooser, const char *text)
{
    return *text && pattern_search(chooser->pattern, text, strlen(text)) > 0;
}

bool chooser_may_want(const struct chooser *chooser, const json_t *row)
{
    const char *name = table_text(row, "name");
    return (!chooser->name || strcasecmp(name, chooser->name) == 0) &&
           (!chooser->pattern || finds(chooser, name) || finds(chooser, table_text(row, "reason")));
}

/* Letter case counts only where it tells two rows apart. */
json_t *chooser_apply(const struct chooser *chooser, const json_t *rows)
{
    json_t *chosen = json_array(), *row;
    size_t i;
    for (int exact = !!chooser->name; exact >= 0 && json_array_size(chosen) == 0; exact--)
        json_array_foreach(rows, i, row)
            if (chooser_may_want(chooser, row) &&
                (!exact || strcmp(table_text(row, "name"), chooser->name) == 0))
                json_array_append(chosen, row);
    return chosen;
}
