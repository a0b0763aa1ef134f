/* What --help says, as sections of a manual page. manual/ puts a title and the rest around them. */
#pragma once

#include "base/flag_list.h"

/* Returns the exit status. */
int roff_print(const struct flag_list *list);
