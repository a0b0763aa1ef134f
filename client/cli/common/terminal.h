/* What output gains when a person is reading it: colour, and a pager. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

bool terminal_has_colour(void);

/* The pager's input if stdout is a terminal, else stdout. */
FILE *terminal_open_pager(void);

/* Waits until the person has left it. */
void terminal_close_pager(FILE *out);
