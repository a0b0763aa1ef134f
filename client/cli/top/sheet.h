/* A snapshot as lines for a person: the answer for each job first, and then the tables. */
#pragma once

#include "client/cli/top/watch.h"

enum tone {
    TONE_PLAIN,
    TONE_TITLE,
    TONE_HEADING,
    TONE_QUIET,
    TONE_BUSY,
    TONE_ALARM,
    N_TONES
};

/* The room that there is. Zeroed, it is a pipe, which takes everything. */
struct sheet_room {
    size_t width, height;
    bool unicode;
};

/*
 * A new array of lines, each with its `tone` and its `text`, which has no control character.
 * `problem` is why the last look failed, or NULL.
 */
json_t *sheet_make(const struct watch *watch, struct sheet_room room, const char *problem);
