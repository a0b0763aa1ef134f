#include "client/cli/top/terminfo.h"

#include <curses.h>
#include <term.h>
#include <unistd.h>

/* newterm() cannot tell: it takes a dumb terminal, and leaks on one that it does not know. */
bool terminfo_can_draw(int fd)
{
    int status;
    if (!isatty(fd) || setupterm(NULL, fd, &status) != OK)
        return false;
    bool can_place_cursor = tigetstr("cup");
    del_curterm(cur_term);
    return can_place_cursor;
}
