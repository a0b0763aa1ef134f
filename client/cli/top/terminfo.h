/* Apart from screen.c, since <term.h> makes macros of words such as `lines` and `tone`. */
#pragma once

#include <stdbool.h>

/* Whether `fd` is a terminal that ncurses knows, and that can place its cursor. */
bool terminfo_can_draw(int fd);
