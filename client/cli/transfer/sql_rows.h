/* The rows of any statement, in the three formats. */
#pragma once

#include <sqlite3.h>

#include "client/cli/reading.h"

/* Opens the reading's output once there is an answer, so that a failure at once prints nothing. */
int sql_rows_print(struct reading *reading, sqlite3_stmt *statement, struct error *error);
