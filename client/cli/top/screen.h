/*
 * The whole terminal, through ncurses. There is one in a process. While it is open, a signal that
 * would end the process only ends screen_wait(), and takes effect once the terminal is restored.
 */
#pragma once

#include "client/cli/top/sheet.h"

enum screen_event {
    SCREEN_DUE, /* the time has come, or a key asks for a fresh look */
    SCREEN_CHANGED,
    SCREEN_QUIT,
};

/* False, with nothing changed, if stdout is no terminal or one that cannot place its cursor. */
bool screen_open(void);
void screen_close(void);

struct sheet_room screen_room(void);
void screen_draw(const json_t *sheet);

/* `deadline_ns` is on the monotonic clock. */
enum screen_event screen_wait(int64_t deadline_ns);
