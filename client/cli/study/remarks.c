#include "client/cli/study/remarks.h"

#include "base/units.h"
#include "client/cli/common/spelling.h"
#include "client/cli/study/advice.h"
#include "client/cli/study/functions.h"
#include "proto/change.h"

enum {
    REMARK_GROUPS_MAX = 10000, /* past it, they are by warning alone */
};

void remarks_add(json_t *groups, const struct event_view *event)
{
    char digits[SPELLING_BYTES];
    const char *warning = spell_field(FIELD_WARNING, event_number(event, FIELD_WARNING), digits);
    const char *name = event_text(event, FIELD_NAME), *site = event_text(event, FIELD_SITE);
    json_t *group = table_find(groups, "warning", warning, "name", name, "site", site, NULL);
    if (!group) {
        bool full = json_object_size(groups) >= REMARK_GROUPS_MAX;
        group = table_row(groups, "warning", warning, "name", full ? "(the rest)" : name, "site",
                          full ? "" : site, NULL);
        table_copy(group, event, FIELD_BIT(FIELD_DEBUG_INFORMATION) | FIELD_BIT(FIELD_FRAMEWORK));
    }
    if (event_number(event, FIELD_WARNING) == XLA__REMARK__WARNING__RECOMPILE_STORM)
        table_copy(group, event, FIELD_BIT(FIELD_DEBUG_INFORMATION));
    table_add(group, "count", event_tally(event).count);
}

json_t *remarks_finish(json_t *groups)
{
    const char *key;
    json_t *group;
    json_object_foreach(groups, key, group) {
        const char *warning = table_text(group, "warning");
        const char *message = table_text(group, "debug_information");
        const char *advice = advice_for(table_text(group, "framework"), warning, message);
        int64_t count = table_number(group, "count");
        AUTO(json_decref) json_t *label = functions_label(group);
        json_object_set_new(group, "text",
                            count == 1 ? table_format("%s: %s", json_string_value(label), warning)
                                       : table_format("%s: %s, %s times", json_string_value(label),
                                                      warning, say_count(count).text));
        if (advice)
            json_object_set_new(group, "advice", json_string(advice));
        if (storm_trace_time_us(message) >= 0)
            table_add(group, "trace_time_us", storm_trace_time_us(message));
    }
    return table_sorted(groups, "count");
}
