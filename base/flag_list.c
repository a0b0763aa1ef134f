#include "base/flag_list.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"

static void add_table(struct flag_list *list, const struct flag *flag)
{
    for (; flag && flag->name && list->count < FLAGS_MAX; flag++) {
        list->options[list->count] = (struct option){flag->name, !!flag->value, NULL, flag->id};
        list->flags[list->count++] = flag;
        if (flag_has_letter(flag))
            snprintf(strchr(list->letters, '\0'), 3, "%c%s", flag->id, flag->value ? ":" : "");
    }
}

void flag_list_init(struct flag_list *list, const struct usage *usage)
{
    static const struct flag standard[] = {{"help", 'h', NULL, "Show this help"},
                                           {"version", FLAG_VERSION, NULL, "Show the version"},
                                           {0}};
    *list = (struct flag_list){usage, .letters = {usage->stops_at_argument ? '+' : '-', ':'}};
    for (size_t i = 0; i < ARRAY_LENGTH(usage->tables); i++)
        add_table(list, usage->tables[i]);
    add_table(list, standard);
}

const struct flag *flag_list_find(const struct flag_list *list, int id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->flags[i]->id == id)
            return list->flags[i];
    return NULL;
}
